#include "export/symbolic_shapes.h"

#include <algorithm>
#include <ranges>

#include "export/sample.h"
#include "ir/storage.h"
#include "lower/walker.h"
#include "support/fail.h"

namespace fw::emit {
namespace {

using graph::Id;
using graph::Subscript;
using graph::View;
using ir::Op;
using ir::Term;

constexpr const char* too_large = "an array or a launch has more than 2,147,483,647 numbers";

std::optional<std::int64_t> known(Term term) {
    const std::optional<Scalar> constant = term.builder->known(term.value);
    return constant ? std::optional(constant->as_signed()) : std::nullopt;
}

}  // namespace

bool are_same(const Lengths& a, const Lengths& b) {
    return std::ranges::equal(a, b, {}, &Term::value, &Term::value);
}

SymbolicShapes::SymbolicShapes(const Signature& signature, ir::Builder& host)
    : signature_(signature), host_(host) {
    const std::vector<Argument>& arguments = signature.arguments();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (arguments[i].kind != Argument::Kind::length) continue;
        const Term given{&host, host.input(i, 0, DType::uint64)};
        host.check((given <= INT32_MAX).value, Fault(too_large));
        names_[length_of(i).value] = arguments[i].name;
    }
    for (Id id = 0; id < graph_.size(); ++id) (*this)[id];
}

Term SymbolicShapes::constant(std::int64_t value) const {
    return {&host_, host_.constant(Scalar::of(value))};
}

const Argument& SymbolicShapes::argument_for(Id id) const {
    return *std::ranges::find_if(signature_.arguments(), [&](const Argument& argument) {
        return argument.kind != Argument::Kind::length && argument.parameter == id;
    });
}

bool SymbolicShapes::is_uniform(Id id) const {
    return id < graph_.parameters.size() ? argument_for(id).kind == Argument::Kind::uniform
                                         : graph_[id].is_on_host(graph::Map::Host::once);
}

Term SymbolicShapes::length_of(const Dimension& dimension) {
    if (const auto* fixed = std::get_if<std::int64_t>(&dimension)) return constant(*fixed);
    return Term{&host_, host_.input(std::get<std::size_t>(dimension), 0, DType::uint64)}.to(
        DType::int64);
}

Lengths SymbolicShapes::lengths_of(const std::vector<Dimension>& shape) {
    Lengths lengths;
    for (const Dimension& dimension : shape) lengths.push_back(length_of(dimension));
    return lengths;
}

ir::Value SymbolicShapes::number(graph::Ref ref, std::uint64_t component) {
    const graph::Node& node = graph_[ref.node];
    const DType type = graph_[ref].type;
    if (node.as<graph::Argument>() != nullptr) {
        const auto i = &argument_for(ref.node) - signature_.arguments().data();
        return ir::narrow(host_, host_.input(i, component, ir::promoted(type)), type);
    }
    if (node.as<graph::Position>() != nullptr)
        return host_.convert(count(counter(ref.node).shape).value, type);
    if (!numbers_.contains(ref)) {
        const auto input = [&](lower::Component own) {
            return number(node.operands[own.first], own.second);
        };
        lower::Instance body(node.as<graph::Map>()->body, host_, input);
        body.run();
        for (const auto& [output, value] : body.outputs)
            numbers_[{ref.node, static_cast<std::uint32_t>(output.first - node.reads().size())}] =
                value;
    }
    return numbers_.at(ref);
}

Term SymbolicShapes::count(std::span<const Term> shape) {
    Term product = constant(1);
    for (const Term length : shape) {
        product = product * length;
        if (!names_.contains(product.value))
            host_.check((product <= INT32_MAX).value, Fault(too_large));
    }
    return product;
}

const Lengths& SymbolicShapes::operator[](Id id) {
    if (!shapes_.contains(id)) shapes_.emplace(id, infer(id));
    return shapes_.at(id);
}

const Lengths& SymbolicShapes::launch() {
    if (launch_) return *launch_;
    const auto& given = signature_.given();
    Lengths shape = given ? lengths_of(*given) : Lengths();
    for (const Id source : signature_.rule().sources) {
        if (given || signature_.rule().is_needed)
            broadcast_into(shape, (*this)[source], graph_[source]);
    }
    return launch_.emplace(std::move(shape));
}

Lengths SymbolicShapes::domain(Id id) {
    const graph::Node& node = graph_[id];
    const graph::LaunchRule& rule = signature_.rule();
    const bool is_launchs =
        node.operands.empty() ||
        (signature_.given() && !rule.is_early[id] && rule.takes_given_shape[node.operands[0].node]);
    return is_launchs ? launch() : (*this)[node.operands[0].node];
}

Lengths SymbolicShapes::stored_shape(Id id) {
    if (id >= graph_.parameters.size()) return (*this)[id];
    return graph_.parameters[id].is_input() ? lengths_of(argument_for(id).shape)
                                            : (*this)[graph_.output_of(id)];
}

Lengths SymbolicShapes::infer(Id id) {
    const graph::Node& node = graph_[id];
    Lengths shape;
    if (node.as<graph::Argument>() != nullptr) {
        shape = lengths_of(argument_for(id).shape);
        if (node.results[0].whole_axes == 0) return shape;
        if (signature_.needs_elements())
            host_.check((count(shape) > 0).value, fmt::format("'{}' is empty", node.name));
        shape.clear();
    } else if (node.as<graph::Reduce>() != nullptr) {
        shape = reduced(id);
    } else if (node.as<graph::Position>() != nullptr) {
        if (node.results[0].role == ir::Role::index) shape = domain(id);
    } else if (node.as<View>() != nullptr) {
        shape = windows_.emplace(id, window_of(id)).first->second.shape;
        shape.erase(shape.end() - sample_.window(id).indexed_axes, shape.end());
    } else if (node.spans_launch()) {
        shape = launch();
    } else {
        for (const graph::Ref operand : node.operands)
            broadcast_into(shape, (*this)[operand.node], node);
    }
    return shape;
}

Lengths SymbolicShapes::reduced(Id id) {
    const graph::Reduce& reduce = *graph_[id].as<graph::Reduce>();
    const AxisSet axes = sample_.domain(id).axes;
    Lengths shape;
    Lengths terms;
    for (int axis = 0; const Term length : domain(id)) {
        if (!axes[axis++]) {
            shape.push_back(length);
            continue;
        }
        terms.push_back(length);
        if (reduce.keeps_axes) shape.push_back(constant(1));
        if (reduce.combiner.kind != graph::Combiner::Kind::sum && !reduce.may_be_empty)
            host_.check((length > 0).value,
                        fmt::format("'{}' is a min or max of nothing, which has no value",
                                    graph_[id].name));
    }
    // An exact sum's type was chosen for no more than that.
    count(terms);
    return shape;
}

/// Lengths that were given apart are surely meant to differ.
void SymbolicShapes::require_possible(Term a, Term b, const graph::Node& node) const {
    if (a.value == b.value || !names_.contains(a.value) || !names_.contains(b.value)) return;
    fail(ErrorKind::argument,
         "the lengths {} and {} would have to be equal{}; name each input's lengths, as in --shape "
         "a=m,k --shape b=k,n",
         names_.at(a.value), names_.at(b.value),
         node.name.empty() ? "" : fmt::format(" in '{}'", node.name));
}

void SymbolicShapes::broadcast_into(Lengths& shape, const Lengths& other, const graph::Node& node) {
    if (other.size() > shape.size())
        shape.insert(shape.begin(), other.size() - shape.size(), constant(1));
    for (auto own = shape.end() - std::ssize(other); const Term length : other) {
        Term& wide = *own++;
        if (wide.value == length.value || known(length) == 1) continue;
        require_possible(wide, length, node);
        if (known(wide) != 1)
            host_.check(((wide == length) | (wide == 1) | (length == 1)).value,
                        fmt::format("the shapes{} do not broadcast together",
                                    node.name.empty() ? "" : fmt::format(" in '{}'", node.name)));
        wide = select(wide == 1, length, wide);
    }
}

/// The sample tells where each axis goes.
SymbolicShapes::Window SymbolicShapes::window_of(Id id) {
    const graph::Node& node = graph_[id];
    const View::Kind kind = node.as<View>()->kind;
    const Lengths& operand = (*this)[node.operands[0].node];
    if (kind == View::Kind::flat) return {{}, {count(operand)}};
    if (kind == View::Kind::repeat) {
        const Term length = Term{&host_, number(node.operands[1])}.to(DType::int64);
        host_.check(((length >= 0) & (length <= INT32_MAX)).value,
                    fmt::format("'{}' cannot have that length", node.name));
        return {{}, {length}};
    }
    if (kind == View::Kind::left_factor) {
        const Lengths& right = (*this)[node.operands[1].node];
        const Term rows = right.end()[right.size() > 1 ? -2 : -1];
        require_possible(operand.back(), rows, node);
        host_.check((operand.back() == rows).value,
                    fmt::format("the factors of '{}' do not fit", node.name));
    }
    const graph::Window& model = sample_.window(id);
    Window window{{}, Lengths(model.shape.size(), constant(1))};
    for (const graph::Window::Line& line : model.lines)
        window.lines.push_back({constant(0), constant(1), line.axis});
    take_subscripts(id, window);
    return window;
}

void SymbolicShapes::take_subscripts(Id id, Window& window) {
    const graph::Node& node = graph_[id];
    const View& view = *node.as<View>();
    Lengths lengths = (*this)[node.operands[0].node];
    std::vector<bool> is_gone(lengths.size());
    auto operand = node.operands.begin() + 1;
    const auto next_number = [&] { return Term{&host_, number(*operand++)}.to(DType::int64); };
    for (std::size_t axis = 0; const Subscript& item : view.subscripts) {
        if (item.kind == Subscript::Kind::ellipsis) axis += lengths.size() - rank_needed(node);
        if (item.kind > Subscript::Kind::index) continue;
        Window::Line& line = window.lines[axis];
        Term& length = lengths[axis];
        if (item.kind == Subscript::Kind::slice) {
            std::array<std::optional<Term>, 3> bounds;
            for (std::size_t i = 0; i < bounds.size(); ++i) {
                if (item.has_bound.at(i)) bounds.at(i) = next_number();
            }
            length = take_slice(bounds, length, line, node);
        } else if (view.kind == View::Kind::table) {
            ++operand;
        } else {
            const Term place = next_number();
            host_.check(((place >= -length) & (place < length)).value,
                        fmt::format("the index in '{}' is out of range", node.name));
            line = {select(place < 0, place + length, place), constant(0), 0};
            is_gone[axis] = true;
        }
        ++axis;
    }
    for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
        if (!is_gone[axis]) window.shape[window.lines[axis].axis] = lengths[axis];
    }
}

/// Returns the slice's length.
Term SymbolicShapes::take_slice(const std::array<std::optional<Term>, 3>& bounds, Term length,
                                Window::Line& line, const graph::Node& node) {
    const auto& [start, stop, given_step] = bounds;
    const Term step = apply(Op::max, given_step.value_or(constant(1)), constant(-INT64_MAX));
    host_.check((step != 0).value, fmt::format("the step in '{}' is 0", node.name));
    line.step = step;
    // So that x[1:] and x[:-1] have the very same length.
    const std::int64_t head = start ? known(*start).value_or(-1) : 0;
    const std::int64_t tail = stop ? known(*stop).value_or(0) : 0;
    if (known(step) == 1 && head >= 0 && head <= INT32_MAX && tail >= INT32_MIN &&
        (!stop || tail < 0)) {
        line.first = constant(head);
        return head == tail ? length : apply(Op::max, length - constant(head - tail), constant(0));
    }
    // Going backward, a slice starts at the last place and stops before the first.
    const Term low = select(step > 0, constant(0), constant(-1));
    const auto place = [&](const std::optional<Term>& bound, Term is_high) {
        if (!bound) return select(is_high, low + length, low);
        const Term counted = select(*bound < 0, *bound + length, *bound);
        return apply(Op::min, apply(Op::max, counted, low), low + length);
    };
    line.first = place(start, step < 0);
    const Term last = place(stop, step > 0);
    const Term reach = select(step > 0, last - line.first, line.first - last);
    if (known(apply(Op::abs, step)) == 1) return apply(Op::max, reach, constant(0));
    return select(reach > 0, (reach - 1) / apply(Op::abs, step) + 1, constant(0));
}

SymbolicLayout SymbolicShapes::dense(const Lengths& shape) const {
    SymbolicLayout layout{constant(0), shape, shape};
    Term stride = constant(1);
    for (std::size_t axis = shape.size(); axis-- > 0; stride = stride * shape[axis])
        layout.strides[axis] = stride;
    return layout;
}

Lengths SymbolicShapes::broadcast_strides(const SymbolicLayout& array, const Lengths& shape) const {
    Lengths strides(shape.size(), constant(0));
    const std::size_t missing = shape.size() - array.shape.size();
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
        const Term length = array.shape[axis];
        strides[missing + axis] = length.value == shape[missing + axis].value
                                      ? array.strides[axis]
                                      : select(length == 1, constant(0), array.strides[axis]);
    }
    return strides;
}

SymbolicLayout SymbolicShapes::through(std::span<const Id> views, SymbolicLayout array) {
    for (const Id id : views | std::views::reverse) {
        const Window& window = windows_.at(id);
        SymbolicLayout view = dense(window.shape);
        view.origin = array.origin;
        if (!sample_.window(id).is_flat) std::ranges::fill(view.strides, constant(0));
        const Lengths strides = broadcast_strides(array, (*this)[graph_[id].operands[0].node]);
        for (std::size_t axis = 0; axis < window.lines.size(); ++axis) {
            const Window::Line& line = window.lines[axis];
            view.origin = view.origin + line.first * strides[axis];
            if (known(line.step) != 0) view.strides[line.axis] = line.step * strides[axis];
        }
        array = std::move(view);
    }
    return array;
}

SymbolicLayout SymbolicShapes::layout_of(Id id, const SymbolicLayout& base) {
    std::vector<Id> views;
    for (; graph_[id].as<View>() != nullptr; id = graph_[id].operands[0].node) views.push_back(id);
    return through(views, base);
}

SymbolicLayout SymbolicShapes::counter(Id position) {
    Lengths shape = domain(position);
    const AxisSet axes = sample_.domain(position).axes;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (!axes[axis]) shape[axis] = constant(1);
    }
    count(shape);
    return dense(shape);
}

std::optional<std::string> SymbolicShapes::text_of(ir::Value length, int depth) const {
    constexpr int deepest = 4;
    if (names_.contains(length)) return names_.at(length);
    if (const auto fixed = host_.known(length)) return fixed->text();
    const ir::Inst& inst = host_[length];
    if (depth > deepest || inst.args.size() != 2) return std::nullopt;
    const auto a = text_of(inst.args[0], depth + 1);
    const auto b = text_of(inst.args[1], depth + 1);
    if (!a || !b) return std::nullopt;
    switch (inst.op) {
        case Op::add: return fmt::format("({} + {})", *a, *b);
        case Op::sub: return fmt::format("({} - {})", *a, *b);
        case Op::mul: return fmt::format("{} * {}", *a, *b);
        case Op::min:
        case Op::max: return fmt::format("{}({}, {})", info(inst.op).name, *a, *b);
        default: return std::nullopt;
    }
}

}  // namespace fw::emit
