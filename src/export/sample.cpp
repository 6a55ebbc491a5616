#include "export/sample.h"

#include <algorithm>

#include "runtime/plan/plan.h"

namespace fw::emit {
namespace {

Axes shape_of_rank(int rank) {
    constexpr std::int64_t length = 1024;
    Axes shape;
    for (int axis = 0; axis < rank; ++axis) shape.push_back(axis + 2 < rank ? 2 : length);
    return shape;
}

}  // namespace

int rank_needed(const graph::Node& node) {
    if (const auto* view = node.as<graph::View>()) {
        if (view->subscripts.empty())
            return view->kind == graph::View::Kind::index || view->kind >= graph::View::Kind::mask
                       ? 1
                       : 2;
        return static_cast<int>(std::ranges::count_if(view->subscripts, [](graph::Subscript item) {
            return item.kind <= graph::Subscript::Kind::index;
        }));
    }
    const auto* reduce = node.as<graph::Reduce>();
    const graph::AxisList axes = node.axes() != nullptr ? *node.axes() : std::nullopt;
    int rank = reduce != nullptr && axes ? 2 : 1;
    for (const int axis : axes.value_or(std::vector<int>()))
        rank = std::max(rank, std::min(axis < 0 ? -(axis + 1) : axis, most_axes - 2) + 1);
    return rank;
}

Options with_default_dtype(const runtime::Kernel& kernel) {
    Options options = kernel.options();
    if (kernel.unit().is_generic()) options.dtype = options.dtype.value_or(DType::float32);
    return options;
}

runtime::Argument sample_input(const runtime::Kernel& kernel, const ir::Parameter& input,
                               Axes shape) {
    if (input.has_row) shape.push_back(input.width);
    const bool is_seed = kernel.unit().is_generic() && input.type == DType::int64;
    runtime::Argument sample{.array = {Layout::dense(is_seed ? DType::int32 : input.type, shape)}};
    if (input.is_number) sample.number = Scalar::of(std::int64_t{1});
    return sample;
}

std::vector<Code> sample_launches(const runtime::Kernel& original, const Target& target) {
    runtime::Kernel kernel(original, with_default_dtype(original));

    const std::vector<graph::Node>& nodes = kernel.plain().graph.nodes;
    int rank = 1;
    for (const graph::Node& node : nodes) rank = std::max(rank, rank_needed(node));
    const Axes launch = shape_of_rank(rank);
    std::vector<runtime::Argument> inputs;
    for (const ir::Parameter& input : kernel.parameters()) {
        if (!input.is_input()) continue;
        inputs.push_back(sample_input(
            kernel, input, input.whole_axes > 0 ? shape_of_rank(input.whole_axes) : launch));
    }
    runtime::Slots slots;
    match_arguments(kernel.parameters(), inputs, false, slots);
    // Slices have shapes of their own.
    const bool has_views =
        std::ranges::any_of(nodes, &graph::Node::rearranges) && !kernel.plain().rule.walked_table;
    const std::optional<Axes> given = has_views ? std::nullopt : std::optional(launch);
    const runtime::TypedKernel& typed = kernel.resolve(slots, given, target.features).kernel;
    graph::Shapes::Bounds lengths;
    for (const graph::Id measure : typed.measures) lengths[measure] = count_elements(launch.all());
    const runtime::CallShapes shapes = typed.shapes_for(slots, given, lengths);

    const auto layouts = runtime::Layouts::with_new_outputs(typed.graph, shapes, slots);
    std::vector<Code> launches;
    const runtime::Plan plan = runtime::plan(typed, shapes, layouts, target);
    for (const runtime::Plan::Command& command : plan.commands) {
        const auto* work = std::get_if<runtime::Plan::RunKernel>(&command.work);
        if (work == nullptr || work->is_on_host) continue;
        const ir::Function& function = work->launch.code->function;
        const auto is_same = [&](const Code& code) {
            return code.variant == work->launch.variant &&
                   to_text(code.function) == to_text(function);
        };
        if (std::ranges::none_of(launches, is_same))
            launches.push_back({function, work->launch.variant});
    }
    return launches;
}

}  // namespace fw::emit
