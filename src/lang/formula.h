#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/function.h"
#include "lang/ast.h"
#include "lang/typing.h"

namespace fw::lang {

/// A parsed formula. Its types come from the arrays that it is called on.
class Formula {
public:
    explicit Formula(const Source& source);

    /// In order of first appearance.
    const std::vector<std::string>& inputs() const { return inputs_; }

    /// What an input has to be, by how it is used.
    enum class Need : std::uint8_t {
        any,
        boolean,  ///< An operand of `&`, `|` or `~`.
        whole,    ///< A seed or a counter, which a float could round.
    };

    /// Sets all but `typing.whole`. Without `dtype`, the arrays decide the arithmetic.
    void choose_types(std::span<const Given> given, std::optional<DType> dtype,
                      Typing& typing) const;
    /// A typing under which it translates if it does under any.
    Typing plain_typing(DType real) const;

    ir::Function translate(const Typing& typing, ir::Flags flags) const;

private:
    const Source& source_;
    std::vector<Equation> equations_;
    std::vector<std::string> inputs_;
    std::vector<Need> needs_;
    std::vector<std::string> outputs_;
};

}  // namespace fw::lang
