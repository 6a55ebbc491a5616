// The functions that only syntax/definitions.cpp calls, and so trusts to give the right arguments.
#include "ir/storage.h"
#include "lang/syntax/definitions.h"
#include "lang/translate/times.h"
#include "lang/translate/translator.h"
#include "support/layout.h"

namespace fw::lang {

class Translator::Primitive {
public:
    Primitive(Translator& translator, const Expr& call)
        : t_(translator),
          b_(translator.b_),
          args_(call.operands),
          span_(call.span),
          name_(call.token.text.substr(2)) {}

    Rvalue call() {
        if (name_ == "if")
            return t_.translate(
                args_[b_.known(t_.operators_->condition(array(0).first))->bits != 0 ? 1 : 2]);
        if (name_.starts_with("is_") || name_ == "needs_order") return truth(ask());
        using Method = Rvalue (Primitive::*)();
        static const std::map<std::string_view, Method> methods{
            {"require", &Primitive::require},  {"whole", &Primitive::whole},
            {"like", &Primitive::like},        {"length", &Primitive::position},
            {"place", &Primitive::position},   {"zeros", &Primitive::zeros},
            {"vector", &Primitive::view},      {"flat", &Primitive::view},
            {"beside", &Primitive::beside},    {"sort", &Primitive::sort},
            {"argsort", &Primitive::sort},     {"sort_first", &Primitive::sort},
            {"search", &Primitive::search},    {"bins", &Primitive::bins},
            {"scatter", &Primitive::scatter},  {"take", &Primitive::take},
            {"segments", &Primitive::segments}};
        return t_.on_whole_arrays(span_, [&] { return (this->*methods.at(name_))(); });
    }

private:
    using Term = ir::Term;
    using View = graph::View;
    using Strength = Rvalue::Strength;

    Shaped array(std::size_t i) { return t_.with_sources(args_[i]); }
    Term term(ir::Value value) const { return {&b_, value}; }
    std::string text() const { return std::string(t_.source_.excerpt(span_)); }
    std::string quoted(std::size_t i) const {
        return args_[i].token.text.substr(1, args_[i].token.text.size() - 2);
    }
    const Typing& typing() const { return t_.options_.typing; }
    DType counting_type() const { return typing().is_large ? DType::int64 : DType::int32; }

    Rvalue truth(bool value) const {
        return {.type = DType::boolean,
                .parts = {b_.boolean(value)},
                .span = span_,
                .strength = Strength::uniform};
    }

    Rvalue integer(ir::Value value, Strength strength) const {
        return {.type = DType::int64,
                .parts = {value},
                .span = span_,
                .strength = strength,
                .origin = Rvalue::Origin::computed,
                .range = Interval{0, highest_of(counting_type())}};
    }

    /// A parameter that has its shape.
    std::uint32_t shape_of(const Shaped& own) {
        return t_.pass_out({own.first.parts.empty() ? own.first.items[0] : own.first, own.second});
    }

    /// From the arguments `axis` and then any `keepdims`.
    ReductionOptions options_from(std::size_t axis) {
        std::vector arguments{args_[axis]};
        if (axis + 1 < args_.size())
            arguments.push_back({Kind::keyword, {"keepdims"}, span_, {args_[axis + 1]}});
        ReductionOptions options = t_.options_of({text()}, arguments);
        if (name_ != "sort_first" && args_[axis].kind == Kind::list)
            t_.source_.fail(args_[axis].span, "this takes only one axis");
        return options;
    }

    bool ask() {
        if (name_ == "is_given") return !args_[0].token.is("None");
        const auto [value, sources] = array(0);
        if (name_ == "is_number") return t_.cuts_.are_numbers(sources);
        if (name_ == "is_weak") return value.is_weak();
        const bool is_real = value.type.is_complex() || is_float(value.scalar());
        return is_real && (name_ == "is_float" || t_.options_.precision == Precision::reproducible);
    }

    /// (value, condition, message)
    Rvalue require() {
        Rvalue value = t_.translate(args_[0]);
        const ir::Value holds = t_.operators_->condition(t_.translate(args_[1]));
        if (holds == b_.boolean(false)) t_.source_.fail(span_, "{}", quoted(2));
        const Fault fault(t_.source_.annotate(span_, quoted(2)));
        for_each_number(value, [&](Rvalue& number) {
            number.parts[0] = b_.guard(number.parts[0], holds, fault);
            number.twin.clear();
        });
        return value;
    }

    /// An integer, made weak so that its arithmetic is exact.
    Rvalue whole() {
        Rvalue value = t_.translate(args_[0]);
        if (!value.type.is_scalar() || is_float(value.scalar()))
            t_.source_.fail(span_,
                            "this needs integers, and was given {}; cast them, as in int64(...)",
                            value.type.name());
        value.range = t_.numpy_->range_of(value);
        if (value.scalar() == DType::boolean)
            value.parts[0] = b_.convert(value.parts[0], DType::int32);
        value.type = DType::int64;
        value.strength = std::min(value.strength, Strength::weak);
        return value;
    }

    /// (value, model): in the model's type, if that has one of its own.
    Rvalue like() {
        Rvalue value = t_.translate(args_[0]);
        const Rvalue model = array(1).first;
        return model.is_weak() ? value : t_.operators_->convert(value, model.type);
    }

    /// (array, axis): the axis's length, or each element's place on it.
    Rvalue position() {
        const bool is_length = name_ == "length";
        // Its axis is none of the launch's, so that no check is dropped for being within that.
        const ir::Parameter result{.name = text(),
                                   .type = is_length ? DType::int64 : counting_type(),
                                   .axis = most_axes + (is_length ? 1 : 0),
                                   .is_number = is_length};
        const std::uint32_t own =
            t_.cuts_.add(graph::Position{options_from(1).axes}, {shape_of(array(0))}, result);
        t_.sources_.insert(own);
        return integer(b_.input(own, 0, result.type),
                       is_length ? Strength::uniform : Strength::weak);
    }

    /// That many, even if the data decides it.
    Rvalue zeros() {
        const Shaped count = array(0);
        const std::uint32_t length =
            t_.cuts_.are_numbers(count.second)
                ? t_.pass_number(count)
                : t_.cuts_.add(graph::Measure(), {t_.pass_out(count)},
                               {.name = text(), .type = b_.type_of(count.first.parts[0])});
        const Rvalue zero = integer(b_.number(DType::int32, 0), Strength::weak);
        return t_.viewed(zero, {View::Kind::repeat}, {t_.pass_out({zero, {}}), length}, span_);
    }

    /// vector(array), or flat(array, another that it broadcasts with).
    Rvalue view() {
        Shaped own = array(0);
        if (name_ == "flat") own.second.merge(array(1).second);
        return t_.on_parts(own, [&](const Shaped& part) {
            if (name_ == "vector")
                return t_.viewed(part.first, {View::Kind::vector}, {t_.pass_out(part)}, span_);
            return t_.viewed(part.first, {View::Kind::flat},
                             {t_.cuts_.add_output(part.first.parts[0], part.second, text())},
                             span_);
        });
    }

    /// (value, array): the value, lined up as it would be if it were an index into the array.
    Rvalue beside() {
        const Shaped value = array(0);
        if (value.first.strength == Strength::uniform) return t_.translate(args_[0]);
        const std::uint32_t own = t_.pass_out(value);
        const std::uint32_t table = t_.add_table(array(1), along(0), {0, own}, span_);
        return t_.viewed(value.first, {View::Kind::index}, {own, table}, span_);
    }

    /// (array, axis, keepdims)
    Rvalue sort() {
        const ReductionOptions options = options_from(1);
        auto [keys, sources] = array(0);
        if (keys.type.is_complex())
            t_.source_.fail(span_, "complex numbers have no order; sort their abs()");
        const auto is_number = [&](std::uint32_t i) { return b_.parameter(i).is_number; };
        if (std::ranges::all_of(sources, is_number))
            t_.source_.fail(span_, "this sorts one number, and needs an array");
        const std::optional<TimeType> time = time_type_of(keys);
        if (time) keys = Rvalue(keys.items[0]);
        // NaT is the least integer, and so wraps round to the end.
        if (time) keys.parts[0] = (term(keys.parts[0]) - 1).value;
        const graph::Sort how{options.axes, name_ == "argsort", name_ == "sort_first",
                              options.keeps_axes};
        const DType type =
            how.gives_places ? typing().widest_integer : b_.type_of(keys.parts.at(0));
        const std::uint32_t sorted =
            t_.cuts_.add_once(how, {t_.pass_out({keys, sources})}, {.name = text(), .type = type});
        t_.sources_.insert(sorted);
        const Term each = term(b_.input(sorted, 0, type));
        if (how.gives_places) return integer(each.value, Strength::strong);
        const Rvalue value{.type = keys.type,
                           .parts = {time ? (each + 1).value : each.value},
                           .span = span_,
                           .strength = std::max(keys.strength, Strength::weak),
                           .origin = keys.origin,
                           .range = keys.range};
        return time ? time_of(*time, value) : value;
    }

    /// (sorted array, values, side, and perhaps a guess at the result)
    Rvalue search() {
        if (args_[2].kind != Kind::text || !is_one_of(quoted(2), "left right"))
            t_.source_.fail(args_[2].span, "a side is 'left' or 'right'");
        const Table table = t_.table_of(args_[0], "searchsorted");
        const Rvalue x = t_.translate(args_[1]);
        const auto holds = [&](const char* symbol, const Rvalue& a, const Rvalue& b) {
            return term(
                t_.operators_->condition(t_.operators_->binary({symbol, span_}, a, b, span_)));
        };
        const auto is_before = [&](const Rvalue& a, const Rvalue& b) {
            return holds("<", a, b) | (holds("!=", b, b) & holds("==", a, a));
        };
        const auto is_past = [&](Term place) {
            const Rvalue entry = table.at(place);
            return quoted(2) == "left" ? is_before(entry, x) : ~is_before(x, entry);
        };
        const Term zero = table.length.number(0);
        ir::Values range{zero.value, table.length.value};
        if (args_.size() > 3) {
            const Term last = term(b_.guard((table.length - 1).value, (table.length > 1).value,
                                            t_.source_.annotate(span_, "a bin needs two edges")));
            const Term guess =
                apply(ir::Op::min,
                      apply(ir::Op::max, term(t_.translate(args_[3]).parts[0]).to(DType::int32),
                            zero.number(1)),
                      last);
            const Term is_above = is_past(guess);
            const Term is_below = ~is_past(guess - 1);
            range = {select(is_below, zero, guess + is_above.to(DType::int32)).value,
                     select(is_below, guess - 1, select(is_above, last - guess, zero)).value};
        }
        // With no guess, every element takes as many steps, so the lanes of a vector stay together.
        const ir::Values found =
            b_.loop(range, std::array{DType::int32}, [&](const ir::Values& state) {
                const Term first = term(state[0]);
                const Term count = term(state[1]);
                b_.exit_if((count <= 0).value, {first.value});
                const Term half = count - (count >> 1);
                return ir::Values{select(is_past(first + half - 1), first + half, first).value,
                                  (count >> 1).value};
            });
        return integer(found[0], Strength::strong);
    }

    /// One more than the largest key, or 0 if there are none.
    Rvalue bins() {
        const Rvalue keys = t_.translate(args_[0]);
        const Term each = term(keys.parts[0]);
        NumpyOperators::Reducing reducing(b_, t_.cuts_, text(), {.may_be_empty = true},
                                          t_.sources_);
        const Term least = reducing.total(graph::Combiner::Kind::min, each);
        const Term most = reducing.total(graph::Combiner::Kind::max, each);
        reducing.finish();
        const Term is_empty = most < least;
        const Fault fault(t_.source_.annotate(
            span_, fmt::format("each key must be from 0 to {}", INT32_MAX - 1)));
        const Term count = select(is_empty, most.number(0), most + 1).to(DType::int32);
        return integer(
            b_.guard(count.value, (is_empty | ((least >= 0) & (most < INT32_MAX))).value, fault),
            Strength::weak);
    }

    /// (like, keys, terms)
    Rvalue scatter() {
        const std::uint32_t like = shape_of(array(0));
        const std::uint32_t keys = t_.pass_out(array(1));
        return t_.on_parts(array(2), [&](const Shaped& part) {
            t_.sources_ = part.second;
            NumpyOperators::Reducing reducing(b_, t_.cuts_, text(), {}, t_.sources_);
            reducing.scatter_by(keys, like);
            Rvalue terms = part.first;
            terms.strength = terms.scalar() == DType::boolean ? Strength::strong : terms.strength;
            return t_.numpy_->reduce({"sum", span_}, terms, 0, reducing);
        });
    }

    /// A table that is indexed on that axis.
    static View along(int axis) {
        using Item = graph::Subscript;
        View view{View::Kind::table,
                  std::vector(axis < 0 ? -(axis + 1) : axis, Item{Item::Kind::slice})};
        view.subscripts.insert(axis < 0 ? view.subscripts.begin() : view.subscripts.end(),
                               {Item::Kind::index});
        if (axis < 0) view.subscripts.insert(view.subscripts.begin(), {Item::Kind::ellipsis});
        return view;
    }

    View along_argument(std::size_t i) {
        const graph::AxisList axes = options_from(i).axes;
        if (!axes || std::abs(std::int64_t{axes->at(0)}) > most_axes)
            t_.source_.fail(args_[i].span, "this must be an axis of the array");
        return along(axes->at(0));
    }

    /// (array, indices, axis)
    Rvalue take() {
        const Shaped own = array(0);
        const Shaped indices = array(1);
        return t_.gather(own.first,
                         t_.add_table(own, along_argument(2), {0, t_.pass_out(indices)}, span_),
                         {&indices, 1});
    }

    /// (floats, starts, ends, axis): the sum of each segment.
    Rvalue segments() {
        const View view = along_argument(3);
        const std::array ends{array(1), array(2)};
        return t_.on_parts(array(0), [&](const Shaped& part) {
            const std::uint32_t table = t_.add_table(part, view, {0, t_.pass_out(ends[0])}, span_);
            const Term length = t_.fact_of_table(table, ir::Role::size, 0);
            const auto bound = [&](const Shaped& end) {
                const Term place =
                    term(t_.viewed(end.first, {View::Kind::index}, {t_.pass_out(end), table}, span_)
                             .parts[0])
                        .to(DType::int32);
                return apply(ir::Op::max, apply(ir::Op::min, place, length), length.number(0));
            };
            const Term first = bound(ends[0]);
            const Term end = bound(ends[1]);
            const Term offset = t_.fact_of_table(table, ir::Role::offset, std::nullopt);
            const Term stride = t_.fact_of_table(table, ir::Role::stride, 0);
            const DType type = b_.type_of(part.first.parts[0]);
            const ir::FlagScope flags(b_, {});
            const ir::Values both = b_.loop(
                {first.value, b_.number(type, -0.0), b_.number(type, 0)}, std::array{type, type},
                [&](const ir::Values& state) {
                    const Term place = term(state[0]);
                    b_.exit_if((place >= end).value, {state[1], state[2]});
                    const auto [sum, error] = two_sum(
                        term(state[1]), term(t_.read_table(part.first, table,
                                                           offset + place.to(DType::int64) * stride)
                                                 .parts[0]));
                    return ir::Values{(place + 1).value, sum.value, (term(state[2]) + error).value};
                });
            const Term sum = corrected(term(both[0]), term(both[1]));
            return Rvalue{.type = part.first.type,
                          .parts = {ir::narrow(b_, sum.value, part.first.scalar())},
                          .span = span_,
                          .origin = Rvalue::Origin::computed};
        });
    }

    Translator& t_;
    ir::Builder& b_;
    const std::vector<Expr>& args_;
    const Span span_;
    const std::string name_;
};

Rvalue Translator::call_primitive(const Expr& call) {
    return Primitive(*this, call).call();
}

}  // namespace fw::lang
