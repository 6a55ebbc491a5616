// What one pass of the translator leaves for the next, where a kernel declares no types.
#pragma once

#include <map>

#include "lang/syntax/tree.h"
#include "lang/translate/cuts.h"
#include "lang/translate/rvalue.h"

namespace fw::lang {

struct Inference {
    /// What a Python function does with an input, or with a field of one.
    struct Use {
        /// The subscripts that it takes. With any, it is a whole array.
        int rank = 0;
        std::vector<std::string> fields = {};
        bool is_written = false;
        bool is_integer = false;
    };

    /// What a Python variable holds where paths of control meet.
    struct Merged {
        /// As NumpyOperators::either gives them.
        std::optional<Rvalue> model = std::nullopt;
        /// What else it has been, if no one type holds both.
        std::string conflict = {};
        ShapeSources sources = {};
    };

    /// Ends a pass that has found a new use.
    struct Restart {};

    /// Of the variables of a traced lambda.
    std::map<const Declaration*, DType> types;
    /// By names such as "p.mass".
    std::map<std::string, Use, std::less<>> uses;
    /// By the calls that lead to a statement, that statement, and the variable's name.
    std::map<std::pair<std::vector<const void*>, std::string>, Merged> merged;
    /// Then what has been translated had some too narrow.
    bool have_widened = false;
};

}  // namespace fw::lang
