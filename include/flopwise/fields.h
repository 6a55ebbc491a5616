// C++'s structs as the elements of arrays.
#pragma once

#include <flopwise/types.h>

/// Names a struct's fields, beside it in its namespace: `FLOPWISE_FIELDS(Particle, position,
/// mass)`. Each is a number, a std::complex, an array of those, or another such struct.
#define FLOPWISE_FIELDS(Type, ...)                                              \
    [[maybe_unused]] inline ::fw::Struct flopwise_fields(const Type* /*tag*/) { \
        ::fw::Struct made{{}, sizeof(Type)};                                    \
        FLOPWISE_RESCAN(FLOPWISE_EACH_FIELD(Type, __VA_ARGS__))                 \
        return made;                                                            \
    }

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FLOPWISE_EACH_FIELD(Type, field, ...)                                                   \
    ::fw::detail::add_fields<decltype(Type::field)>(made, {#field, {}, offsetof(Type, field)}); \
    __VA_OPT__(FLOPWISE_NEXT_FIELD FLOPWISE_PARENTHESES(Type, __VA_ARGS__))
// NOLINTEND(bugprone-macro-parentheses)
#define FLOPWISE_NEXT_FIELD() FLOPWISE_EACH_FIELD
#define FLOPWISE_PARENTHESES ()
// Each scan takes one more field.
#define FLOPWISE_RESCAN(...) FLOPWISE_SCAN_16(FLOPWISE_SCAN_16(FLOPWISE_SCAN_16(__VA_ARGS__)))
#define FLOPWISE_SCAN_16(...) \
    FLOPWISE_SCAN_4(FLOPWISE_SCAN_4(FLOPWISE_SCAN_4(FLOPWISE_SCAN_4(__VA_ARGS__))))
#define FLOPWISE_SCAN_4(...) FLOPWISE_SCAN(FLOPWISE_SCAN(FLOPWISE_SCAN(FLOPWISE_SCAN(__VA_ARGS__))))
#define FLOPWISE_SCAN(...) __VA_ARGS__

namespace fw {

/// A struct that has FLOPWISE_FIELDS.
template <class T>
concept StructElement = requires(const T* tag) { flopwise_fields(tag); };

namespace detail {

template <class T>
constexpr bool is_std_array = false;
template <class T, std::size_t length>
constexpr bool is_std_array<std::array<T, length>> = true;

}  // namespace detail

/// The numbers of a vector or a matrix, which are its array's last axes.
template <class T>
concept RowElement = std::is_bounded_array_v<T> || detail::is_std_array<std::remove_cv_t<T>>;

/// Whatever an array can hold.
template <class T>
concept AnyElement = Element<T> || ComplexElement<T> || StructElement<T> || RowElement<T>;

namespace detail {

/// `place` has all but the type.
template <class T>
void add_fields(Struct& to, Struct::Field place) {
    static_assert(AnyElement<T>,
                  "a field must be a number, a std::complex, an array, or a struct that has "
                  "FLOPWISE_FIELDS of its own");
    if constexpr (StructElement<T>) {
        for (Struct::Field field : flopwise_fields(static_cast<const T*>(nullptr)).fields) {
            if (!place.name.empty()) field.name.insert(0, place.name + ".");
            field.offset += place.offset;
            field.shape.insert(field.shape.begin(), place.shape.begin(), place.shape.end());
            field.strides.insert(field.strides.begin(), place.strides.begin(), place.strides.end());
            to.fields.push_back(std::move(field));
        }
    } else if constexpr (RowElement<T>) {
        using Item = std::remove_cvref_t<decltype(std::declval<T&>()[0])>;
        place.shape.push_back(sizeof(T) / sizeof(Item));
        place.strides.push_back(sizeof(Item));
        add_fields<Item>(to, std::move(place));
    } else if constexpr (AnyElement<T>) {
        place.dtype = dtype_of<T>();
        to.fields.push_back(std::move(place));
    }
}

}  // namespace detail

/// A number or a row is a struct of one field, which has no name.
template <AnyElement T>
const Struct& struct_of() {
    static const Struct made = [] {
        Struct layout{{}, sizeof(T)};
        detail::add_fields<std::remove_cv_t<T>>(layout, {});
        return layout;
    }();
    return made;
}

}  // namespace fw
