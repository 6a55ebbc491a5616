#include "accuracy/check.h"
#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include "accuracy/cause.h"
#include "accuracy/measure.h"
#include "accuracy/truth.h"
#include "devices/host/host_device.h"
#include "ir/analysis.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"
#include "support/fp_mode.h"
#include "support/interrupt.h"
#include "support/text.h"

namespace fw::accuracy {
namespace {

using runtime::Argument;
using runtime::Array;

Array on_host(const Array& array) {
    return array.is_on_host() && array.is_contiguous() ? array
                                                       : upload(runtime::cpu_queue(), array);
}

Scalar element_of(const Array& contiguous, std::int64_t place) {
    return Scalar::load(contiguous.type, devices::host_pointer(contiguous.origin +
                                                               place * size_of(contiguous.type)));
}

struct Outcome {
    runtime::Explanation explanation{.is_detailed = false};
    /// On the host, in C order.
    std::vector<Array> results;
};

Outcome run_on_copies(runtime::Kernel& kernel, std::vector<Argument> inputs, runtime::Call call) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        Array& array = inputs[i].array;
        if (kernel.parameters()[i].is_output() && !inputs[i].number)
            array = upload(array.storage ? array.storage->queue : runtime::cpu_queue(), array);
    }
    Outcome outcome;
    call.arguments = inputs;
    call.results = &outcome.results;
    call.explanation = &outcome.explanation;
    wait(kernel.run_on_fields(call));
    for (Array& result : outcome.results) result = on_host(result);
    return outcome;
}

/// One from each of as many equal stretches, with both ends, and as many again that are not finite.
std::vector<std::int64_t> sample_places(const Array& got, std::int64_t samples) {
    const std::int64_t count = got.count();
    const std::int64_t taken = std::min(samples, count);
    std::vector<std::int64_t> places;
    std::mt19937_64 random(count);
    const auto start = [&](std::int64_t i) {
        return i * (count / taken) + std::min(i, count % taken);
    };
    for (std::int64_t i = 0; i < taken; ++i)
        places.push_back(start(i) +
                         static_cast<std::int64_t>(random() % (start(i + 1) - start(i))));
    if (taken == count || taken == 0) return places;
    places.front() = 0;
    places.back() = count - 1;
    for (std::int64_t i = 0; is_float(got.type) && i < count && std::ssize(places) < 2 * taken;
         ++i) {
        if (!std::isfinite(element_of(got, i).as_double())) places.push_back(i);
    }
    std::ranges::sort(places);
    places.erase(std::ranges::unique(places).begin(), places.end());
    return places;
}

std::int64_t usual_samples(const graph::Graph& graph) {
    constexpr double work = 4e8;
    double cost = 1;
    for (const graph::Node& node : graph.nodes) {
        if (const auto* map = node.as<graph::Map>()) cost += cost_of(map->body, map->body.body);
    }
    return static_cast<std::int64_t>(std::clamp(work / cost, 256.0, 0x1p20));
}

bool can_race(const ir::Function& function) {
    const bool has_atomics = std::ranges::any_of(function.insts, ir::is_atomic, &ir::Inst::op);
    return may_race(function) || (has_atomics && contains(function, ir::Op::write));
}

class Checker {
public:
    Checker(runtime::Kernel& kernel, const runtime::Call& call, const CheckOptions& options)
        : kernel_(kernel), options_(options) {
        if (options.samples && *options.samples < 1)
            fail(ErrorKind::argument, "there must be at least 1 sample, not {}", *options.samples);
        if (options.against == "auto")
            fail(ErrorKind::argument, "name the device to compare with, such as 'cpu'");
        runtime::Queue* rival =
            options.against.empty() ? nullptr : runtime::find_device(options.against);
        match_arguments(kernel.parameters(), call.arguments, false, slots_);
        for (const Argument* input : slots_) {
            if (input != nullptr)
                inputs_.push_back({{}, input->number, input->array, input->is_weak});
        }
        own_ = run_on_copies(kernel, inputs_, call);
        for (std::size_t i = 0; i < inputs_.size(); ++i) {
            slots_[i] = &inputs_[i];
            if (!inputs_[i].number) inputs_[i].array = on_host(inputs_[i].array);
        }
        if (rival != nullptr)
            other_ = run_on_copies(kernel, inputs_,
                                   {.arguments = {}, .shape = call.shape, .queue = rival});
        if (rival == nullptr) require_wider_type();
        shapes_ =
            own_.explanation.kernel->shapes_for(slots_, call.shape, own_.explanation.measured);
    }

    Accuracy run() {
        Accuracy accuracy{
            own_.explanation.queue->id, other_ ? other_->explanation.queue->id : "", {}};
        const std::map<std::uint32_t, Race> races =
            graph().any_body(can_race) ? truth().races() : std::map<std::uint32_t, Race>();
        for (const std::uint32_t output : outputs_in_order(graph().parameters)) {
            const Array& got = own_.results[accuracy.outputs.size()];
            accuracy.outputs.push_back(check_output(output, accuracy.outputs.size()));
            if (races.contains(output))
                accuracy.outputs.back().race = describe(races.at(output), got);
        }
        return accuracy;
    }

private:
    const graph::Graph& graph() const { return own_.explanation.kernel->graph; }
    bool flushes() const { return own_.explanation.queue->device.features.flushes_subnormals; }

    const Truth& truth() {
        if (!truth_) truth_.emplace(graph(), slots_, *shapes_, flushes());
        return *truth_;
    }

    std::string describe(const Race& race, const Array& array) const {
        const std::string text = fmt::format(
            "a race: element {} reads {}{} here, which element {} writes, and they run in no order",
            race.reader, graph().parameters[race.array].name, index_in(array.shape, race.place),
            race.writer);
        return kernel_.unit().source().annotate(lang::span_at(race.origin), text);
    }

    void require_wider_type() const {
        const auto has_doubles = [](const ir::Function& body) {
            return uses_type(body, DType::float64);
        };
        const auto is_double = [](const ir::Parameter& parameter) {
            return parameter.type == DType::float64;
        };
        if (std::numeric_limits<Wide>::digits >= 64 ||
            !(graph().any_body(has_doubles) || std::ranges::any_of(graph().parameters, is_double)))
            return;
        fail(ErrorKind::device,
             "this system has no type wider than float64 to check it with; compare with a device "
             "(--against reference), or use float32");
    }

    OutputAccuracy check_output(std::uint32_t output, std::size_t number) {
        const ir::Parameter& parameter = graph().parameters[output];
        const Array& got = own_.results[number];
        if (other_ && other_->results[number].shape != got.shape) {
            fail(ErrorKind::run,
                 "'{}' has the shape {} on {}, and {} on {}, so they select different elements",
                 parameter.name, shape_text(got.shape.all()), own_.explanation.queue->id,
                 shape_text(other_->results[number].shape.all()), other_->explanation.queue->id);
        }
        const bool is_stored_wider = is_float(parameter.type) && is_float(got.type) &&
                                     size_of(got.type) > size_of(parameter.type);
        OutputAccuracy accuracy;
        accuracy.name = parameter.name;
        accuracy.dtype = is_stored_wider ? parameter.type : got.type;
        accuracy.elements = got.count();

        const bool takes_all = other_ && !options_.samples;
        const std::vector places =
            sample_places(got, takes_all ? 0 : options_.samples.value_or(usual_samples(graph())));
        const std::vector expected = other_ ? std::vector<Wide>() : truth().values(output, places);
        const auto place_of = [&](std::int64_t i) { return takes_all ? i : places[i]; };
        const auto pair_at = [&](std::int64_t i) {
            return Pair{
                widened(element_of(got, place_of(i))),
                other_ ? widened(element_of(other_->results[number], place_of(i))) : expected[i]};
        };
        accuracy.checked = takes_all ? got.count() : std::ssize(places);
        const std::optional<std::int64_t> worst = measure(accuracy, pair_at);
        if (!worst) return accuracy;

        const Pair pair = pair_at(*worst);
        accuracy.worst = {index_in(got.shape, place_of(*worst)), static_cast<double>(pair.got),
                          static_cast<double>(pair.expected), inputs_at(output, place_of(*worst))};
        // The nearest number is no loss.
        if (accuracy.ulp.max > 0.5)
            accuracy.cause =
                find_cause(truth(), output, place_of(*worst), std::abs(pair.got - pair.expected),
                           Tracer(flushes()), kernel_.unit().source());
        return accuracy;
    }

    static Shape index_in(const Axes& shape, std::int64_t place) {
        Shape index(shape.size());
        for (int axis = shape.size() - 1; axis >= 0; place /= shape[axis--])
            index[axis] = place % shape[axis];
        return index;
    }

    /// The numbers, and the arrays that give that element one value or one row.
    std::vector<std::pair<std::string, std::string>> inputs_at(std::uint32_t output,
                                                               std::int64_t place) const {
        constexpr int most_shown = 16;
        const ir::Parameter& result = graph().parameters[output];
        const graph::Id root = graph().output_of(output);
        const std::vector sources = graph().sources_of(graph()[root].operands);
        const bool takes_all = graph()[sources.back()].spans_launch();
        std::vector<std::pair<std::string, std::string>> values;
        for (std::uint32_t i = 0; i < inputs_.size(); ++i) {
            const ir::Parameter& input = graph().parameters[i];
            if (inputs_[i].number) values.emplace_back(input.name, inputs_[i].number->text());
            const bool is_source = takes_all || std::ranges::binary_search(sources, i);
            if (inputs_[i].number || input.whole_axes > 0 || result.whole_axes > 0 || !is_source)
                continue;

            const Array& array = inputs_[i].array;
            const Shape index = index_in((*shapes_)[root], place / result.width);
            const int rank = runtime::outer_rank(input, array);
            std::int64_t first = 0;
            for (int axis = 0; axis < rank; ++axis)
                first = first * array.shape[axis] +
                        index[index.size() - rank + axis] % array.shape[axis];
            std::vector<std::string> row;
            for (int c = 0; c < std::min(input.width, most_shown); ++c)
                row.push_back(element_of(array, first * input.width + c).text());
            if (input.width > most_shown) row.emplace_back("...");
            values.emplace_back(input.name,
                                input.has_row ? fmt::format("[{}]", join(row)) : row[0]);
        }
        return values;
    }

    runtime::Kernel& kernel_;
    const CheckOptions& options_;
    std::vector<Argument> inputs_;
    runtime::Slots slots_;
    std::optional<runtime::CallShapes> shapes_;
    Outcome own_;
    std::optional<Outcome> other_;
    std::optional<Truth> truth_;
};

}  // namespace

Accuracy check(runtime::Kernel& kernel, const runtime::Call& call, const CheckOptions& options) {
    const IeeeMode mode;
    Accuracy accuracy;
    std::vector<Array> none;
    runtime::Call flat = call;
    flat.results = &none;
    const runtime::CompositeCall composite(kernel, flat);
    std::vector<Argument> fields = composite.fields_of(call);
    flat.arguments = fields;
    run_interruptibly(call.progress,
                      [&] { accuracy = Checker(composite.kernel(), flat, options).run(); });
    return accuracy;
}

}  // namespace fw::accuracy
