#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fw::test {

/// A kernel `void f(int i0, int i1, uint u0, float f0, float f1, int n, out int, out uint, out
/// float)` with random helpers, branches, loops, jumps, vectors and arrays. Its floats stay small
/// multiples of a quarter, so every device must give exactly the interpreter's result.
std::string random_program(std::uint32_t seed);

/// The same, with the further parameters `const int t[], const float grid[][], out(sum) int,
/// out(max) float` and, if it scatters, `inout int bins[]`. It reads those arrays and draws random
/// numbers. `t` must have 5 elements or more, and `bins` 8.
std::string random_program_with_arrays(std::uint32_t seed, bool with_scatter);

/// The first kind, but with floats that round, overflow and underflow, math functions, and a
/// further `out(sum) float`. Only in `reproducible` must devices agree on it.
std::string random_program_that_rounds(std::uint32_t seed);

/// The first kind, with structs, arrays of them and matrices among its variables. If it `rounds`,
/// it has inverses and special functions too, and devices must agree on it only in `reproducible`.
std::string random_program_with_structs(std::uint32_t seed, bool rounds);

struct RandomInputs {
    RandomInputs(std::uint32_t seed, std::size_t count);

    std::vector<std::int32_t> i0, i1;
    std::vector<std::uint32_t> u0;
    std::vector<float> f0, f1;
    std::int32_t n;
};

}  // namespace fw::test
