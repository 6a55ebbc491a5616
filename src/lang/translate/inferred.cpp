// Kernels and variables that declare no types, as in formulas and lambdas.
#include <array>
#include <utility>

#include "lang/syntax/definitions.h"
#include "lang/translate/times.h"
#include "lang/translate/translator.h"

namespace fw::lang {

void Translator::run_generic(const ast::Function& kernel) {
    for (const Declaration& global : module_.globals) declare(global);
    frames_.push_back({.function = &kernel, .scopes = std::deque<Scope>(1)});
    if (numpy_ != nullptr) find_variables_of(kernel);
    std::vector<std::pair<std::uint32_t, Place>> written;
    for (std::size_t next = 0; const Declaration& parameter : kernel.parameters) {
        Rvalue value = receive_inferred(parameter.name, next);
        if (const auto place = place_for_input(value, static_cast<int>(parameter.lengths.size()),
                                               parameter.direction == Direction::inout)) {
            name_place(parameter, *place);
            if (!place->array) written.emplace_back(b_[value.parts[0]].ref, *place);
            continue;
        }
        ShapeSources sources;
        for_each_number(value, [&](const Rvalue& part) { sources.insert(b_[part.parts[0]].ref); });
        name_value(parameter.name, std::move(value), std::move(sources));
    }
    run_all(kernel.body);

    std::vector<std::pair<Rvalue, ShapeSources>> values;
    for (const Expr& output : kernel.outputs) values.push_back(with_sources(output.operands[0]));
    for (std::size_t i = 0; i < values.size(); ++i)
        deliver_inferred(kernel.outputs[i].token, values[i].first, values[i].second);
    for (const auto& [parameter, place] : written)
        b_.output(parameter, 0, read(place, {}).parts[0]);
    if (!cuts_.draft.cuts.empty() &&
        std::ranges::count(kernel.parameters, Direction::inout, &Declaration::direction) > 0)
        source_.fail({},
                     "a kernel with a reduction cannot also write to an input; use two kernels");
}

std::optional<Translator::Place> Translator::place_for_input(const Rvalue& input, int rank,
                                                             bool is_written) {
    if (rank == 0 && !is_written) return std::nullopt;
    if (!input.type.is_scalar())
        source_.fail(input.span,
                     "a lambda cannot index complex numbers or assign to them; pass their real and "
                     "imag fields");
    const std::uint32_t number = b_[input.parts[0]].ref;
    ir::Parameter& parameter = b_.parameter(number);
    if (is_written) parameter.role = ir::Role::inout;
    Type type = parameter.type;
    if (rank == 0) {
        Place place = allocate(type);
        b_.store(place.local, place.start, input.parts[0]);
        return place;
    }
    parameter.is_indexed = true;
    parameter.whole_axes = rank;
    for (int axis = 0; axis < rank; ++axis) type = Type::array(type, 0);
    return Place{.type = type, .start = b_.number(DType::int64, 0), .array = number};
}

Rvalue Translator::receive_inferred(const Token& name, std::size_t& next) {
    const Typing& typing = options_.typing;
    if (typing.names.at(next) == name.text) return operators_->input(name, typing.inputs[next++]);
    if (const auto time = TimeType::named(typing.names[next].substr(name.text.size() + 1))) {
        if (numpy_ == nullptr)
            source_.fail(name.span, "'{}' is a time, which a lambda cannot take", name.text);
        ++next;
        return time_of(
            *time, operators_->input({typing.names[next - 1], name.span}, typing.inputs[next - 1]));
    }
    const auto part = [&] {
        Rvalue value = operators_->input({typing.names.at(next), name.span}, typing.inputs[next]);
        b_.parameter(b_[value.parts[0]].ref).is_complex = true;
        ++next;
        return value;
    };
    const Rvalue real = part();
    return NumpyOperators::complex_of(real, part(), name.span);
}

void Translator::deliver_inferred(const Token& name, const Rvalue& value,
                                  const ShapeSources& sources) {
    if (const auto time = time_type_of(value))
        return deliver_inferred({fmt::format("{}.{}", name.text, time->name()), name.span},
                                time_of(*time, value.items[0]).items[0], sources);
    const bool is_complex = value.type.is_complex();
    if (!value.type.is_scalar() && !is_complex)
        source_.fail(name.span, "an output must be a number, but this is {}", value.type.name());
    for (std::size_t i = 0; i < (is_complex ? 2 : 1); ++i) {
        ir::Parameter output{.name = name.text, .role = ir::Role::out, .is_complex = is_complex};
        if (is_complex) output.name += i == 0 ? ".real" : ".imag";
        const ir::Value stored = operators_->output(is_complex ? value.items[i] : value, output);
        const std::uint32_t number = b_.add_parameter(output);
        b_.output(number, 0, stored);
        if (!cuts_.draft.cuts.empty())
            cuts_.draft.shaped_by[number] = {sources.begin(), sources.end()};
    }
}

std::pair<Rvalue, ShapeSources> Translator::with_sources(const Expr& expr) {
    ShapeSources outer = std::exchange(sources_, {});
    Rvalue value = translate(expr);
    return {std::move(value), std::exchange(sources_, std::move(outer))};
}

void Translator::declare_inferred(const Declaration& declaration) {
    auto [value, sources] = with_sources(declaration.initializer);
    operators_->require_value(value);
    if (declaration.is_const)
        return name_value(declaration.name, std::move(value), std::move(sources));

    is_straight_ = false;
    const DType type =
        inferred_.types.try_emplace(&declaration, operators_->variable_type(value)).first->second;
    Place place = allocate(
        is_complex(type) ? Type::complex(type == DType::complex64 ? DType::float32 : DType::float64)
                         : value.type.of(type));
    place.inferred = &declaration;
    write(place, value);
    name_place(declaration, std::move(place));
}

std::shared_ptr<const Translator::Named> Translator::named(const Token& name, Rvalue value,
                                                           ShapeSources sources) {
    // Or else each link of a long chain would list all the totals before it.
    constexpr std::size_t most_sources = 16;
    if (sources.size() > most_sources && !cuts_.draft.cuts.empty() && is_straight_ &&
        frames_.size() == 2 && value.type.is_scalar() && !cuts_.are_numbers(sources))
        sources = {cuts_.add_output(value.parts[0], sources, name.text)};
    std::vector<std::uint32_t> locals;
    for_each_number(value, [&](Rvalue& number) {
        for (Written& written : number.written) written = written.named();
        for (const ir::Values* parts : {&number.parts, &number.twin}) {
            for (const ir::Value part : *parts) {
                locals.push_back(b_.add_local({b_.type_of(part)}));
                b_.store(locals.back(), integer(0), part);
            }
        }
    });
    return std::make_shared<const Named>(
        Named{std::move(value), std::move(locals), std::move(sources)});
}

void Translator::name_value(const Token& name, Rvalue value, ShapeSources sources) {
    if (variables_.contains(name.text)) value = as_variable(value);
    Place place{.type = value.type, .read_only = "is const"};
    place.named = named(name, std::move(value), std::move(sources));
    frame().scopes.back().insert_or_assign(name.text, std::move(place));
}

Rvalue Translator::read(const Named& named, Span span) {
    sources_.insert(named.sources.begin(), named.sources.end());
    Rvalue value = named.value;
    value.span = span;
    auto local = named.locals.begin();
    for_each_number(value, [&](Rvalue& number) {
        for (ir::Values* parts : {&number.parts, &number.twin}) {
            for (ir::Value& part : *parts) {
                if (!b_.in_scope(part)) part = b_.load(*local, integer(0));
                ++local;
            }
        }
    });
    return value;
}

void Translator::widen(const Place& variable, const Rvalue& value) {
    if (variable.type.is_complex()) return;
    const Rvalue either = value.type.is_complex()
                              ? value
                              : operators_->choose(
                                    operators_->scalar(b_.boolean(true), {}),
                                    [&] { return zero(variable.type, value.span); },
                                    [&] { return value; }, value.span);
    DType& type = inferred_.types.at(variable.inferred);
    const DType wanted = operators_->variable_type(either);
    if (wanted <= type) return;
    type = wanted;
    // It could not even be assigned.
    if (is_complex(type)) throw Inference::Restart();
    inferred_.have_widened = true;
}

std::optional<Rvalue> Translator::call_python_special(const Expr& call) {
    const std::string_view name = unqualified(call.token.text);
    const std::vector<Expr>& args = call.operands;
    // Python's max(x, 0) is the larger of the two, and NumPy's is along axis 0.
    const bool compares = is_one_of(call.token.text, "min max") && args.size() > 1 &&
                          args.back().kind != Kind::keyword && args.back().kind != Kind::list;
    if (is_one_of(name, formula_reductions) && !compares) return reduce(call);
    if (call.token.is("grad")) return derivative(call);
    if (is_one_of(call.token.text, "np.pullback np.plain_pullback") &&
        module_.rules == Rules::numpy)
        return pullback(call);
    if (is_defined(call.token.text)) return call_defined(call);
    if (call.token.text.starts_with(private_mark)) return call_primitive(call);
    if (name == "transpose" || name == "matmul") {
        require_arity(source_, call, name == "matmul" ? 2 : 1);
        if (name == "transpose") return transposed(args[0], call.span);
        return on_whole_arrays(call.span,
                               [&] { return product(translate(args[0]), args[1], call.span); });
    }
    if (is_one_of(name, "datetime64 timedelta64"))
        return Times(*numpy_, source_, b_, call.span).construct(call, [&](const Expr& count) {
            return translate(count);
        });
    if (name == "where") {
        require_arity(source_, call, 3);
        return conditional(call);
    }
    const auto is_none = [](const Expr& bound) { return bound.token.is("None"); };
    if (name != "clip" || args.size() != 3 || is_none(args[1]) == is_none(args[2]))
        return std::nullopt;
    const bool has_low = is_none(args[2]);
    const Expr one_sided{Kind::call, {has_low ? "maximum" : "minimum", call.token.span}, call.span};
    return operators_->call(one_sided,
                            std::array{translate(args[0]), translate(args[has_low ? 1 : 2])});
}

}  // namespace fw::lang
