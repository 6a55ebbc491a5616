// A plan for arrays of any length, as data. Each target writes one out in its own language.
#pragma once

#include "codegen/target.h"
#include "export/signature.h"

namespace fw::emit {

/// Every kernel starts with these, and has a launch of one axis.
enum FixedParameter : std::uint8_t {
    element_parameter,  ///< Its word is the number of elements.
    columns_parameter,  ///< The elements in a row.
    row_parameter,      ///< Only on a CPU, where no vector crosses from one row to the next.
    fixed_parameter_count,
};

struct Program {
    /// All are dense. Those of the arguments come first, and then the temporaries.
    struct Array {
        DType type;
        /// Null for a temporary.
        const Argument* argument = nullptr;
        /// Of an argument, with any row, as in "n, 3". Empty if it is too long to tell.
        std::string shape = {};
    };

    struct Launch {
        std::size_t kernel;
        /// It has a word for each parameter: a number's bits, or which array.
        std::uint32_t first_word;
    };

    /// Its parameters are the arguments, and then the words: how many numbers each array has,
    /// and those of the launches. A launch with no elements is skipped.
    ir::Function host;
    std::uint32_t word_count = 0;
    std::vector<Array> arrays;
    /// Each parameter is a scalar, a dense stream, or indexed. Nothing has been bound or lowered.
    std::vector<Code> kernels;
    std::vector<Launch> launches;
};

Program program_for(const Signature& signature, const Target& target);

}  // namespace fw::emit
