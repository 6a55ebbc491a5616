// Shapes, and where an array's elements lie.
#pragma once

#include <flopwise/types.h>

#include <algorithm>
#include <bitset>
#include <functional>
#include <span>

namespace fw {

constexpr int most_axes = 16;
using PerAxis = std::array<std::int64_t, most_axes>;
using AxisSet = std::bitset<most_axes>;

/// A shape or its strides, held inline so that a call allocates nothing.
class Axes {
public:
    // Touching only the axes in use halves the cost of a small call.
    Axes() { values_[0] = 0; }
    Axes(std::span<const std::int64_t> values) : Axes() {
        for (const std::int64_t value : values) push_back(value);
    }
    Axes(const Axes& other) { *this = other; }
    Axes& operator=(const Axes& other) {
        if (this == &other) return *this;
        size_ = other.size_;
        values_[0] = other.values_[0];
        for (int axis = 1; axis < size_; ++axis) values_[axis] = other.values_[axis];
        return *this;
    }

    int size() const { return size_; }
    std::int64_t operator[](int axis) const { return values_[axis]; }
    std::int64_t& operator[](int axis) { return values_[axis]; }
    std::span<const std::int64_t> first(int count) const { return std::span(values_).first(count); }
    std::span<const std::int64_t> all() const { return first(size_); }
    void push_back(std::int64_t value) {
        if (size_ == most_axes) refuse_more();
        values_[size_++] = value;
    }
    void clear() { size_ = 0; }
    /// Becomes the values, each times `scale`.
    void assign(std::span<const std::int64_t> values, std::int64_t scale = 1) {
        if (values.size() > most_axes) refuse_more();
        size_ = static_cast<int>(values.size());
        for (std::size_t i = 0; i < values.size(); ++i) values_[i] = values[i] * scale;
    }

    bool operator==(const Axes& other) const {
        // With a predicate, it is not a call to memcmp.
        return size_ == other.size_ && std::equal(values_.data(), values_.data() + size_,
                                                  other.values_.data(), std::equal_to());
    }

private:
    [[noreturn]] static void refuse_more();

    PerAxis values_;
    int size_ = 0;
};

/// The product of the lengths. Throws if one is negative or the product is beyond any memory.
std::int64_t count_elements(std::span<const std::int64_t> shape);

/// The number of elements along those axes together.
std::int64_t count_along(const Axes& shape, AxisSet axes);

/// The shape without those axes, or if `keeps_axes`, with a length of 1 on them.
Axes reduced_shape(const Axes& shape, AxisSet axes, bool keeps_axes);

/// Widens the shape by NumPy's rules, or returns false.
bool broadcast_into(Axes& shape, std::span<const std::int64_t> other);

/// The addresses that an array's elements lie between.
struct Extent {
    std::int64_t begin = 0;
    std::int64_t end = 0;

    std::size_t bytes() const { return static_cast<std::size_t>(end - begin); }
};

struct Layout {
    /// The address of the first element.
    std::int64_t origin = 0;
    DType type = DType::float32;
    Axes shape = {};
    /// In bytes.
    Axes strides = {};

    /// In C order, from the address 0.
    static Layout dense(DType type, const Axes& shape);

    int rank() const { return shape.size(); }
    std::int64_t count() const { return count_elements(shape.all()); }
    /// Of its elements, without any gaps.
    std::size_t bytes() const { return count() * size_of(type); }
    bool is_contiguous() const;
    Extent extent() const;
    /// Its strides once it is broadcast to that many axes.
    PerAxis broadcast_strides(int axes) const;
    /// Without its last axes.
    Layout first_axes(int count) const {
        return {origin, type, shape.first(count), strides.first(count)};
    }

    /// Whether they differ only in their origins, by a multiple of `alignment`.
    bool is_like(const Layout& other, int alignment) const {
        return shape == other.shape && type == other.type && strides == other.strides &&
               (origin - other.origin) % alignment == 0;
    }
    bool operator==(const Layout&) const = default;
};

Axes strides_in_c_order(const Axes& shape, std::int64_t innermost);

Layout with_axes_last(const Layout& array, AxisSet axes);

}  // namespace fw
