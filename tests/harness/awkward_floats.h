#pragma once

#include <cstdint>
#include <vector>

namespace fw::test {

/// Numbers that test rounding: special values, subnormals, neighbours of powers of two, short
/// significands that give ties, and some of every size.
template <class T>
std::vector<T> awkward_floats(std::size_t count, std::uint32_t seed);

}  // namespace fw::test
