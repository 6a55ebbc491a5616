#include "runtime/call/shapes.h"
#include <algorithm>
#include "support/fail.h"
#include "support/text.h"

namespace fw::runtime {
namespace {

using Say = graph::LaunchRule::Say;

/// Returns whether it was flat.
bool view_as_rows(const ir::Parameter& parameter, Array& array) {
    const int width = parameter.width;
    if (array.rank() > 0 && array.shape[array.rank() - 1] == width) return false;
    if (array.rank() != 1 || array.shape[0] % width != 0) {
        fail(
            ErrorKind::argument,
            "'{0}' has {1} numbers in each element, so its array's last axis must have length {1}, "
            "or it must be flat with a multiple of {1}; but its shape is {2}",
            parameter.name, width, shape_text(array.shape.all()));
    }
    array = array.reshaped(Axes(std::array<std::int64_t, 2>{array.shape[0] / width, width}));
    return true;
}

/// As when a gather is a kernel by itself. Each whole array is then a table for each place on its
/// other axes.
bool takes_tables(const graph::Graph& graph) {
    return std::ranges::any_of(graph.nodes, [&](const graph::Node& node) {
        const auto* map = node.as<graph::Map>();
        return map != nullptr &&
               std::ranges::any_of(map->body.parameters, [&](const ir::Parameter& own) {
                   return own.role == ir::Role::offset && own.of &&
                          *own.of < node.operands.size() &&
                          node.operands[*own.of].node < graph.parameters.size() &&
                          map->body.parameters[*own.of].whole_axes > 0;
               });
    });
}

void check_whole(const ir::Parameter& parameter, const Array& array) {
    if (outer_rank(parameter, array) != 0) {
        fail(ErrorKind::argument, "the kernel indexes '{}' on {} {}{}, but its shape is {}",
             parameter.name, parameter.whole_axes, parameter.whole_axes == 1 ? "axis" : "axes",
             parameter.has_row ? " before that of its components" : "",
             shape_text(array.shape.all()));
    }
    if (std::ranges::max(array.shape.all()) > INT32_MAX) {
        fail(ErrorKind::argument,
             "a whole array's length is an int, too small for '{}', whose shape is {}",
             parameter.name, shape_text(array.shape.all()));
    }
}

/// A std::vector is a fine output for any shape with as many elements.
bool view_as(const ir::Parameter& output, Array& array, Axes shape) {
    if (output.has_row) shape.push_back(output.width);
    if (array.rank() == 1 && array.shape[0] == count_elements(shape.all()))
        array = array.reshaped(shape);
    return array.shape == shape;
}

class LaunchFinder {
public:
    LaunchFinder(const graph::Graph& graph, const graph::LaunchRule& rule, const Slots& slots,
                 const std::optional<Axes>& given, CallShapes& shapes)
        : graph_(graph), rule_(rule), slots_(slots), given_(given), shapes_(shapes) {}

    void run() {
        for (const graph::Id source : rule_.sources) {
            if (given_ || rule_.is_needed) widen(shapes_[source].all());
        }
        for (std::uint32_t i = 0; i < slots_.size(); ++i) {
            if (!has_say(i)) continue;
            const ir::Parameter& output = graph_.parameters[i];
            if (launch_.size() > (output.has_row ? 0 : 1)) view_as(output, array(i), launch_);
            if (output.has_row) shapes_.was_flat |= view_as_rows(output, array(i));
            widen(array(i).shape.first(outer_rank(output, array(i))));
        }
        if (given_ && launch_ != *given_) refuse("the arrays are larger than the shape");
        // It would quietly run once.
        if (launch_.size() == 0 && !given_ && rule_.walked_table) {
            fail(ErrorKind::argument,
                 "the kernel uses each element's index, but nothing gives the launch's shape: '{}' "
                 "is a whole array, which does not; pass an output or a shape (--shape)",
                 graph_[*rule_.walked_table].name);
        }
        shapes_.set_launch(launch_, given_.has_value());
        for (std::uint32_t i = 0; i < slots_.size(); ++i) check_output(i);
    }

private:
    Array& array(std::size_t i) const { return slots_[i]->array; }
    bool is_array(std::size_t i) const { return slots_[i] != nullptr && !slots_[i]->number; }

    bool has_say(std::uint32_t i) const {
        if (!is_array(i) || graph_.parameters[i].role != ir::Role::out) return false;
        if (rule_.says[i] != Say::without_arrays) return rule_.says[i] == Say::always;
        return !given_ && std::ranges::none_of(rule_.sources, [&](graph::Id source) {
            return source >= slots_.size() || is_array(source);
        });
    }

    void widen(std::span<const std::int64_t> shape) {
        if (!broadcast_into(launch_, shape)) refuse("the shapes do not broadcast together");
    }

    void check_output(std::uint32_t i) const {
        const ir::Parameter& output = graph_.parameters[i];
        if (!is_array(i) || !output.is_output() || output.whole_axes > 0 ||
            !shapes_.is_known(graph_.output_of(i)))
            return;
        const Axes& wanted = shapes_[graph_.output_of(i)];
        if (rule_.says[i] == Say::always
                ? wanted == array(i).shape.first(outer_rank(output, array(i)))
                : view_as(output, array(i), wanted))
            return;
        refuse(fmt::format("the kernel writes '{}', so it must have all {} elements", output.name,
                           shape_text(wanted.all())));
    }

    [[noreturn]] void refuse(std::string_view problem) const {
        std::vector<std::string> all;
        const auto list = [&](graph::Id id, const Axes& shape) {
            all.push_back(fmt::format("'{}' is {}", graph_[id].name, shape_text(shape.all())));
        };
        for (std::uint32_t i = 0; i < slots_.size(); ++i) {
            if (is_array(i)) list(i, array(i).shape);
        }
        for (const graph::Id source : rule_.sources) {
            if (source >= slots_.size()) list(source, shapes_[source]);
        }
        if (given_)
            all.push_back(fmt::format("the shape asked for is {}", shape_text(given_->all())));
        fail(ErrorKind::argument, "{}: {}", problem, join(all));
    }

    const graph::Graph& graph_;
    const graph::LaunchRule& rule_;
    const Slots& slots_;
    const std::optional<Axes>& given_;
    CallShapes& shapes_;
    Axes launch_ = given_.value_or(Axes());
};

}  // namespace

CallShapes find_shapes(const graph::Graph& graph, const graph::LaunchRule& rule, const Slots& slots,
                       const std::optional<Axes>& given, graph::Shapes::Bounds bounds) {
    bool was_flat = false;
    std::vector<Axes> arguments;
    arguments.reserve(graph.size());
    for (const ir::Parameter& parameter : graph.parameters) {
        Argument* input = slots[arguments.size()];
        Axes& shape = arguments.emplace_back();
        if (!parameter.is_input() || input->number) continue;
        if (parameter.has_row) was_flat |= view_as_rows(parameter, input->array);
        if (parameter.whole_axes > 0 && !takes_tables(graph)) check_whole(parameter, input->array);
        shape = input->array.shape.first(outer_rank(parameter, input->array));
    }
    CallShapes shapes{{graph, rule, std::move(arguments), std::move(bounds)}, was_flat};
    LaunchFinder(graph, rule, slots, given, shapes).run();
    return shapes;
}

Axes output_shape(const graph::Graph& graph, const graph::Shapes& shapes, std::uint32_t parameter) {
    Axes shape = shapes[graph.output_of(parameter)];
    if (graph.parameters[parameter].has_row) shape.push_back(graph.parameters[parameter].width);
    return shape;
}

}  // namespace fw::runtime
