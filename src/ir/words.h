// Values of any type as uint32, for memory and instructions that take nothing else.
#pragma once

#include "ir/term.h"

namespace fw::ir {

constexpr int words_in(DType type) {
    return size_of(type) == 8 ? 2 : 1;
}

/// The low word of each comes first.
Values to_words(Builder& b, const Values& values);
/// They have the types of the `models`.
Values from_words(Builder& b, const Values& words, const Values& models);

}  // namespace fw::ir
