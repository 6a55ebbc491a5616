#include <algorithm>
#include <cfloat>
#include <list>

#include "accuracy/check.h"
#include "accuracy/wide.h"
#include "bench/studies.h"
#include "devices/host/host_device.h"
#include "runtime/memory/structs.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"

namespace fw::bench {
namespace {

using runtime::Argument;
using runtime::Array;
using runtime::cpu_queue;
using runtime::Queue;

/// The share of elements that differ by more than rounding would explain.
double mismatched_share(const Array& got, const Array& expected) {
    static runtime::Kernel& comparison = *new runtime::Kernel(
        "_scale = mean(where(isfinite(b), abs(b), 0))\n"
        "mean(where((a == b) | (isnan(a) & isnan(b)) | (isfinite(b) & (abs(a - b) <= tolerance * "
        "(abs(b) + _scale))), 0, 1))",
        {.device = "cpu", .dtype = DType::float64});
    if (got.count() == 0) return 0;
    if (got.element != nullptr) {
        double most = 0;
        for (const Struct::Field& field : got.element->fields)
            most = std::max(most, mismatched_share(*field_of(got, field.name),
                                                   *field_of(expected, field.name)));
        return most;
    }
    std::array arguments{
        Argument{"a", std::nullopt, got}, Argument{"b", std::nullopt, expected},
        Argument{"tolerance", Scalar::of(std::max(
                                  1e-4, static_cast<double>(accuracy::ulp_of(
                                            1, is_float(got.type) ? got.type : DType::float64))))}};
    std::vector<Array> results;
    wait(comparison.run({.arguments = arguments, .results = &results}));
    return Scalar::load(results[0].type, devices::host_pointer(results[0].origin)).as_double();
}

/// The workload at one size, and the CPU's answer to it.
class Problem {
public:
    Problem(Workload workload, runtime::Kernel& on_cpu)
        : workload_(std::move(workload)),
          parameters_(on_cpu.signature()),
          order_(outputs_in_order(on_cpu.signature())),
          size_(std::max<std::int64_t>(elements_of(workload_, on_cpu), 1)) {
        std::vector<Argument> own = inputs_on(cpu_queue());
        wait(on_cpu.run({.arguments = own, .shape = workload_.shape, .results = &expected_}));
    }

    std::int64_t size() const { return size_; }
    const Workload& workload() const { return workload_; }

    /// With the arrays at `home`.
    Point measure(runtime::Kernel& kernel, Queue& home, const Plan& plan,
                  runtime::Explanation* explanation = nullptr) const {
        const std::vector<Argument> arguments = arguments_on(home);
        std::vector<Argument> own;
        const auto call = [&](runtime::Explanation* told = nullptr) {
            own = arguments;
            wait(kernel.run({.arguments = own, .shape = workload_.shape, .explanation = told}));
        };
        if (explanation != nullptr) {
            call(explanation);
            return time_calls([&] { call(); }, plan);
        }
        return verify_and_time(arguments, [&] { call(); }, plan);
    }

    Point measure_plain_loop(const Plan& plan) const {
        const std::vector<Argument> arguments = arguments_on(cpu_queue());
        std::vector<float*> arrays;
        for (const Argument& argument : arguments) {
            if (!argument.number)
                arrays.push_back(
                    reinterpret_cast<float*>(devices::host_pointer(argument.array.origin)));
        }
        return verify_and_time(
            arguments, [&] { workload_.plain_loop(arrays.data(), size_); }, plan);
    }

private:
    std::vector<Argument> inputs_on(Queue& home) const {
        std::vector<Argument> arguments = workload_.inputs;
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            if (!arguments[i].number && (!home.is_host || parameters_[i].is_output()))
                arguments[i].array = upload(home, arguments[i].array);
        }
        return arguments;
    }

    /// One for each parameter that takes one.
    std::vector<Argument> arguments_on(Queue& home) const {
        std::vector<Argument> arguments = inputs_on(home);
        for (std::size_t i = 0; i < order_.size(); ++i) {
            if (parameters_[order_[i]].is_input()) continue;
            const Array output = like(
                expected_[i], Array::allocate(cpu_queue(), expected_[i].type, expected_[i].shape));
            poison(output);
            arguments.push_back({.array = home.is_host ? output : upload(home, output)});
        }
        return arguments;
    }

    Point verify_and_time(const std::vector<Argument>& arguments, FunctionRef<void()> call,
                          const Plan& plan) const {
        call();
        double mismatched = 0;
        for (std::size_t i = 0; i < order_.size(); ++i) {
            const Array& got = arguments[order_[i]].array;
            mismatched = std::max(
                mismatched,
                mismatched_share(got.is_on_host() ? got : upload(cpu_queue(), got), expected_[i]));
        }
        Point point = time_calls(call, plan);
        point.size = size_;
        point.mismatched = mismatched;
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            if (!arguments[i].number)
                point.bytes += (parameters_[i].role == ir::Role::inout ? 2.0 : 1.0) *
                               static_cast<double>(arguments[i].array.bytes());
        }
        return point;
    }

    Workload workload_;
    runtime::Parameters parameters_;
    std::vector<std::uint32_t> order_;
    std::int64_t size_;
    std::vector<Array> expected_;
};

class MapStudy {
public:
    MapStudy(const Workload& workload, const Plan& plan)
        : workload_(workload),
          plan_(plan),
          on_cpu_(kernel_on(cpu_queue(), "auto")),
          sizes_(sizes()) {}

    Study run() {
        std::vector<Runner> runners{
            {{"cpu"}, [this] { return problem_->measure(on_cpu_, cpu_queue(), plan_); }}};
        if (workload_.plain_loop != nullptr)
            runners.push_back(
                {{"cpu", "plain loop"}, [this] { return problem_->measure_plain_loop(plan_); }});
        const Stopwatch watch;
        const Problem smallest = problem_of(sizes_[0]);
        add_accuracy(cpu_queue(), on_cpu_, smallest);
        for (Queue* queue : std::span(plan_.devices).subspan(1)) {
            try {
                // The sizes matter more than the tuning, so most of the time is kept for them.
                runtime::Kernel& kernel = watch.seconds() < plan_.most_seconds / 3
                                              ? tuned_for(*queue)
                                              : kernel_on(*queue, "auto");
                add_accuracy(*queue, kernel, smallest);
                for (Queue* home : {queue, &cpu_queue()})
                    runners.push_back({{queue->id, "", home->is_host}, [this, &kernel, home] {
                                           return problem_->measure(kernel, *home, plan_);
                                       }});
            } catch (const Error& error) {
                runners.push_back({{.device = queue->id, .note = error.what()}, nullptr});
            }
        }
        Plan rest = plan_;
        rest.most_seconds -= watch.seconds();
        study_.series = climb(std::move(runners), sizes_, 1, rest,
                              [&](std::int64_t size) { problem_ = problem_of(size); });
        return study_;
    }

private:
    runtime::Kernel& kernel_on(const Queue& queue, const std::string& variant) {
        Options options = workload_.kernel->options();
        options.device = queue.id;
        options.precision = plan_.precision;
        options.variant = variant;
        return kernels_.emplace_back(*workload_.kernel, options);
    }

    Problem problem_of(std::int64_t size) const {
        return {resized(workload_, on_cpu_, size), on_cpu_};
    }

    /// As they will be, once rounded to whole rows.
    std::vector<std::int64_t> sizes() const {
        const std::int64_t row =
            std::max<std::int64_t>(elements_of(resized(workload_, on_cpu_, 1), on_cpu_), 1);
        if (!can_resize(workload_, on_cpu_)) return {row};
        std::vector<std::int64_t> all =
            plan_.sizes.empty() ? growing_sizes(1 << 12, 1 << 24, plan_.is_quick ? 4 : 2)
                                : plan_.sizes;
        for (std::int64_t& size : all) size = std::max(size - size % row, row);
        all.erase(std::ranges::unique(all).begin(), all.end());
        return all;
    }

    /// Races its variants at the first size that takes long enough to tell them apart.
    runtime::Kernel& tuned_for(Queue& queue) {
        plan_.tell(queue.id);
        const double setup_before = setup_seconds();
        runtime::Kernel* best = &kernel_on(queue, "auto");
        runtime::Explanation explanation;
        Plan hasty = plan_;
        hasty.is_quick = true;
        std::optional<Problem> problem;
        for (std::size_t i = 0; i < sizes_.size(); i += i + 2 < sizes_.size() ? 2 : 1) {
            problem = problem_of(sizes_[i]);
            if (problem->measure(*best, queue, hasty, &explanation).seconds > 1e-3) break;
        }
        const bool compiles_slowly = setup_seconds() - setup_before > 0.3;
        if (explanation.launches.size() != 1 || (plan_.is_quick && compiles_slowly)) return *best;
        std::vector<std::string> names;
        for (const Tuning& tuning : explanation.launches[0].candidates)
            names.push_back(tuning.name());
        double least = DBL_MAX;
        add_sweep(
            study_.tuning, {queue.id, problem->size()}, names, plan_, [&](const std::string& name) {
                runtime::Kernel& kernel = kernel_on(queue, name);
                const double seconds = problem->measure(kernel, queue, plan_, &explanation).seconds;
                if (seconds < least) best = &kernel;
                least = std::min(least, seconds);
                return seconds;
            });
        return *best;
    }

    void add_accuracy(const Queue& queue, runtime::Kernel& kernel, const Problem& problem) try {
        std::vector<Argument> inputs = problem.workload().inputs;
        const Accuracy found =
            accuracy::check(kernel, {.arguments = inputs, .shape = problem.workload().shape},
                            {.samples = plan_.is_quick ? 256 : 2048});
        for (const OutputAccuracy& output : found.outputs)
            study_.accuracy.push_back(
                {queue.id, output.name, output.ulp.avg, std::min(output.ulp.max, DBL_MAX)});
    } catch (const Error& error) {
        // Not every system has a type wider than float64.
        if (error.kind() != ErrorKind::device) throw;
    }

    const Workload& workload_;
    const Plan& plan_;
    std::list<runtime::Kernel> kernels_;
    runtime::Kernel& on_cpu_;
    std::vector<std::int64_t> sizes_;
    std::optional<Problem> problem_;
    Study study_{workload_.title, "map", std::string(workload_.kernel->unit().source().text())};
};

}  // namespace

Study study_map(const Workload& workload, const Plan& plan) {
    return MapStudy(workload, plan).run();
}

}  // namespace fw::bench
