// The built-in functions that act on each component alone, for both forms.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/float_parts.h"
#include "lang/syntax/lexer.h"
#include "lang/syntax/tree.h"
#include "lang/translate/fusing.h"

namespace fw::lang {

using Terms = std::span<const ir::Term>;

struct Builtin {
    enum class Takes : std::uint8_t { floats, numbers };

    /// Its names, separated by spaces.
    std::string_view names;
    int arity;
    /// How to build it from operands of one type: as one operation, or else by `compose`.
    ir::Op op = ir::Op::constant;
    ir::Term (*compose)(Terms) = nullptr;
    Takes takes = Takes::floats;
    std::optional<Form> only_in = std::nullopt;

    ir::Term operator()(Terms args) const;
};

const Builtin* builtin_named(std::string_view name, std::size_t arity, Form form);
/// Fails at the call if `name` is a built-in that takes some other number of arguments.
const Builtin* find_builtin(const Source& source, const Expr& call, std::string_view name,
                            Form form);
std::vector<std::string> builtin_names(Form form);

/// Fails at the call unless it has `arity` arguments.
void require_arity(const Source& source, const Expr& call, std::size_t arity);

constexpr std::string_view comparison_symbols = "< <= > >= == !=";
ir::Term compare(std::string_view symbol, ir::Term a, ir::Term b);

/// For `+ - * /`, on operands of one type.
Addend arithmetic(std::string_view symbol, const Addend& a, const Addend& b);

/// A count as the type of what it shifts, which a long one reaches without losing its high bits.
ir::Term shift_count(ir::Term count, DType type);

/// Whether a truncated remainder has to be moved to make it Python's.
ir::Term has_other_sign(ir::Term remainder, ir::Term divisor);

/// The value of `index` or `size`, through a parameter that the launch supplies.
ir::Value launch_value(ir::Builder& builder, ir::Role role, std::optional<int> axis, DType type);

}  // namespace fw::lang
