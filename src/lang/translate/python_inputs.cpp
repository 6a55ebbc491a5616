// A Python kernel's inputs, which are arrays and structs if it uses them so; and its tuples.
#include <utility>

#include "lang/translate/python.h"
#include "lang/translate/times.h"
#include "support/layout.h"
#include "support/text.h"

namespace fw::lang {

using ir::Term;

namespace {

/// If the leaf is the ticks of that input or field.
std::optional<TimeType> time_in(std::string_view leaf, const std::string& name) {
    return leaf.starts_with(name + ".") ? TimeType::named(leaf.substr(name.size() + 1))
                                        : std::nullopt;
}

/// How many subscripts the expression gives that name.
int rank_written(const Expr& expr, std::string_view name) {
    int rank = 0;
    const Expr* array = &expr;
    for (; array->kind == Kind::subscript; array = array->operands.data()) {
        const Expr& index = array->operands[1];
        rank += index.kind == Kind::list ? static_cast<int>(index.operands.size())
                                         : (index.kind == Kind::text ? 0 : 1);
    }
    if (array->kind != Kind::name || !array->token.is(name)) rank = 0;
    if (expr.token.is("builtins.len") && !expr.operands.empty() && expr.operands[0].token.is(name))
        rank = 1;
    for (const Expr& operand : expr.operands) rank = std::max(rank, rank_written(operand, name));
    return rank;
}

int rank_written(std::span<const Statement> body, std::string_view name) {
    int rank = 0;
    for (const Statement& statement : body)
        rank = std::max(
            {rank, rank_written(statement.value, name), rank_written(statement.body, name)});
    return rank;
}

}  // namespace

void Translator::Python::run_kernel(const ast::Function& kernel) {
    const auto receive = [&](const Token& name) {
        declare_input(name.text, inferred_.uses[name.text].rank, name.span);
        t_.sources_.clear();
        Rvalue value = input(name.text, {}, name.span);
        return Shaped{std::move(value), std::exchange(t_.sources_, {})};
    };
    std::vector<Shaped> args;
    for (const Declaration& parameter : kernel.parameters) args.push_back(receive(parameter.name));
    for (const Declaration& global : t_.module_.globals) {
        const auto [value, sources] = receive(global.name);
        globals_[global.name.text] = {t_.named(global.name, value, sources)};
    }
    const Rvalue result =
        inline_function(kernel, &kernel, kernel.result.name.span, std::move(args));
    // A constant may have switched off all the code that indexes it.
    for (const Declaration& parameter : kernel.parameters) {
        const std::string& name = parameter.name.text;
        int& rank = inferred_.uses[name].rank;
        if (rank > 0 || used_inputs_.contains(name)) continue;
        rank = std::min(rank_written(kernel.body, name), most_axes);
        if (rank > 0) throw Inference::Restart();
    }
    if (first_effect_ && !t_.cuts_.draft.cuts.empty()) {
        source_.fail(*first_effect_,
                     "a function with a reduction or a product cannot also have this; use "
                     "np.where, or two kernels");
    }

    const Expr* returned = activation().last_returned;
    const auto name_of_output = [&](std::size_t i) -> Token {
        const bool is_list = returned != nullptr && returned->kind == Kind::list &&
                             returned->operands.size() == result.items.size();
        const auto is_new_name = [&](const Expr& item) {
            return item.kind == Kind::name &&
                   std::ranges::count(returned->operands, item.token.text,
                                      [](const Expr& e) { return e.token.text; }) == 1;
        };
        const bool has_names = is_list && std::ranges::all_of(returned->operands, is_new_name);
        return has_names ? returned->operands[i].token : Token{fmt::format("y{}", i), result.span};
    };
    if (is(result, "tuple")) {
        for (std::size_t i = 0; i < result.items.size(); ++i)
            t_.deliver_inferred(name_of_output(i), result.items[i], t_.sources_);
    } else if (!is(result, "None")) {
        t_.deliver_inferred({"result", result.span}, result, t_.sources_);
    }
    for (const auto& [name, leaf] : leaves_) {
        if (leaf.place && !leaf.place->array)
            b_.output(leaf.parameter, 0, t_.read(*leaf.place, {}).parts[0]);
    }
    if (std::ranges::none_of(b_.function().parameters, &ir::Parameter::is_output)) {
        source_.fail(kernel.result.name.span,
                     "'{}' has no output: return a value, or assign to an array", kernel.name());
    }
}

void Translator::Python::declare_input(const std::string& name, int rank, Span span) {
    const Inference::Use& use = inferred_.uses[name];
    for (const std::string& field : use.fields)
        declare_input(fmt::format("{}.{}", name, field), rank, span);
    if (!use.fields.empty()) return;
    bool has_parts = false;
    for (const std::string& part : typing_.names) {
        const bool is_complex = part == name + ".real" || part == name + ".imag";
        if (!is_complex && !time_in(part, name)) continue;
        declare_leaf(part, use, rank, span);
        b_.parameter(leaves_.at(part).parameter).is_complex = is_complex;
        has_parts = true;
    }
    if (!has_parts) declare_leaf(name, use, rank, span);
}

void Translator::Python::declare_leaf(const std::string& name, const Inference::Use& use, int rank,
                                      Span span) {
    // A pass that has yet to find all the fields will start again.
    Given given{use.is_integer || !is_plain_ ? DType::int32
                                             : typing_.dtype.value_or(DType::float32)};
    if (const auto known = std::ranges::find(typing_.names, name); known != typing_.names.end())
        given = typing_.inputs[known - typing_.names.begin()];
    if (rank > 0 || use.is_written) given.kind = Given::Kind::array;
    const Rvalue model = numpy_.input({name, span}, given);
    leaves_[name] = {model, b_[model.parts[0]].ref,
                     t_.place_for_input(model, rank, use.is_written)};
}

Translator::Place Translator::Python::place_of(const std::string& leaf, Rvalues indices) {
    Place place = leaves_.at(leaf).place.value();
    for (const Rvalue& index : indices)
        place = t_.element_of(place, numpy_.term(numpy_.convert(index, DType::int32).parts[0]));
    return place;
}

Rvalue Translator::Python::input(const std::string& name, std::vector<Rvalue> indices, Span span) {
    Rvalue value;
    if (std::ssize(indices) < inferred_.uses[std::string(ir::owner_of(name))].rank) {
        value.type = kind_of("array");
    } else if (const auto leaf = leaves_.find(name); leaf != leaves_.end()) {
        value = leaf->second.model;
        if (leaf->second.place) value.parts = t_.read(place_of(name, indices), span).parts;
        t_.sources_.insert(leaf->second.parameter);
    } else if (leaves_.contains(name + ".real")) {
        const Rvalue real = input(name + ".real", indices, span);
        value = NumpyOperators::complex_of(real, input(name + ".imag", indices, span), span);
        value.label = name;
        return value;
    } else if (const std::string& first = leaves_.lower_bound(name + ".")->first;
               time_in(first, name)) {
        return time_of(time_in(first, name).value(), input(first, indices, span));
    } else {
        value.type = kind_of("struct");
    }
    value.span = span;
    value.label = name;
    value.items = std::move(indices);
    return value;
}

void Translator::Python::write(const Expr& target, const Rvalue& element, const Rvalue& value) {
    if (element.label.empty() || (!element.type.is_scalar() && !element.type.is_complex())) {
        source_.fail(target.span,
                     "only a name, or one number of an array or a struct that is passed in, can be "
                     "assigned");
    }
    leave_straight_code(target.span);
    if (!std::exchange(inferred_.uses[element.label].is_written, true)) throw Inference::Restart();
    const bool loses = value.type.is_complex()
                           ? !element.type.is_complex()
                           : is_float(value.scalar()) && !is_float(element.scalar());
    if (loses && !is_plain_) {
        source_.fail(target.span, "'{}' is {}, which cannot hold this {}; convert one of them",
                     element.label, element.type.name(), value.type.name());
    }
    for (std::size_t i = 0; i < (element.type.is_complex() ? 2 : 1); ++i) {
        const Rvalue& own = element.type.is_complex() ? element.items[i] : element;
        t_.write(place_of(own.label, own.items), numpy_.part_of(value, i));
    }
}

void Translator::Python::require_axes(const Rvalue& value, std::size_t count, Span span) {
    const bool is_input = !value.label.empty() && !is(value, "text") && !is(value, "tuple");
    if (!is_input || ir::owner_of(value.label) != value.label) {
        source_.fail(span, "this is {}, and only an input or a tuple has items",
                     value.type.is_struct() ? value.type.name() : "a number");
    }
    const std::size_t taken = (value.type.is_complex() ? value.items[0] : value).items.size();
    int& rank = inferred_.uses[value.label].rank;
    if (std::cmp_less_equal(taken + count, rank)) return;
    if (taken + count > most_axes) source_.fail(span, "an array can have up to {} axes", most_axes);
    rank = static_cast<int>(taken + count);
    throw Inference::Restart();
}

const Translator::Python::Leaf& Translator::Python::first_leaf(std::string_view name) const {
    const auto own = leaves_.find(name);
    return (own != leaves_.end() ? own : leaves_.lower_bound(fmt::format("{}.", name)))->second;
}

Rvalue Translator::Python::length_of(const Rvalue& array, std::size_t axis, Span span) {
    require_axes(array, axis + 1, span);
    Place place = first_leaf(array.label).place.value();
    place.axis = static_cast<int>(array.items.size() + axis);
    return {.type = DType::int64,
            .parts = {t_.length_of(place).value},
            .span = span,
            .strength = Rvalue::Strength::weak,
            .origin = Rvalue::Origin::computed,
            .range = Interval{typing_.has_empty_array ? 0 : 1, INT32_MAX}};
}

Translator::Table Translator::Python::table_of(const Expr& array) {
    const Rvalue sequence = t_.translate(array);
    const Rvalue length = is(sequence, "tuple")
                              ? whole_number(std::ssize(sequence.items), array.span)
                              : length_of(sequence, 0, array.span);
    return {numpy_.term(length.parts[0]), [=, this](Term index) {
                Rvalue place = length;
                place.parts = {index.value};
                place.range = Interval{0, INT32_MAX};
                return item(sequence, {place, {}}, array.span);
            }};
}

Translator::Shaped Translator::Python::shaped(const Expr& expr) {
    Shaped value = t_.with_sources(expr);
    t_.sources_.insert(value.second.begin(), value.second.end());
    return value;
}

void Translator::Python::want_integer(const Shaped& value) {
    if (!is_plain_ || !value.first.type.is_scalar() || !is_float(value.first.scalar())) return;
    for (const std::uint32_t source : value.second) {
        if (!std::exchange(inferred_.uses[b_.parameter(source).name].is_integer, true))
            throw Inference::Restart();
    }
}

void Translator::Python::require_integer(const Shaped& given, std::string_view what) {
    want_integer(given);
    const Rvalue& value = given.first;
    if (value.type.is_scalar() && !is_float(value.scalar())) return;
    source_.fail(value.span, "{} must be an integer, but this is {}{}", what,
                 value.type.is_scalar() ? std::string(name_of(value.scalar())) : value.type.name(),
                 value.type.is_scalar() ? "; use int(...), or // to divide" : "");
}

Rvalue Translator::Python::checked(const Shaped& given, const Rvalue& length, std::string_view of) {
    require_integer(given, "an index");
    const Span span = given.first.span;
    const Interval range = numpy_.range_of(given.first);
    const std::optional<Term> narrow = numpy_.saturated(given.first);
    const DType word = narrow ? DType::int32 : typing_.widest_integer;
    Term index = narrow ? *narrow : numpy_.term(numpy_.convert(given.first, word).parts[0]);
    const Term count = numpy_.term(numpy_.convert(length, word).parts[0]);
    if (!range.is_natural()) index = select(index < 0, index + count, index);
    // As unsigned, an index that is still negative is a huge one.
    const DType bits = word == DType::int32 ? DType::uint32 : DType::uint64;
    const ir::Value place =
        b_.guard(index.to(DType::int32).value, (index.to(bits) < count.to(bits)).value,
                 source_.annotate(span, fmt::format("index out of range for {}", of)));
    return {.type = DType::int64,
            .parts = {place},
            .span = span,
            .strength = Rvalue::Strength::weak,
            .range = Interval{0, INT32_MAX}};
}

Rvalue Translator::Python::element(const Rvalue& array, const Shaped& index, Span span) {
    // The axes of a field, as in p.position[0], are further fields.
    if (array.label.find('.') != std::string::npos && !is(array, "tuple")) {
        const std::int64_t place = numpy_.constant_integer(index.first, "an index into a field");
        return field(array, {std::to_string(place), index.first.span}, span);
    }
    const Rvalue length = length_of(array, 0, span);
    std::vector<Rvalue> indices = array.items;
    indices.push_back(checked(index, length, fmt::format("'{}'", array.label)));
    return input(array.label, std::move(indices), span);
}

Rvalue Translator::Python::field(const Rvalue& record, const Token& name, Span span) {
    if (record.label.empty() || is(record, "text") || is(record, "tuple") || is(record, "array")) {
        source_.fail(name.span, "this is {}, which has no field '{}'{}",
                     record.type.is_struct() ? record.type.name() : "a number", name.text,
                     is(record, "array") ? "; choose an element first" : "");
    }
    std::vector<std::string>& fields = inferred_.uses[record.label].fields;
    if (std::ranges::count(fields, name.text) > 0)
        return input(fmt::format("{}.{}", record.label, name.text), record.items, span);
    fields.push_back(name.text);
    throw Inference::Restart();
}

Rvalue Translator::Python::member(const Expr& expr) {
    const Token& name = expr.token;
    const Rvalue owner = t_.translate(expr.operands[0]);
    if (is_one_of(name.text, "real imag")) return apply_named(name.text, {&owner, 1}, expr.span);
    if (!is_one_of(name.text, "shape size ndim")) return field(owner, name, expr.span);
    require_axes(owner, 1, expr.span);
    Rvalue shape = tuple_of({}, expr.span);
    shape.label = owner.label;
    for (std::size_t axis = 0;
         std::cmp_less(owner.items.size() + axis, inferred_.uses[owner.label].rank); ++axis)
        shape.items.push_back(length_of(owner, axis, expr.span));
    if (name.is("ndim")) return whole_number(std::ssize(shape.items), expr.span);
    if (name.is("shape")) return shape;
    Rvalue size = shape.items[0];
    for (const Rvalue& length : std::span(shape.items).subspan(1))
        size = numpy_.binary({"*", name.span}, size, length, expr.span);
    return size;
}

Rvalue Translator::Python::subscript(const Expr& expr) {
    Rvalue value = t_.translate(expr.operands[0]);
    const Expr& all = expr.operands[1];
    for (const Expr& part : all.kind == Kind::list ? std::span(all.operands) : std::span(&all, 1)) {
        if (part.kind == Kind::slice) {
            value = slice(value, part);
            continue;
        }
        const Shaped index = shaped(part);
        value = is(index.first, "text") ? field(value, {index.first.label, part.span}, expr.span)
                                        : item(value, index, expr.span);
    }
    return value;
}

Rvalue Translator::Python::slice(const Rvalue& tuple, const Expr& bounds) {
    if (!is(tuple, "tuple") || bounds.operands[2]) {
        source_.fail(bounds.span,
                     "only a tuple can be sliced here, and with no step; loop over range(...), or "
                     "slice the array before the call");
    }
    const auto count = std::ssize(tuple.items);
    const auto place = [&](const Expr& bound, std::int64_t usual) {
        const std::int64_t given =
            bound ? numpy_.constant_integer(t_.translate(bound), "a slice's bound") : usual;
        return std::clamp<std::int64_t>(given < 0 ? given + count : given, 0, count);
    };
    const std::int64_t first = place(bounds.operands[0], 0);
    const std::int64_t end = std::max(first, place(bounds.operands[1], count));
    return tuple_of({tuple.items.begin() + first, tuple.items.begin() + end}, bounds.span);
}

Rvalue Translator::Python::item(const Rvalue& sequence, const Shaped& index, Span span) {
    if (!is(sequence, "tuple")) return element(sequence, index, span);
    require_integer(index, "an index");
    const auto count = std::ssize(sequence.items);
    if (const Interval range = numpy_.range_of(index.first);
        range.is_point() && b_.known(index.first.parts[0])) {
        if (range.low >= -count && range.low < count)
            return sequence
                .items[static_cast<std::size_t>(range.low < 0 ? range.low + count : range.low)];
        if (!sequence.label.empty() && range.low >= 0 && range.low < most_axes) {
            inferred_.uses[sequence.label].rank += static_cast<int>(range.low + 1 - count);
            throw Inference::Restart();
        }
        source_.fail(index.first.span, "index out of range for a tuple of {}", count);
    }
    if (count == 0) return whole_number(0, span);
    std::optional<Rvalue> model = sequence.items[0];
    for (const Rvalue& own : sequence.items) model = model ? joined(*model, own, false) : model;
    if (!model)
        source_.fail(span,
                     "this tuple has items of several kinds, so its index must be a constant");
    // Each of the model's numbers has an array of its own.
    std::vector<Rvalue> columns;
    for (const Rvalue& own : sequence.items) {
        std::size_t next = 0;
        for_each_pair(*model, own, [&](const Rvalue& wanted, const Rvalue& number) {
            const DType word = numpy_.word_for(wanted);
            if (next == columns.size())
                columns.push_back({Type::array(word, static_cast<int>(count))});
            columns[next++].parts.push_back(numpy_.convert(number, word).parts[0]);
        });
    }
    const Term place = numpy_.term(checked(index, whole_number(count, span), "a tuple").parts[0]);
    auto column = columns.begin();
    const auto fill = [&](const auto& self, Rvalue& part) -> void {
        for (Rvalue& inner : part.items) self(self, inner);
        if (part.type.is_scalar())
            part.parts = t_.read(t_.element_of(t_.hold(*column++), place), span).parts;
    };
    fill(fill, *model);
    model->span = span;
    return *model;
}

}  // namespace fw::lang
