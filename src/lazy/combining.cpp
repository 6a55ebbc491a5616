// A user's kernel of two items becomes the combiner of a Scan or a Reduce.
#include "lazy/combining.h"

#include "graph/running_state.h"
#include "ir/rewriter.h"
#include "ir/storage.h"
#include "lang/translate/cuts.h"
#include "lazy/kernels.h"
#include "runtime/placement/placement.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"
#include "support/fp_mode.h"
#include "support/text.h"

namespace fw::lazy {
namespace {

using runtime::Argument;

/// With the types that it gives back, if it is given them.
const runtime::TypedKernel& settled(runtime::Kernel& kernel, const runtime::Slots& slots,
                                    std::size_t parts, const Features& features) {
    constexpr int most_tries = 4;
    for (int tries = 0; tries < most_tries; ++tries) {
        const runtime::TypedKernel& typed = kernel.resolve(slots, std::nullopt, features).kernel;
        const runtime::Parameters outputs = runtime::Parameters(typed.graph.parameters).last(parts);
        bool is_settled = true;
        for (std::size_t i = 0; i < 2 * parts; ++i) {
            const DType type = outputs[i % parts].stands_for.value_or(outputs[i % parts].type);
            is_settled = std::exchange(slots[i]->array.type, type) == type && is_settled;
        }
        if (is_settled) return typed;
    }
    fail(ErrorKind::argument, "the kernel gives other types than it is given; cast its results");
}

/// Any further inputs are written in.
ir::Function combiner_of(const graph::Graph& graph, const runtime::Slots& slots,
                         std::size_t parts) {
    graph::Stage stage;
    std::vector<DType> types;
    for (std::size_t i = 0; i < 2 * parts; ++i) {
        const auto output = static_cast<std::uint32_t>(slots.size() - parts + i % parts);
        if (i < parts) stage.results.push_back(graph.output_of(output));
        types.push_back(ir::promoted(graph.parameters[output].type));
    }
    const graph::Fusion fusion = fuse(graph, std::vector<bool>(graph.size()), stage);
    return graph::function_of(types, [&](const graph::Item& both) {
        ir::Builder& b = *both[0].builder;
        ir::Values args;
        for (std::size_t i = 0; i + parts < fusion.ports.size(); ++i) {
            const graph::Id id = fusion.ports[i].array.node;
            if (id >= slots.size())
                fail(ErrorKind::argument,
                     "a kernel that combines items has no index, size or random numbers");
            const ir::Parameter& input = graph.parameters[id];
            args.push_back(ir::narrow(b,
                                      id < both.size()
                                          ? both[id].value
                                          : b.constant(runtime::converted(input, *slots[id]->number)
                                                           .to(ir::promoted(input.type))
                                                           .value()),
                                      input.type));
        }
        graph::Item item;
        for (const ir::Value part : inline_call(b, fusion.function, args))
            item.push_back({&b, part});
        return item;
    });
}

graph::Draft draft_of(const ir::Function& combine, runtime::Parameters item, const Combining& how) {
    ir::Builder b;
    lang::Cuts cuts(b);
    const std::string name = how.is_scan ? "scan" : "reduce";
    lang::ShapeSources sources;
    const auto add_inputs = [&](std::string_view prefix) {
        ir::Values parts;
        for (const ir::Parameter& part : item) {
            const std::uint32_t input =
                b.add_parameter({.name = fmt::format("{}{}", prefix, parts.size()),
                                 .type = part.type,
                                 .stands_for = part.stands_for});
            sources.insert(input);
            parts.push_back(b.input(input, 0, ir::promoted(part.type)));
        }
        return parts;
    };
    const graph::Combiner combiner = with_state(graph::Combiner(combine));
    const graph::AxisList axes = how.axis ? graph::AxisList(std::vector{*how.axis}) : std::nullopt;
    graph::Draft::Cut cut{name, graph::Scan{combiner, axes}, {}, {}};
    if (!how.is_scan)
        cut.operation =
            graph::Reduce{.combiner = combiner, .axes = axes, .may_be_empty = how.has_initial};
    ir::Values results;
    for (const ir::Value part : add_inputs("x")) {
        cut.operands.push_back(cuts.add_output(part, sources, name));
        cut.results.push_back(b.add_parameter({.name = name, .type = b.type_of(part)}));
        results.push_back(b.input(cut.results.back(), 0, b.type_of(part)));
    }
    cuts.draft.cuts.push_back(cut);
    sources = {cut.results[0]};
    if (how.has_initial) {
        const std::uint32_t count =
            cuts.add(graph::Position{axes}, {cut.operands[0]},
                     {.name = name, .type = DType::int64, .is_number = true});
        const ir::Values initial = add_inputs("initial");
        ir::Values both = initial;
        both.insert(both.end(), results.begin(), results.end());
        ir::Block combined = b.arm([&] { return inline_call(b, combine, both); });
        results = b.branch((ir::Term{&b, b.input(count, 0, DType::int64)} > 0).value,
                           std::move(combined), b.arm([&] { return ir::Values(initial); }));
    }
    for (std::size_t i = 0; i < item.size(); ++i) {
        const std::uint32_t output = b.add_parameter({.name = fmt::format("y{}", i),
                                                      .role = ir::Role::out,
                                                      .type = item[i].type,
                                                      .stands_for = item[i].stands_for});
        b.output(output, 0, results[i]);
        cuts.draft.shaped_by[output] = {sources.begin(), sources.end()};
    }
    cuts.draft.function = std::move(b).finish();
    return std::move(cuts.draft);
}

}  // namespace

std::shared_ptr<runtime::Kernel> combining(runtime::Kernel& kernel, const runtime::Call& example,
                                           const Combining& how) {
    const IeeeMode mode;
    const runtime::Parameters parameters = kernel.parameters();
    const auto parts =
        static_cast<std::size_t>(std::ranges::count_if(parameters, &ir::Parameter::is_output));
    const auto is_plain = [](const ir::Parameter& own) {
        return !own.has_row && !own.is_indexed && own.role != ir::Role::inout;
    };
    if (kernel.is_composite(example) || !std::ranges::all_of(parameters, is_plain) ||
        !kernel.plain().is_elementwise)
        fail(ErrorKind::argument,
             "a kernel that combines items must take and give plain numbers; pass each part of an "
             "item as an array of its own");
    if (parts != how.parts || parameters.size() < 3 * parts) {
        fail(ErrorKind::argument,
             "for {}, the kernel must take {} values and give {}, but it takes {} and gives {}",
             count_of(how.parts, "array"), 2 * how.parts, how.parts, parameters.size() - parts,
             parts);
    }
    std::vector<Argument> inputs(example.arguments.begin(), example.arguments.end());
    runtime::Slots slots;
    match_arguments(parameters, inputs, false, slots);
    std::vector<const runtime::Array*> arrays;
    for (const Argument& input : example.arguments) {
        if (!input.number) arrays.push_back(&input.array);
    }
    const runtime::Queue* queue = runtime::place(kernel.named_device(), arrays);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (slots[i]->number.has_value() != (i >= 2 * parts))
            fail(ErrorKind::argument, "'{}' must be {}", parameters[i].name,
                 i < 2 * parts ? "an array" : "a plain number");
        slots[i]->array = {Layout::dense(slots[i]->array.type, {})};
    }
    const graph::Graph& graph =
        settled(kernel, slots, parts,
                (queue != nullptr ? *queue : runtime::cpu_queue()).device.features)
            .graph;
    const ir::Function combine = combiner_of(graph, slots, parts);
    const graph::Draft draft =
        draft_of(combine, runtime::Parameters(graph.parameters).last(parts), how);
    std::string key = fmt::format("{} {} {}\n{}", how.is_scan, how.axis.value_or(INT32_MIN),
                                  to_text(draft.function), to_text(combine));
    for (const Fault& fault : combine.faults) key += fault.message;
    for (const ir::Parameter& part : draft.function.parameters)
        key += name_of(part.stands_for.value_or(part.type));
    return kernel_for(draft,
                      {.device = kernel.options().device,
                       .precision = kernel.options().precision,
                       .name = kernel.options().name},
                      key);
}

}  // namespace fw::lazy
