#include "lang/types/type.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace fw::lang {
namespace {

struct Spelling {
    std::string_view name;
    DType scalar;
    int width = 1;
};

using enum DType;

// The first spelling of a type is the one that messages use.
constexpr auto spellings = std::to_array<Spelling>({
    {"bool", boolean},      {"int", int32},        {"uint", uint32},      {"long", int64},
    {"ulong", uint64},      {"float", float32},    {"double", float64},   {"float16", float16},
    {"int8", int8},         {"uint8", uint8},      {"int16", int16},      {"uint16", uint16},
    {"vec2", float32, 2},   {"vec3", float32, 3},  {"vec4", float32, 4},  {"dvec2", float64, 2},
    {"dvec3", float64, 3},  {"dvec4", float64, 4}, {"ivec2", int32, 2},   {"ivec3", int32, 3},
    {"ivec4", int32, 4},    {"uvec2", uint32, 2},  {"uvec3", uint32, 3},  {"uvec4", uint32, 4},
    {"bvec2", boolean, 2},  {"bvec3", boolean, 3}, {"bvec4", boolean, 4}, {"int32", int32},
    {"uint32", uint32},     {"int64", int64},      {"uint64", uint64},    {"float32", float32},
    {"bfloat16", bfloat16}, {"float64", float64},  {"int8_t", int8},      {"uint8_t", uint8},
    {"int16_t", int16},     {"uint16_t", uint16},  {"int32_t", int32},    {"uint32_t", uint32},
    {"int64_t", int64},     {"uint64_t", uint64},
});

/// Such as mat3 and dmat2x4.
std::optional<Type> matrix_named(std::string_view name) {
    const DType scalar = name.starts_with('d') ? float64 : float32;
    if (scalar == float64) name.remove_prefix(1);
    const auto is_side = [](char digit) { return digit >= '2' && digit <= '4'; };
    const bool is_so = name.starts_with("mat") &&
                       (name.size() == 4 || (name.size() == 6 && name[4] == 'x')) &&
                       is_side(name[3]) && is_side(name.back());
    return is_so ? std::optional(Type::matrix(scalar, name[3] - '0', name.back() - '0'))
                 : std::nullopt;
}

}  // namespace

struct Type::Structure {
    std::string name;
    std::vector<Field> fields;
};

Type::Type(Kind kind, Type element, int length)
    : kind_(kind),
      scalar_(element.scalar_),
      length_(length),
      element_(std::make_shared<const Type>(std::move(element))),
      structure_(element_->structure_) {}

Type Type::matrix(DType scalar, int columns, int rows) {
    return {Kind::matrix, vector(scalar, rows), columns};
}

Type Type::complex(DType part) {
    return {Kind::complex, part, 2};
}

Type Type::structure(std::string name, std::vector<Field> fields) {
    Type type;
    type.kind_ = Kind::structure;
    for (const Field& field : fields) type.length_ += field.type.components();
    type.structure_ =
        std::make_shared<const Structure>(Structure{std::move(name), std::move(fields)});
    return type;
}

std::vector<Type::Field> Type::fields() const {
    if (!is_array()) return structure_ ? structure_->fields : std::vector<Field>();
    std::vector<Field> all = element_->fields();
    for (Field& field : all) field.type = array(field.type, length_);
    return all;
}

std::vector<Type::Field> Type::leaves() const {
    if (!has_fields()) return {{"", *this}};
    std::vector<Field> all;
    for (const Field& field : fields()) {
        for (const Field& leaf : field.type.leaves())
            all.push_back({fmt::format(".{}{}", field.name, leaf.name), leaf.type});
    }
    return all;
}

Type Type::vector(DType scalar, int width) {
    return width == 1 ? Type(scalar) : Type(Kind::vector, scalar, width);
}

Type Type::array(Type element, int length) {
    return {Kind::array, std::move(element), length};
}

Type Type::of(DType scalar) const {
    return element_ ? Type(kind_, element_->of(scalar), length_) : Type(scalar);
}

bool Type::has_shape_of(const Type& other) const {
    // No two of a kernel's structs have one name.
    return kind_ == other.kind_ && length_ == other.length_ &&
           (!structure_ || structure_->name == other.structure_->name) &&
           (!element_ || element_->has_shape_of(*other.element_));
}

std::string Type::name() const {
    if (is_void()) return "void";
    if (is_struct()) return structure_->name;
    if (is_complex()) return fmt::format("complex{}", 2 * bits_of(scalar_));
    if (is_matrix()) {
        const int rows = element_->length_;
        return fmt::format("{}mat{}{}", scalar_ == float64 ? "d" : "", length_,
                           rows == length_ ? "" : fmt::format("x{}", rows));
    }
    if (is_array()) {
        std::string text = element_->name();
        return text.insert(std::min(text.find('['), text.size()),
                           is_whole() ? "[]" : fmt::format("[{}]", length_));
    }
    const auto* spelling = std::ranges::find_if(
        spellings, [&](const Spelling& s) { return s.scalar == scalar_ && s.width == length_; });
    return spelling != spellings.end() ? std::string(spelling->name)
                                       : fmt::format("vector of {} {}", length_, name_of(scalar_));
}

std::optional<Type> type_named(std::string_view name) {
    const auto* spelling = std::ranges::find(spellings, name, &Spelling::name);
    if (spelling == spellings.end()) return matrix_named(name);
    return Type::vector(spelling->scalar, spelling->width);
}

bool is_type_name(std::string_view name) {
    return std::ranges::count(spellings, name, &Spelling::name) > 0 || matrix_named(name);
}

std::vector<std::string> type_names() {
    std::vector<std::string> names{"void", "mat2", "mat3", "mat4"};
    for (const Spelling& spelling : spellings) names.emplace_back(spelling.name);
    return names;
}

}  // namespace fw::lang
