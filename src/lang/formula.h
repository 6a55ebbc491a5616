#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/function.h"
#include "lang/ast.h"

namespace fw::lang {

/// A parsed formula. Its types come from the arrays that it is called on.
class Formula {
public:
    explicit Formula(const Source& source);

    /// In order of first appearance.
    const std::vector<std::string>& inputs() const { return inputs_; }

    /// Whether each input is an operand of `&`, `|` or `~`, and so has to be a bool.
    const std::vector<bool>& needs_bool() const { return needs_bool_; }

    /// Arithmetic is done in `real`, and every input is of that type or, where marked, a bool.
    ir::Function translate(DType real, const std::vector<bool>& is_bool, ir::Flags flags) const;

private:
    const Source& source_;
    std::vector<Equation> equations_;
    std::vector<std::string> inputs_;
    std::vector<bool> needs_bool_;
    std::vector<std::string> outputs_;
};

}  // namespace fw::lang
