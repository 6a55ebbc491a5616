// From the IR of a kernel's text to the IR that one target can run on one set of arrays.
#pragma once

#include <functional>
#include <span>

#include "ir/function.h"
#include "lower/binding.h"

namespace fw::lower {

/// What a driver's optimiser does to floats, however it is asked not to.
enum class Licence : std::uint8_t { none, folds_special_values, reassociates };

/// What a target's arithmetic has, lacks and gets wrong.
struct Traits {
    /// An fma that surely rounds once, and one that may.
    bool has_fma = false;
    bool has_mad = has_fma;
    /// Division and sqrt of float32 are a few ULP off, and wrong for the largest divisors.
    bool has_rough_division = false;
    /// The same of float64, where they may also be wrong for subnormals, infinities and NaN.
    bool has_rough_double_division = false;
    /// Its API promises subnormals, and a correctly rounded division and sqrt.
    bool is_ieee = true;
    /// floor, ceil, trunc and rint of float64 cannot be trusted.
    bool has_rough_double_rounding = false;
    /// It may convert a 64-bit integer to float32 by way of float64, as LLVM does on NEON.
    bool rounds_long_integers_twice = false;
    /// The driver ends loops early, without a word, once an invocation has looped too long.
    bool cuts_loops = false;
    /// Its optimiser takes it that every loop ends.
    bool assumes_loops_end = false;
    /// An element that leaves a loop before its neighbours may get a later trip's results.
    bool loses_loop_results = false;
    /// The code ends up in LLVM's x86 back end, where it may meet AVX-512.
    bool garbles_bit_masks = false;
    /// It may go wrong where it combines operations on 64-bit integers.
    bool garbles_long_idioms = false;
    /// It may negate an integer in too narrow a type.
    bool narrows_negations = false;
    /// Its floor, ceil, trunc and rint are undefined for a constant that no integer holds.
    bool misrounds_constants = false;
    /// Its optimiser may take an offset that wraps for one that does not.
    bool widens_offsets_wrongly = false;
    /// The code may end up in NVIDIA's assembler.
    bool meets_ptxas = false;
    Licence licence = Licence::none;
    /// The good bits of `rsqrt_guess` for float32 and for float64, or 0 if there is none.
    int float_rsqrt_guess_bits = 0;
    int double_rsqrt_guess_bits = 0;
    /// Whether the target has a math instruction that keeps the promise of its flags, an atomic
    /// add, min or max, or a mul_high.
    std::function<bool(const ir::Inst&)> has_native = [](const ir::Inst&) { return false; };
};

/// Gives each parameter the type that its array really has. Inputs and outputs then move the raw
/// elements, as `ir::carrier` types, and the conversions are part of the function.
ir::Function bind_storage(const ir::Function& function, std::span<const Binding> bindings);

/// Runs the passes below, and those in quirks/. What is left means the same on any hardware.
ir::Function for_target(const ir::Function& function, const Traits& target,
                        bool is_reproducible = false);

/// Leaves only operations whose every bit is the same on the target as on any other.
ir::Function make_reproducible(const ir::Function& function, const Traits& target);

/// Gives each NaN whose bits can be seen the same bits.
ir::Function canonicalize_nans(const ir::Function& function);

/// Replaces each math instruction that the target lacks with the library's version.
ir::Function expand_math(const ir::Function& function, const Traits& target);

/// Replaces each atomic that the target lacks with a loop on compare_swap.
ir::Function expand_atomics(const ir::Function& function, const Traits& target);

/// Spells out what hardware disagrees on: division by zero, long shifts, floats that no integer
/// holds, and NaN in min and max.
ir::Function guard_edge_cases(const ir::Function& function);

}  // namespace fw::lower
