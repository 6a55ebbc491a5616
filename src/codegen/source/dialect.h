// How one C-like language spells things. The emitter is the same for all.
#pragma once

#include <array>
#include <span>
#include <string>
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

/// One aligned access to several elements, between memory and an array of the thread's own.
struct VectorMove {
    DType type;
    int lanes;
    bool is_load;
    std::string array;
    int first;
    std::string buffer;
    std::string offset;
};

/// The frame of a compute kernel. Its formats take these named arguments: {name} and {number} of a
/// parameter, an array's {slot} from 1, {type} and {size} of an array's elements, {const} and
/// {restrict} where those hold, {offset} in elements, {group} size, and the {parameters} joined.
struct ComputeSyntax {
    /// Gives the lines that come first, for a kernel on `types` with that many 64-bit words.
    std::string (*preamble)(std::span<const DType> types, std::size_t words) = nullptr;
    std::string_view signature = {};
    /// What {restrict} is, unless the launch is in place, and if it is.
    std::string_view no_alias = {};
    std::string_view may_alias = {};
    /// The signature's {room}, which lets a loop keep many reads in flight at the cost of
    /// registers.
    std::string_view room_for_read_loops = {};
    /// Each word's declaration in the signature, and any statement that then unpacks it.
    std::string_view word = {};
    std::string_view word_statement = {};
    std::string_view buffer = {};
    std::string_view buffer_statement = {};
    /// The words that an array takes among the arguments.
    int words_per_array = 1;
    std::string_view thread_number = {};
    std::string_view element = {};
    int most_lanes = 16;
    std::string (*move_vector)(const VectorMove&) = nullptr;
    /// Tells the compiler that an indexed array is aligned, so that it may join neighbouring reads.
    std::string_view aligned_statement = {};

    /// Whether Tuning::prefetches is worth trying.
    bool prefetches = false;
    /// A loop that its compiler unrolls may still test for the end after each trip.
    bool keeps_loop_tests = false;

    /// Add, min, max and compare-and-swap, for 32 bits and then for 64. All take integers.
    std::array<std::array<std::string_view, 4>, 2> atomics = {};
    /// Of float and of double: in main memory, and then in a group's.
    std::array<std::array<std::string_view, 2>, 2> float_adds = {};
    /// Their first argument. Its {type} has the size of the array's own.
    std::string_view atomic_element = {};
    /// The same in a group's memory, and the bytes of the widest integer that they take there.
    std::string_view shared_atomic_element = {};
    int widest_shared_atomic = 8;
    /// Reads the uint32 at the `atomic_element` {0}, if that is quicker than to update it.
    std::string_view atomic_load = {};
    /// A barrier does not wait for a thread that has returned.
    bool barrier_skips_returned = false;

    /// Declares the array {name}[{length}] in a group's memory, inside the kernel or else before
    /// it.
    std::string_view shared = {};
    bool is_shared_inside = true;
    /// Of four floats and of two doubles.
    std::array<std::string_view, 2> shared_vectors = {"float4", "double2"};
    std::string_view barrier = {};
    /// PoCL has all of a team follow its first member out of a kernel, unless they meet first.
    bool ends_with_barrier = false;
    /// Takes the uint32 {0} from the thread whose number differs by the bits {1}, within
    /// `warp_size` threads.
    std::string_view shuffle = {};
    /// It waits for the rest of the warp, and so is sound in a branch that other warps skip.
    bool shuffle_reconverges = false;
    int warp_size = 1;

    /// The function for an atomic instruction, or nothing.
    std::string_view atomic_name(const ir::Inst& inst, bool is_shared = false) const;
};

/// Where a language departs from C's statements, operators and literals.
struct Grammar {
    /// Of a variable with a {type} and a {name}, and of an array that has a {length} too.
    std::string_view variable = "{type} {name}";
    std::string_view array = "{type} {name}[{length}]";
    std::string_view choice = "{0} ? {1} : {2}";
    /// Ends an element whose check {1} has failed. {0} is where to report that, and {2} leaves.
    std::string_view failure = "{0} = {1}u; {2};";
    std::string_view signed_suffix = {};
    std::string_view unsigned_suffix = "u";
    std::string_view float_suffix = "f";
    /// So a float's literal needs all the digits that it has as a double.
    bool reads_floats_as_doubles = false;
    bool shifts_only_by_unsigned = false;
    /// Its operators neither wrap nor round to a float, so each result is converted to its type.
    bool is_untyped = false;
};

struct Dialect {
    /// Indexed by DType. For bool and the 16-bit floats, the integer that holds them in memory.
    std::array<std::string_view, 13> stored_types;
    std::string_view long_suffix;
    std::string_view double_suffix = {};
    /// Declares a float whose arithmetic must stay as written.
    std::string_view exact_qualifier = {};
    /// A math operation that is not listed comes from our own library.
    std::span<const Spelling> spellings;
    /// What holds for every driver of the language. A device may know better.
    bool has_fma = true;
    bool is_ieee = true;
    /// The good bits of its `rsqrt_guess` for float.
    int rsqrt_guess_bits = 0;
    lower::Licence licence = lower::Licence::none;

    /// {0} is the value and {1} the type it becomes.
    std::string_view conversion;
    /// Between floats and their unsigned bits, {0}; for float and then for double.
    std::array<std::string_view, 2> to_bits;
    std::array<std::string_view, 2> from_bits;
    /// Of {0} and {1}, if the language has a way.
    std::string_view mul_high = {};
    /// In place of the grammar's choice, where all three operands are bools.
    std::string_view choice_of_bools = {};
    /// Wraps a condition {0}.
    std::string_view unlikely = "{0}";
    /// Defines the constant array {1} of type {0}, length {2} and values {3}.
    std::string_view table;
    std::string_view unroll = {};
    /// Asks for {0} trips at a time.
    std::string_view unroll_by = {};
    ComputeSyntax compute = {};
    Grammar grammar = {};

    std::string_view stored_type(DType type) const {
        return stored_types[static_cast<std::size_t>(type)];
    }
    std::string_view value_type(ir::Type type) const {
        return type == ir::Type::boolean ? "bool" : stored_type(type);
    }
    /// The format for an instruction on floats, or nothing.
    std::string_view spelling_of(const ir::Inst& inst) const;
    /// The approximate spellings are used only where their errors are known.
    lower::Traits traits(bool knows_approximations = true) const;
};

/// What a Vulkan device may have beyond the least.
struct VulkanExtras {
    /// For float and for double, in main memory and in a group's.
    std::array<bool, 2> adds_floats = {};
    bool has_long_shared_atomics = false;
    /// The fewest threads in a subgroup, if they can shuffle.
    int subgroup_size = 1;
};

const Dialect& cuda_dialect();
/// NVIDIA's has shuffles and float atomics, by way of PTX.
const Dialect& opencl_dialect(bool is_nvidias = false);
const Dialect& metal_dialect();
Dialect vulkan_dialect(const VulkanExtras& extras = {});
const Dialect& gles_dialect();
const Dialect& wgsl_dialect();
/// These two are for exported code, whose own prelude has the functions that they name.
const Dialect& c_dialect();
const Dialect& javascript_dialect();

/// More words than this do not fit in the push constants that every Vulkan device has. They then
/// come in a buffer, and its address is the one push constant.
constexpr std::size_t most_pushed_words = 16;

}  // namespace fw::codegen::source
