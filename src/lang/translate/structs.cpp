// A struct is a set of places, one for each field, and an array of them a struct of arrays.
#include "lang/syntax/limits.h"
#include "lang/translate/translator.h"
#include "support/text.h"

namespace fw::lang {

std::optional<Type> Translator::struct_named(const Token& name) {
    if (const auto known = structs_.find(name.text); known != structs_.end()) return known->second;
    const auto declared = std::ranges::find_if(
        module_.structs, [&](const ast::Struct& type) { return type.name.is(name.text); });
    if (declared == module_.structs.end()) return std::nullopt;
    const Nesting level(depth_, source_, name.span);
    std::vector<Type::Field> fields;
    int components = 0;
    for (const Declaration& field : declared->fields) {
        if (std::ranges::count(fields, field.name.text, &Type::Field::name) > 0)
            source_.fail(field.name.span, "'{}' already has a field '{}'", name.text,
                         field.name.text);
        components +=
            fields.emplace_back(Type::Field{field.name.text, type_of(field)}).type.components();
        if (components > most_components)
            source_.fail(field.name.span, "a struct can have up to {} numbers", most_components);
    }
    return structs_[name.text] = Type::structure(name.text, std::move(fields));
}

Rvalue Translator::construct_struct(const Type& type, const Expr& call) {
    const std::vector<Type::Field> fields = type.fields();
    require_arity(source_, call, fields.size());
    std::vector<Rvalue> items;
    for (const Expr& operand : call.operands)
        items.push_back(operators_->convert(translate(operand), fields[items.size()].type));
    return assembled(type, items, call.span);
}

Rvalue Translator::assembled(const Type& type, Rvalues items, Span span) {
    Rvalue value{type, {}, span};
    if (type.is_array() && type.has_fields()) {
        for (std::size_t i = 0; const Type::Field& field : type.fields()) {
            std::vector<Rvalue> column;
            for (const Rvalue& item : items) column.push_back(fields_of(item)[i]);
            std::ranges::copy(assembled(field.type, column, span).parts,
                              std::back_inserter(value.parts));
            ++i;
        }
        return value;
    }
    for (const Rvalue& item : items) std::ranges::copy(item.parts, std::back_inserter(value.parts));
    return value;
}

std::vector<Rvalue> Translator::fields_of(const Rvalue& value) {
    std::vector<Rvalue> fields;
    std::size_t next = 0;
    for (const Type::Field& field : value.type.fields()) {
        Rvalue& own = fields.emplace_back(Rvalue{field.type, {}, value.span});
        for (int i = 0; i < field.type.components(); ++i, ++next) {
            own.parts.push_back(value.parts[next]);
            own.written.push_back(value.written_as(next));
        }
    }
    return fields;
}

Translator::Place Translator::gathered(const Type& type, std::vector<Place> fields) {
    return {.type = type,
            .array = fields[0].array,
            .axis = fields[0].axis,
            .fields = std::move(fields)};
}

Translator::Place Translator::field_of(const Place& place, const Token& name) {
    std::vector<std::string> names;
    for (const Type::Field& field : place.type.fields()) {
        if (!name.is(field.name)) {
            names.push_back(field.name);
            continue;
        }
        Place own = place.fields[names.size()];
        own.read_only = place.read_only;
        return own;
    }
    source_.fail(name.span, "{} has no field '{}'; it has {}{}", place.type.name(), name.text,
                 join(names), did_you_mean(name.text, names));
}

}  // namespace fw::lang
