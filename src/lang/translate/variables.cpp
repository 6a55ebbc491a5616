// Declaring, reading and writing variables.
#include <algorithm>
#include <ranges>
#include <utility>
#include "lang/syntax/limits.h"
#include "lang/translate/reduction_options.h"
#include "lang/translate/translator.h"
#include "support/text.h"

namespace fw::lang {

Type Translator::type_of(const Declaration& declaration, std::optional<int> inferred_length) {
    std::optional<Type> type = type_named(declaration.type.text);
    if (!type) type = struct_named(declaration.type);
    if (!type) source_.fail(declaration.type.span, "only a function's result can be void");
    for (const Expr& length : declaration.lengths | std::views::reverse) {
        if (!length && (!inferred_length || &length != declaration.lengths.data())) {
            source_.fail(length.span, "this array needs a length");
        }
        const std::int64_t count =
            length ? operators_->constant_integer(translate(length), "an array's length")
                   : inferred_length.value_or(0);
        if (count < 1 || count > most_components / type->components()) {
            source_.fail(length.span, "an array must have from 1 to {} numbers", most_components);
        }
        type = Type::array(*type, static_cast<int>(count));
    }
    return *type;
}

Type Translator::parameter_type(const Declaration& declaration) {
    Declaration element = declaration;
    while (element.is_whole()) element.lengths.erase(element.lengths.begin());
    Type type = type_of(element);
    for (std::size_t i = element.lengths.size(); i < declaration.lengths.size(); ++i)
        type = Type::array(type, 0);
    if (type.is_whole() && declaration.direction == Direction::out) {
        source_.fail(declaration.name.span,
                     "a whole array keeps what the kernel does not write, so make '{}' 'inout'",
                     declaration.name.text);
    }
    return type;
}

Rvalue Translator::first_value(const Declaration& output, Span span) {
    Rvalue value = zero(type_of(output), span);
    if (output.reduction && value.type.scalar() != DType::boolean) {
        const Scalar identity =
            graph::identity_of(reduction_named(output.reduction.token.text), value.type.scalar());
        std::ranges::fill(value.parts, b_.constant(*identity.to(ir::promoted(identity.type))));
    }
    return value;
}

void Translator::declare(const Declaration& declaration) {
    const Expr& initializer = declaration.initializer;
    if (declaration.is_inferred()) return declare_inferred(declaration);
    if (!declaration.is_const) is_straight_ = false;
    if (initializer.kind == Expr::Kind::list) {
        const Type type = type_of(declaration, static_cast<int>(initializer.operands.size()));
        define(declaration, initial_value(initializer, type));
    } else if (initializer) {
        const Rvalue value = translate(initializer);
        define(declaration, operators_->convert(value, type_of(declaration, value.type.length())));
    } else if (declaration.is_const) {
        source_.fail(declaration.name.span, "the constant '{}' needs a value",
                     declaration.name.text);
    } else {
        define(declaration, std::nullopt);
    }
}

/// As in C, what a list leaves out is zero.
Rvalue Translator::initial_value(const Expr& initializer, const Type& type) {
    if (initializer.kind != Expr::Kind::list)
        return operators_->convert(translate(initializer), type);
    const std::vector<Type::Field> fields =
        type.is_struct() ? type.fields() : std::vector<Type::Field>();
    const std::size_t room = type.is_struct() ? fields.size() : type.length();
    if (initializer.operands.size() > room) {
        source_.fail(initializer.operands[room].span, "{} has room for only {}", type.name(),
                     count_of(room, "value"));
    }
    std::vector<Rvalue> items;
    for (std::size_t i = 0; i < room; ++i) {
        const Type& own = type.is_struct() ? fields[i].type : type.element();
        items.push_back(i < initializer.operands.size()
                            ? initial_value(initializer.operands[i], own)
                            : zero(own, initializer.span));
    }
    return assembled(type, items, initializer.span);
}

const Translator::Place& Translator::define(const Declaration& declaration,
                                            const std::optional<Rvalue>& value) {
    Place place = value && declaration.is_const
                      ? hold(*value)
                      : allocate(value ? value->type : type_of(declaration));
    if (!value) clear(place);
    if (value && !declaration.is_const) write(place, *value);
    return name_place(declaration, std::move(place));
}

const Translator::Place& Translator::name_place(const Declaration& declaration, Place place) {
    const std::string_view name = declaration.name.text;
    if (declaration.is_const) place.read_only = "is const";
    const auto [entry, is_new] = frame().scopes.back().emplace(name, std::move(place));
    if (!is_new) source_.fail(declaration.name.span, "'{}' is already declared here", name);
    return entry->second;
}

Translator::Place Translator::allocate(const Type& type) {
    if (type.has_fields()) {
        std::vector<Place> fields;
        for (const Type::Field& field : type.fields()) fields.push_back(allocate(field.type));
        return gathered(type, std::move(fields));
    }
    const auto length = static_cast<std::uint32_t>(type.components());
    return {type, b_.add_local({ir::promoted(type.scalar()), length}), integer(0)};
}

/// A place that is never assigned. Constants go in a table, whose reads the builder folds.
Translator::Place Translator::hold(const Rvalue& value) {
    if (value.type.has_fields()) {
        std::vector<Place> fields;
        for (const Rvalue& field : fields_of(value)) fields.push_back(hold(field));
        Place place = gathered(value.type, std::move(fields));
        place.read_only = place.fields[0].read_only;
        return place;
    }
    ir::Local table{ir::promoted(value.type.scalar()),
                    static_cast<std::uint32_t>(value.parts.size())};
    for (const ir::Value part : value.parts) {
        if (const auto constant = b_.known(part)) table.table.push_back(constant->bits);
    }
    const bool is_constant = table.table.size() == table.length;
    Place place = is_constant ? Place{value.type, b_.add_local(std::move(table)), integer(0)}
                              : allocate(value.type);
    is_constant ? note_products(place, value) : void(write(place, value));
    place.read_only = "is not a variable";
    return place;
}

Rvalue Translator::zero(const Type& type, Span span) {
    Rvalue value{type, {}, span};
    for (const auto& [path, leaf] : type.leaves())
        value.parts.insert(value.parts.end(), leaf.components(),
                           b_.number(ir::promoted(leaf.scalar()), 0));
    return value;
}

void Translator::clear(const Place& place) {
    constexpr int longest_unrolled = 32;
    for (const Place& field : place.fields) clear(field);
    if (!place.fields.empty()) return;
    if (place.type.components() <= longest_unrolled) {
        write(place, zero(place.type, {}));
        return;
    }
    b_.loop({integer(0)}, {}, [&](const ir::Values& carried) {
        const ir::Term i = operators_->term(carried[0]);
        b_.exit_if((i == place.type.components()).value, {});
        Place flat = place;
        flat.type = Type::array(place.type.scalar(), place.type.components());
        write(element_of(flat, i), zero(place.type.scalar(), {}));
        return ir::Values{(i + 1).value};
    });
}

ir::Value Translator::address(const Place& place, int component) {
    const int offset = place.offsets.empty() ? component : place.offsets[component];
    const ir::Term start = operators_->term(place.start);
    return (place.array && offset > 0 ? start + offset * stride_of(place) : start + offset).value;
}

Rvalue Translator::read(const Place& place, Span span) {
    if (place.named) return read(*place.named, span);
    if (place.type.is_whole())
        source_.fail(span, "this is a whole array ({}); choose an element with []",
                     place.type.name());
    Rvalue value{place.type, {}, span};
    for (const Place& field : place.fields) {
        const Rvalue own = read(field, span);
        std::ranges::copy(own.parts, std::back_inserter(value.parts));
        std::ranges::copy(own.written, std::back_inserter(value.written));
    }
    for (int i = 0; place.fields.empty() && i < place.type.components(); ++i) {
        const ir::Value at = address(place, i);
        value.parts.push_back(place.array ? b_.access(ir::Op::read, *place.array,
                                                      ir::promoted(place.type.scalar()), {at})
                                          : b_.load(place.local, at));
        if (!place.array) value.written.push_back(written_in(place.local, at));
    }
    if (!place.type.is_complex()) return value;
    return NumpyOperators::complex_of(operators_->scalar(value.parts[0], span),
                                      operators_->scalar(value.parts[1], span), span);
}

Rvalue Translator::write(const Place& place, const Rvalue& value, const ir::Values& assigned) {
    if (place.inferred != nullptr) widen(place, value);
    Rvalue converted = operators_->convert(value, place.type);
    if (!place.fields.empty()) {
        auto flags = assigned.begin();
        for (std::size_t i = 0; const Rvalue& field : fields_of(converted)) {
            const auto own =
                std::exchange(flags, assigned.empty() ? flags : flags + std::ssize(field.parts));
            write(place.fields[i++], field, {own, flags});
        }
        return converted;
    }
    for (int i = 0; i < place.type.components(); ++i) {
        const ir::Value part = converted.parts[i];
        if (place.array) {
            b_.access(ir::Op::write, *place.array, b_.type_of(part), {address(place, i), part});
        } else {
            b_.store(place.local, address(place, i), part);
        }
        if (!place.assigned) continue;
        const ir::Value earlier = b_.load(*place.assigned, address(place, i));
        b_.store(
            *place.assigned, address(place, i),
            b_.apply(ir::Op::bit_or, {earlier, assigned.empty() ? b_.boolean(true) : assigned[i]}));
    }
    for (Written& written : converted.written) written = written.named();
    note_products(place, converted);
    return converted;
}

void Translator::watch_assignments(const Declaration& parameter) {
    if (parameter.direction == Direction::inout && !options_.is_library)
        watch_assignments(frame().scopes.back().at(parameter.name.text));
}

/// Only bools and short floats can differ from what their arrays hold.
void Translator::watch_assignments(Place& place) {
    for (Place& field : place.fields) watch_assignments(field);
    const DType type = place.type.scalar();
    if (!place.fields.empty() || is_integer(type) || type == DType::float64) return;
    const Place flags = allocate(place.type.of(DType::boolean));
    clear(flags);
    place.assigned = flags.local;
}

Translator::Passed Translator::final_value(const Place& place, Span span) {
    Passed passed{read(place, span)};
    for (int i = 0; place.assigned && i < place.type.components(); ++i)
        passed.assigned.push_back(b_.load(*place.assigned, address(place, i)));
    for (const Place& field : place.fields) {
        ir::Values own = final_value(field, span).assigned;
        own.resize(field.type.components(), b_.boolean(true));
        std::ranges::copy(own, std::back_inserter(passed.assigned));
    }
    return passed;
}

/// So that with p = x*x, p - y*y is known for a difference of products.
void Translator::note_products(const Place& place, const Rvalue& value) {
    for (int i = 0; !place.array && !value.written.empty() && i < place.type.components(); ++i) {
        const Written::As as = value.written_as(i).as;
        const auto at = b_.known(address(place, i));
        if (!at || as == Written::As::other) continue;
        Written::As& noted = frame().products[{place.local, at->bits}];
        noted = std::max(noted, as);
    }
}

/// What a caller has done is not seen, so a helper is the same wherever it is called.
Written Translator::written_in(std::uint32_t local, ir::Value at) const {
    const auto place = b_.known(at);
    for (const Frame* visible : {&frames_.back(), &frames_.front()}) {
        const auto noted =
            place ? visible->products.find({local, place->bits}) : visible->products.end();
        if (noted != visible->products.end()) return {noted->second};
    }
    return {};
}

const Translator::Place* Translator::find(std::string_view name) const {
    for (const Frame* visible : {&frames_.back(), &frames_.front()}) {
        for (const Scope& scope : visible->scopes | std::views::reverse) {
            if (const auto entry = scope.find(name); entry != scope.end()) return &entry->second;
        }
    }
    return nullptr;
}

}  // namespace fw::lang
