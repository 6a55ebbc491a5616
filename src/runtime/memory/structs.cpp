#include "runtime/memory/structs.h"

#include <charconv>
#include <list>

#include "support/fail.h"
#include "support/process.h"
#include "support/text.h"

namespace fw::runtime {
namespace {

DType part_type(DType type) {
    if (!is_complex(type)) return type;
    return type == DType::complex64 ? DType::float32 : DType::float64;
}

/// With every stride, and each complex field as its own kind of element.
Layout layout_in(const Struct::Field& field) {
    Layout layout = Layout::dense(field.dtype, Axes(field.shape));
    if (!field.strides.empty()) layout.strides = Axes(field.strides);
    layout.origin = field.offset;
    return layout;
}

void require_in_place(const Struct::Field& field, std::int64_t size) {
    const bool has_strides = field.strides.empty() || field.strides.size() == field.shape.size();
    if (field.dtype >= DType::structure || !has_strides)
        fail(ErrorKind::argument,
             "the field '{}' needs a type of number, and a stride for each axis", field.name);
    const Layout layout = layout_in(field);
    std::int64_t low_bits = field.offset | size;
    for (const std::int64_t stride : layout.strides.all()) low_bits |= stride;
    if (layout.extent().begin < 0 || layout.extent().end > size ||
        low_bits % size_of(part_type(field.dtype)) != 0)
        fail(ErrorKind::argument, "the field '{}' is not aligned, or is outside its struct",
             field.name);
}

DType word_of(const Struct& element) {
    for (const DType type : {DType::complex64, DType::complex128}) {
        if (&element == struct_for(type)) return part_type(type);
    }
    return element.size % 4 == 0 ? DType::uint32
                                 : (element.size % 2 == 0 ? DType::uint16 : DType::uint8);
}

Array without_last_axis(Array array) {
    static_cast<Layout&>(array) = array.first_axes(array.rank() - 1);
    array.element = nullptr;
    return array;
}

/// The array has no axis for its structs' words.
Array with_field(Array array, const Layout& field) {
    array.origin += field.origin;
    array.type = part_type(field.type);
    for (int axis = 0; axis < field.rank(); ++axis) {
        array.shape.push_back(field.shape[axis]);
        array.strides.push_back(field.strides[axis]);
    }
    array.element = struct_for(field.type);
    if (array.element != nullptr) {
        array.shape.push_back(2);
        array.strides.push_back(size_of(array.type));
    }
    return array;
}

/// Of those whose names start so.
std::optional<Layout> as_row(const Struct& element, std::string_view prefix) {
    std::optional<Layout> first;
    std::int64_t count = 0;
    std::int64_t step = 0;
    for (const Struct::Field& field : element.fields) {
        if (!field.name.starts_with(prefix)) continue;
        Layout own = layout_in(field);
        if (!first) first = own;
        if (count == 1) step = own.origin - first->origin;
        own.origin -= step * count++;
        if (own != *first) return std::nullopt;
    }
    if (count < 2) return std::nullopt;
    first->shape.push_back(count);
    first->strides.push_back(step);
    return first;
}

/// Takes the leading numbers of the path as subscripts.
bool take_subscripts(Layout& field, std::string_view& path) {
    while (path.size() > 1 && path[0] == '.') {
        std::int64_t place = 0;
        const auto [stop, error] =
            std::from_chars(path.data() + 1, path.data() + path.size(), place);
        if (error != std::errc()) break;
        if (field.rank() == 0 || place < -field.shape[0] || place >= field.shape[0]) return false;
        field = {field.origin + (place < 0 ? place + field.shape[0] : place) * field.strides[0],
                 field.type, field.shape.all().subspan(1), field.strides.all().subspan(1)};
        path.remove_prefix(stop - path.data());
    }
    return true;
}

}  // namespace

const Struct* interned(const Struct& element) {
    const BriefLock lock;
    auto& known = immortal<std::list<Struct>>();
    if (const auto same = std::ranges::find(known, element); same != known.end()) return &*same;
    Struct whole = element;
    for (Struct::Field& field : whole.fields) {
        require_in_place(field, element.size);
        const Axes strides = layout_in(field).strides;
        field.strides = {strides.all().begin(), strides.all().end()};
    }
    if (element.fields.empty()) fail(ErrorKind::argument, "a struct needs a field");
    const auto same = std::ranges::find(known, whole);
    return same != known.end() ? &*same : &known.emplace_back(std::move(whole));
}

const Struct* struct_for(DType type) {
    using Both = std::array<Struct, 2>;
    static const auto* const complex =
        new Both{Struct{{{"real", DType::float32, 0}, {"imag", DType::float32, 4}}, 8},
                 Struct{{{"real", DType::float64, 0}, {"imag", DType::float64, 8}}, 16}};
    if (type == DType::structure)
        fail(ErrorKind::argument, "an array of structs needs their fields");
    return is_complex(type) ? &complex->at(type == DType::complex64 ? 0 : 1) : nullptr;
}

Layout layout_for(const Axes& shape, DType type) {
    const Struct* element = struct_for(type);
    return element != nullptr ? layout_for(shape, *element) : Layout::dense(type, shape);
}

Layout layout_for(const Axes& shape, const Struct& element) {
    Axes words = shape;
    words.push_back(element.size / size_of(word_of(element)));
    return Layout::dense(word_of(element), words);
}

Array borrow_structs(const void* data, const Struct& given, std::span<const std::int64_t> shape,
                     std::span<const std::int64_t> strides) {
    const bool is_complex =
        &given == struct_for(DType::complex64) || &given == struct_for(DType::complex128);
    const Struct& element = is_complex ? given : *interned(given);
    const Layout words = layout_for(shape, element);
    Array array = Array::borrow(data, words.type, words.shape.all());
    if (!strides.empty() && strides.size() != shape.size())
        fail(ErrorKind::argument, "there are {} strides for {} axes", strides.size(), shape.size());
    std::int64_t low_bits = array.origin;
    for (int axis = 0; axis < std::ssize(strides); ++axis)
        low_bits |= array.strides[axis] = strides[axis];
    for (const Struct::Field& field : element.fields) {
        if (low_bits % size_of(part_type(field.dtype)) != 0)
            fail(ErrorKind::argument, "the array's elements are not aligned; copy it");
    }
    array.element = &element;
    const bool is_bare = element.fields.size() == 1 && element.fields[0].name.empty();
    return is_bare ? with_field(without_last_axis(array), layout_in(element.fields[0])) : array;
}

DType dtype_of(const Array& array) {
    if (array.element == nullptr) return array.type;
    if (!is_float(array.type)) return DType::structure;
    return array.type == DType::float32 ? DType::complex64 : DType::complex128;
}

Axes shape_of(const Array& array) {
    return array.shape.first(array.rank() - (array.element != nullptr ? 1 : 0));
}

std::optional<Array> field_of(const Array& array, std::string_view path) {
    if (array.element == nullptr) return path.empty() ? std::optional(array) : std::nullopt;
    for (const Struct::Field& field : array.element->fields) {
        if (!path.starts_with(field.name)) continue;
        std::string_view rest = path.substr(field.name.size());
        Layout layout = layout_in(field);
        if ((!rest.empty() && rest[0] != '.') || !take_subscripts(layout, rest)) continue;
        const Array own = with_field(without_last_axis(array), layout);
        return rest.empty() ? own : field_of(own, rest.substr(1));
    }
    const auto row = as_row(*array.element, path.empty() ? "" : fmt::format("{}.", path));
    return row ? std::optional(with_field(without_last_axis(array), *row)) : std::nullopt;
}

std::string names_of_fields(const Array& array) {
    if (dtype_of(array) != DType::structure)
        return fmt::format("it holds {}", name_of(dtype_of(array)));
    std::vector<std::string> names;
    for (const Struct::Field& field : array.element->fields) names.push_back(field.name);
    return fmt::format("its fields are {}", join(names));
}

}  // namespace fw::runtime
