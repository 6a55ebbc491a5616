#include "bench/workload.h"

#include <cmath>
#include <numbers>
#include <random>

#include "bench/maps/sources.h"
#include "devices/host/host_device.h"
#include "runtime/call/shapes.h"
#include "runtime/memory/structs.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/registry.h"

namespace fw::bench {
namespace {

using runtime::Argument;
using runtime::Array;

bool moves(const ir::Parameter& parameter, const Argument& input) {
    return !input.number && parameter.whole_axes == 0;
}

/// Flat arrays of rows become arrays of two axes.
Axes launch_shape(Workload& workload, runtime::Kernel& kernel) {
    std::vector<Array> none;
    const runtime::Call whole{
        .arguments = workload.inputs, .shape = workload.shape, .results = &none};
    const runtime::CompositeCall fields(kernel, whole);
    std::vector<Argument> parts = fields.fields_of(whole);
    const std::span inputs = kernel.is_composite(whole) ? parts : whole.arguments;
    runtime::Slots slots;
    match_arguments(fields.kernel().parameters(), inputs, false, slots);
    const auto [typed, shapes] = fields.kernel().resolve(slots, workload.shape, {});
    // With reductions, the terms have the most elements.
    std::vector all{shapes.launch()};
    for (graph::Id id = 0; id < typed.graph.size(); ++id) {
        const graph::Node& node = typed.graph[id];
        if (shapes.is_known(id) && (node.is_collective() || node.as<graph::Output>() != nullptr))
            all.push_back(shapes.domain(id).shape);
    }
    return std::ranges::max(all, {}, [](const Axes& axes) {
        return std::pair(count_elements(axes.all()), axes.size());
    });
}

Array with_rows(const Array& model, std::int64_t rows) {
    Axes shape = model.shape;
    shape[0] = rows;
    Array array = Array::allocate(runtime::cpu_queue(), model.type, shape);
    std::int64_t done = std::min(rows, model.shape[0]);
    download(model.slice(0, 0, done, 1), array.slice(0, 0, done, 1));
    for (; done < rows; done *= 2) {
        const std::int64_t more = std::min(done, rows - done);
        download(array.slice(0, 0, more, 1), array.slice(0, done, more, 1));
    }
    return like(model, array);
}

int launch_rank(const ir::Parameter& parameter, const Array& array) {
    if (array.element != nullptr) return shape_of(array).size();
    const bool is_matrix =
        !parameter.row_shape.empty() && array.shape[array.rank() - 1] != parameter.width;
    return is_matrix ? array.rank() - static_cast<int>(parameter.row_shape.size())
                     : runtime::outer_rank(parameter, array);
}

std::shared_ptr<const runtime::Kernel> kernel_of(const char* text) {
    return std::make_shared<runtime::Kernel>(text, Options());
}

/// A prime number of them, so that a chunk in the wrong place gives a wrong answer.
Argument drawn(float high, float (*then)(float) = nullptr) {
    constexpr std::int64_t count = 65521;
    const Array array = Array::allocate(runtime::cpu_queue(), DType::float32, Axes({&count, 1}));
    std::minstd_rand random(count);
    for (float& value :
         std::span(reinterpret_cast<float*>(devices::host_pointer(array.origin)), count)) {
        value = std::uniform_real_distribution<float>(0, high)(random);
        if (then != nullptr) value = then(value);
    }
    return {.array = array};
}

void linear_loop(float* const* arrays, std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) arrays[1][i] = 3.4F * arrays[0][i] + 10.2F;
}

void damped_loop(float* const* arrays, std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) {
        const float x = arrays[0][i];
        arrays[1][i] = 2 * std::exp(-3 * x) * (std::sin(0.4F * x) + std::cos(-1.7F * x)) + 3.7F;
    }
}

void orbit_loop(float* const* arrays, std::int64_t count) {
    constexpr float dt = 0.1F;
    for (std::int64_t i = 0; i < count; ++i) {
        float vx = arrays[0][i];
        float vy = arrays[1][i];
        float x = 123;
        float y = 456;
        for (int step = 0; step < orbit_steps; ++step) {
            const float l = 1 / std::sqrt(x * x + y * y);
            const float ax = -x * l * l * l;
            const float ay = -y * l * l * l;
            x += vx * dt;
            y += vy * dt;
            vx += ax * dt;
            vy += ay * dt;
        }
        arrays[2][i] = x;
        arrays[3][i] = y;
    }
}

}  // namespace

Workload workload_of(std::string title, const runtime::Kernel& kernel, const runtime::Call& call) {
    runtime::Slots slots;
    match_arguments(kernel.signature(), call.arguments, false, slots);
    Workload workload{std::move(title),
                      std::make_shared<runtime::Kernel>(kernel, kernel.options()),
                      {},
                      call.shape};
    for (const Argument* given : std::span(slots).first(call.arguments.size())) {
        Argument& input = workload.inputs.emplace_back(*given);
        input.name = {};
        if (!input.number && !input.array.is_on_host())
            input.array = upload(runtime::cpu_queue(), input.array);
    }
    return workload;
}

std::int64_t elements_of(const Workload& workload, runtime::Kernel& kernel) {
    Workload own = workload;
    const Axes shape = launch_shape(own, kernel);
    return shape.size() == 0 ? 0 : count_elements(shape.all());
}

bool can_resize(const Workload& workload, runtime::Kernel& kernel) {
    // A slice or a product ties one array's length to another's.
    if (std::ranges::any_of(kernel.plain().graph.nodes, &graph::Node::rearranges)) return false;
    bool has_arrays = false;
    for (std::size_t i = 0; i < workload.inputs.size(); ++i) {
        if (moves(kernel.signature()[i], workload.inputs[i])) return true;
        has_arrays = has_arrays || !workload.inputs[i].number;
    }
    return !has_arrays;
}

Workload resized(Workload workload, runtime::Kernel& kernel, std::int64_t elements) {
    if (!can_resize(workload, kernel)) return workload;
    if (!workload.shape && std::ranges::all_of(workload.inputs, [](const Argument& input) {
            return input.number.has_value();
        }))
        workload.shape = Axes({&elements, 1});
    const Axes shape = launch_shape(workload, kernel);
    const std::int64_t count = count_elements(shape.all());
    if (shape.size() == 0 || count == 0) return workload;
    const std::int64_t rows = std::max<std::int64_t>(elements / (count / shape[0]), 1);
    if (workload.shape) (*workload.shape)[0] = rows;
    for (std::size_t i = 0; i < workload.inputs.size(); ++i) {
        Array& array = workload.inputs[i].array;
        if (moves(kernel.signature()[i], workload.inputs[i]) &&
            launch_rank(kernel.signature()[i], array) == shape.size() && array.shape[0] == shape[0])
            array = with_rows(array, rows);
    }
    return workload;
}

std::vector<Workload> usual_maps() {
    constexpr float turn = 2 * std::numbers::pi_v<float>;
    return {{"linear", kernel_of(linear_text), {drawn(100)}, std::nullopt, linear_loop},
            {"damped", kernel_of(damped_text), {drawn(10)}, std::nullopt, damped_loop},
            {"orbit",
             kernel_of(orbit_text),
             {drawn(turn, cosf), drawn(turn, sinf), {.number = Scalar::of(orbit_steps)}},
             std::nullopt,
             orbit_loop}};
}

}  // namespace fw::bench
