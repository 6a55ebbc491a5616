#pragma once

#include <cstdint>

namespace fw {

/// How many pieces of `each` it takes to cover `total`.
constexpr std::int64_t pieces(std::int64_t total, std::int64_t each) {
    return (total + each - 1) / each;
}

constexpr std::int64_t rounded_up(std::int64_t total, std::int64_t each) {
    return pieces(total, each) * each;
}

}  // namespace fw
