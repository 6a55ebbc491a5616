// Bounds on a kernel, well above real use. Past one comes an error, not a crash or a long wait.
#pragma once

#include <cstddef>

namespace fw::lang {

constexpr std::size_t most_source_bytes = 4 << 20;
/// After macros are expanded.
constexpr std::size_t most_tokens = 2'000'000;
/// Of brackets, blocks, macros and calls. It bounds every recursion in the compiler.
constexpr int most_nesting = 256;
/// After helpers are inlined.
constexpr std::size_t most_instructions = 2'000'000;
/// Numbers in one variable.
constexpr int most_components = 16384;
/// A longer row is not copied to a variable, but used where it lies.
constexpr int longest_copied_row = 256;

}  // namespace fw::lang
