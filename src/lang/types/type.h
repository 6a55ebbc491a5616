// The types of values. All but scalars end in the front end: the IR has only their components.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/dtype.h"

namespace fw::lang {

class Type {
public:
    /// void
    Type() = default;
    Type(DType scalar) : kind_(Kind::scalar), scalar_(scalar), length_(1) {}
    /// With a width of 1, it is the scalar.
    static Type vector(DType scalar, int width);
    /// With a length of 0, it is a whole array, whose length the caller decides.
    static Type array(Type element, int length);
    /// Its elements are its columns.
    static Type matrix(DType scalar, int columns, int rows);
    /// Of two parts of that type.
    static Type complex(DType part);

    struct Field;
    /// With no fields, it is only a name for errors.
    static Type structure(std::string name, std::vector<Field> fields);

    bool is_void() const { return kind_ == Kind::none; }
    bool is_scalar() const { return kind_ == Kind::scalar; }
    bool is_vector() const { return kind_ == Kind::vector; }
    bool is_matrix() const { return kind_ == Kind::matrix; }
    bool is_complex() const { return kind_ == Kind::complex; }
    bool is_struct() const { return kind_ == Kind::structure; }
    bool is_array() const { return kind_ == Kind::array; }
    bool is_whole() const { return is_array() && length_ == 0; }

    /// How many things a subscript chooses among, and their type.
    int length() const { return length_; }
    const Type& element() const { return element_ ? *element_ : *this; }
    /// How many subscripts lead to a scalar.
    int rank() const { return element_ ? 1 + element_->rank() : 0; }

    /// Whether it is a struct or an array of them. Such an array is a struct of arrays: its
    /// components, and its fields, come in that order.
    bool has_fields() const { return structure_ != nullptr; }
    std::vector<Field> fields() const;
    /// The fields that have none of their own, by paths such as ".pos". Any other type is its own.
    std::vector<Field> leaves() const;

    /// The type of its components, unless it has fields, and their number.
    DType scalar() const { return scalar_; }
    int components() const { return element_ ? length_ * element_->components() : length_; }
    /// The same shape, of other components.
    Type of(DType scalar) const;

    bool has_shape_of(const Type& other) const;
    bool operator==(const Type& other) const {
        return scalar_ == other.scalar_ && has_shape_of(other);
    }

    std::string name() const;

private:
    enum class Kind : std::uint8_t { none, scalar, vector, matrix, complex, structure, array };
    struct Structure;

    Type(Kind kind, Type element, int length);

    Kind kind_ = Kind::none;
    DType scalar_ = DType::float32;
    int length_ = 0;
    std::shared_ptr<const Type> element_;
    std::shared_ptr<const Structure> structure_;
};

struct Type::Field {
    std::string name;
    Type type;
};

/// By GLSL's or C's name.
std::optional<Type> type_named(std::string_view name);
bool is_type_name(std::string_view name);
std::vector<std::string> type_names();

}  // namespace fw::lang
