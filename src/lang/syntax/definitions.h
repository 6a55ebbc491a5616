// Those of NumPy's functions on whole arrays that formulas define in terms of fewer.
#pragma once

#include <map>

#include "lang/syntax/formula.h"

namespace fw::lang {

/// In its body, a function whose name starts with '_' is another definition that users cannot
/// call, or one of translate/primitives.cpp. `a if test else b` translates only one side.
struct Definition {
    /// A call of names, and of keywords with their defaults.
    Expr signature;
    /// The last is its value.
    std::vector<Equation> body;
    /// NumPy's gives a tuple, and the parameter `item` says which of it is wanted, or is None.
    bool gives_tuple;
};

/// Marks the names within a definition, so that none can meet one of the user's.
constexpr char private_mark = '\'';

/// As a call spells it: "sort", "np.sort" or "np.add.at".
bool is_defined(std::string_view function);
const Definition& definition_of(std::string_view function);
std::vector<std::string> defined_names();

/// Each parameter's argument, or else its default. Throws if they do not fit.
std::map<std::string, Expr> arguments_by_name(const Source& source, const Expr& call);

}  // namespace fw::lang
