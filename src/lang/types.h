// The types of function form. Vectors and arrays end here: the IR has only their components.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/dtype.h"

namespace fw::lang {

struct Type {
    DType scalar = DType::float32;
    /// 2 to 4 for a vector, and 0 for void.
    int width = 1;
    /// Of an array, outermost first. 0 for one that the caller's array decides.
    std::vector<int> lengths = {};

    bool operator==(const Type&) const = default;

    bool is_void() const { return width == 0; }
    bool is_array() const { return !lengths.empty(); }
    bool is_whole() const { return is_array() && lengths[0] == 0; }
    bool is_scalar() const { return width == 1 && !is_array(); }
    bool has_shape_of(const Type& other) const {
        return width == other.width && lengths == other.lengths;
    }
    int components() const;

    /// How many things a subscript chooses among, and their type.
    int length() const { return is_array() ? lengths[0] : width; }
    Type element() const;

    std::string name() const;
};

std::optional<Type> type_named(std::string_view name);
bool is_type_name(std::string_view name);
std::vector<std::string> type_names();

/// C's usual arithmetic conversions.
DType common_type(DType a, DType b);

}  // namespace fw::lang
