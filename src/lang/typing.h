#pragma once

#include <optional>
#include <vector>
#include "support/dtype.h"

namespace fw::lang {

/// What a caller passed for one input.
struct Given {
    DType type;
    bool is_array;
};

/// The types of one translation of a formula or a traced lambda, which declare none.
struct Typing {
    DType real = DType::float64;
    /// Of counts, places and seeds.
    DType whole = DType::int64;
    std::vector<DType> inputs = {};

    bool operator==(const Typing&) const = default;
};

}  // namespace fw::lang
