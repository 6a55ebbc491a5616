#pragma once

#include <span>
#include <string>
#include "ir/function.h"
#include "lang/typing.h"

namespace fw::lang {

/// What a traced lambda did to its arguments. It has no types until it is replayed.
struct Tape {
    struct Step {
        enum class Kind : std::uint8_t {
            input,
            literal,
            cast,  ///< To the literal's type.
            call,  ///< Of an operator or a built-in function.

            // A loop is: begin, a variable for each of its arguments, steps, test, steps, end.
            begin,     ///< The arguments are the variables' first values.
            variable,  ///< After the loop, it has its last value.
            test,      ///< The loop goes on while its argument holds.
            end,       ///< The arguments are the variables' next values.
        };
        Kind kind;
        std::vector<std::uint32_t> args = {};
        std::string name = {};
        Scalar literal = {};
    };

    /// The inputs come first.
    std::vector<Step> steps;
    std::vector<std::uint32_t> outputs;

    /// As for a Formula.
    static void choose_types(std::span<const Given> given, std::optional<DType> dtype,
                             Typing& typing);
    Typing plain_typing(DType real) const;
    ir::Function translate(const Typing& typing, ir::Flags flags) const;
};

}  // namespace fw::lang
