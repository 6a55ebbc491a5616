// How one C-like language spells things. The emitter is the same for all.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "lower/lower.h"

namespace fw::codegen::source {

/// One operation on floats, as a format whose arguments are its operands.
struct Spelling {
    ir::Op op;
    std::string_view for_float;
    std::string_view for_double = {};
    /// Only for instructions with the `fast` flag. Such entries come first.
    bool is_approximate = false;
};

struct Dialect {
    std::string_view preamble;
    /// Indexed by DType. For bool and float16, the integer that holds them in memory.
    std::array<std::string_view, 12> stored_types;
    std::string_view long_suffix;
    /// A math operation that is not listed comes from our own library.
    std::span<const Spelling> spellings;
    bool has_fma = true;

    /// {0} is the value and {1} the type it becomes.
    std::string_view conversion;
    std::string_view bit_cast;
    /// Wraps a condition {0}.
    std::string_view unlikely;
    /// Precedes a table of constants.
    std::string_view table_qualifier;
    std::string_view unroll;

    /// {0} is the kernel's name and {1} its parameters.
    std::string_view signature;
    /// {0} is the element type, {1} the name, and {2} `no_alias` where that holds.
    std::string_view input_buffer;
    std::string_view output_buffer;
    std::string_view no_alias;
    std::string_view thread_number;
    /// One access to {1} elements of type {0}, between the array {2} and the aligned address {3}.
    std::string_view load_vector;
    std::string_view store_vector;

    std::string_view stored_type(DType type) const {
        return stored_types[static_cast<std::size_t>(type)];
    }
    std::string_view value_type(ir::Type type) const {
        return type == ir::Type::boolean ? "bool" : stored_type(type);
    }
    /// The format for an instruction on floats, or nothing.
    std::string_view spelling_of(const ir::Inst& inst) const;
    lower::Target target() const;
};

const Dialect& cuda_dialect();

}  // namespace fw::codegen::source
