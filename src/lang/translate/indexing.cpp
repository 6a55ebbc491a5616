// Parts of arrays and vectors.
#include "lang/translate/translator.h"
#include "support/text.h"

namespace fw::lang {

using ir::Op;
using ir::Role;
using ir::Term;

Term Translator::length_of(const Place& place) {
    if (!place.type.is_whole()) return operators_->term(integer(place.type.length()));
    return operators_->term(b_.supplied({.name = b_.parameter(*place.array).name + ".length()",
                                         .role = Role::size,
                                         .type = DType::int32,
                                         .axis = place.axis,
                                         .of = place.array}));
}

Term Translator::stride_of(const Place& place) {
    return operators_->term(b_.supplied({.name = b_.parameter(*place.array).name,
                                         .role = Role::stride,
                                         .type = DType::int64,
                                         .axis = place.axis,
                                         .of = place.array}));
}

Term Translator::index_value(const Expr& expr) {
    const Rvalue given = translate(expr);
    if (!given.type.is_scalar() || is_float(given.type.scalar())) {
        source_.fail(given.span, "an index must be an integer, but this is {}", given.type.name());
    }
    // An exact integer's part may be narrower than its type, or a constant too large for any.
    if (is_float(b_.type_of(given.parts[0]))) source_.fail(given.span, "this index is too large");
    return operators_->term(given.parts[0]);
}

/// The index is an int32, in range.
Translator::Place Translator::element_of(Place place, Term index) {
    if (!place.fields.empty()) {
        for (Place& field : place.fields) field = element_of(field, index);
        place.type = Type(place.type.element());
        place.axis = place.fields[0].axis;
        return place;
    }
    Term offset = index;
    for (std::size_t i = 0; i < place.offsets.size(); ++i)
        offset = select(index == static_cast<double>(i), index.number(place.offsets[i]), offset);
    place.offsets.clear();
    const bool is_whole = place.type.is_whole();
    place.type = Type(place.type.element());
    // The axes of fixed length are one row of the array.
    if (!is_whole) offset = offset * place.type.components();
    if (place.array) offset = offset.to(DType::int64) * stride_of(place);
    place.start = (operators_->term(place.start) + offset).value;
    if (is_whole) ++place.axis;
    return place;
}

Translator::Place Translator::subscript(const Expr& expr) {
    const Place place = place_of(expr.operands[0]);
    const std::string_view name = source_.excerpt(expr.operands[0].span);
    if (place.type.is_scalar() || place.type.is_struct()) {
        source_.fail(expr.token.span,
                     "'{}' is one {}, not an array: a kernel sees one element, unless it declares "
                     "'const {} a[]'",
                     name, place.type.name(), place.type.name());
    }
    const Span span = expr.operands[1].span;
    const Term given = index_value(expr.operands[1]);
    // As unsigned, a negative index is a huge one.
    const Term index = given.to(size_of(given.type()) == 8 ? DType::uint64 : DType::uint32);
    const Term in_range = index < length_of(place).to(index.type());
    const std::string problem = place.type.is_whole()
                                    ? fmt::format("index out of range for '{}'",
                                                  ir::owner_of(b_.parameter(*place.array).name))
                                    : fmt::format("index out of range for '{}', which has {}", name,
                                                  count_of(place.type.length(), "element"));
    if (in_range.value == b_.boolean(false)) source_.fail(span, "{}", problem);
    if (!options_.is_library) b_.check(in_range.value, source_.annotate(span, problem));
    return element_of(place, index.to(DType::int32));
}

Translator::Place Translator::swizzle(const Expr& expr) {
    Place place = place_of(expr.operands[0]);
    if (place.named) place = hold(read(place, expr.span));
    if (place.type.is_struct()) return field_of(place, expr.token);
    const std::string_view letters = expr.token.text;
    std::vector<int> offsets;
    for (const std::string_view alphabet : {"xyzw", "rgba", "stpq"}) {
        const std::string_view usable = alphabet.substr(0, place.type.length());
        if (letters.find_first_not_of(usable) != std::string_view::npos) continue;
        for (const char letter : letters) {
            const auto i = static_cast<int>(usable.find(letter));
            offsets.push_back(place.offsets.empty() ? i : place.offsets[i]);
        }
    }
    if (offsets.empty() || offsets.size() > 4 || place.type.is_array() || place.type.is_matrix()) {
        source_.fail(expr.token.span, "{} has no '.{}'{}", place.type.name(), letters,
                     letters == "length" ? "; did you mean '.length()'?" : "");
    }
    if (std::set(offsets.begin(), offsets.end()).size() < offsets.size()) {
        place.read_only = "repeats a component";
    }
    place.type = Type::vector(place.type.scalar(), static_cast<int>(offsets.size()));
    place.offsets = std::move(offsets);
    return place;
}

Rvalue Translator::clamped(const Expr& call) {
    if (call.operands.size() < 2)
        source_.fail(call.token.span,
                     "'clamped' takes an array, and an index for each of its axes");
    Place place = place_of(call.operands[0]);
    const std::string_view name = source_.excerpt(call.operands[0].span);
    for (const Expr& operand : std::span(call.operands).subspan(1)) {
        if (!place.type.is_array())
            source_.fail(operand.span, "'{}' has no axis for this index", name);
        Term index = index_value(operand);
        if (index.type() == DType::boolean) index = index.to(DType::int32);
        const Term length = length_of(place);
        b_.check((0 < length).value,
                 source_.annotate(
                     call.span, fmt::format("index out of range for '{}', which is empty", name)));
        index =
            apply(Op::min, apply(Op::max, index, index.number(0)), (length - 1).to(index.type()));
        place = element_of(place, index.to(DType::int32));
    }
    return read(place, call.span);
}

Rvalue Translator::atomic(const Expr& call) {
    require_arity(source_, call, 2);
    const Place place = assignable(call.operands[0]);
    const DType type = place.type.scalar();
    if (!place.array || place.type.is_array() || place.type.is_struct() || size_of(type) < 4) {
        source_.fail(call.operands[0].span,
                     "'{}' needs an element of a whole 'inout' array of 32- or 64-bit numbers, "
                     "such as bins[i]",
                     call.token.text);
    }
    const Op op = call.token.is("atomicAdd")
                      ? Op::atomic_add
                      : (call.token.is("atomicMin") ? Op::atomic_min : Op::atomic_max);
    Rvalue value = operators_->convert(translate(call.operands[1]), place.type);
    for (int i = 0; i < place.type.components(); ++i)
        value.parts[i] = b_.access(op, *place.array, type, {address(place, i), value.parts[i]});
    value.span = call.span;
    return value;
}

}  // namespace fw::lang
