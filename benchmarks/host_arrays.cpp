// Arrays in the host's memory: what `auto` chooses, and how fast they stream.
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <future>

#include "resident.h"

namespace {

/// The first `count` of each array, the scalars after the inputs.
class Arguments {
public:
    Arguments(const Workload& workload, const std::vector<fw::Array>& inputs,
              const std::vector<fw::Array>& outputs, std::int64_t count) {
        for (const fw::Array& input : inputs) arrays.push_back(input.slice(0, 0, count));
        for (const fw::Array& output : outputs) arrays.push_back(output.slice(0, 0, count));
        list.assign(arrays.begin(), arrays.end());
        list.insert(list.begin() + std::ssize(inputs), workload.scalars.begin(),
                    workload.scalars.end());
    }

    std::function<void(int)> calls_of(const fw::Kernel& kernel) const {
        return repeated([&] { kernel.launch_list(list).wait(); });
    }

    std::vector<fw::Array> arrays;
    std::vector<fw::Arg> list;
};

struct Tally {
    int cells = 0;
    int near = 0;
    double worst = 0;

    /// The last entrant is `auto`. Drops those that are hopelessly behind on a long call.
    void add(const std::string& title, std::vector<Entrant> entrants,
             std::vector<std::string>& dropped) {
        std::erase_if(entrants, [&](const Entrant& entrant) {
            return std::ranges::count(dropped, entrant.name) > 0;
        });
        double call = 0;
        double spent = 0;
        for (int i = 0; i < 8 || (spent < 0.1 && i < 2000); ++i)
            spent += call = seconds_for([&] { entrants.back().run(1); });
        const std::vector<double> times =
            race(entrants, static_cast<int>(1 + 2e-4 / call), {call > 0.1 ? 2 : 4, 1});
        const auto best = std::min_element(times.begin(), times.end() - 1);
        const bool is_near = times.back() <= std::max(1.15 * *best, *best + 5e-6);
        ++cells;
        near += is_near ? 1 : 0;
        worst = std::max(worst, times.back() / *best);
        fmt::print("  {:<26}{:<10}{:>12.1f} us, auto {:.2f}{}\n", title,
                   entrants[best - times.begin()].name, 1e6 * *best, times.back() / *best,
                   is_near ? "" : " (off)");
        for (std::size_t i = 0; i + 1 < times.size(); ++i) {
            if (times[i] > 0.01 && times[i] > 3 * *best) dropped.push_back(entrants[i].name);
        }
    }
};

/// Equal kernels share what they have timed, and `auto` must learn for itself.
std::string altered(std::string text) {
    return text.replace(text.find('.') + 1, 1, "5");
}

void race_auto(Workload workload, const fw::Device& gpu, Tally& tally) {
    std::vector<Floats> results(workload.inputs.size(), Floats(workload.inputs[0].size()));
    std::vector<fw::Array> inputs;
    std::vector<fw::Array> outputs;
    std::ranges::transform(workload.inputs, std::back_inserter(inputs), view);
    std::ranges::transform(results, std::back_inserter(outputs), view);
    const Resident resident(workload, gpu);
    std::vector<std::pair<std::string, fw::Kernel>> fixed{
        {"cpu", fw::Kernel(workload.text, {.device = "cpu"})}};
    for (const fw::Device& device : real_gpus())
        fixed.emplace_back(device.id(), fw::Kernel(workload.text, {.device = device.id()}));
    const fw::Kernel on_gpu(workload.text, {.device = gpu.id()});
    const fw::Kernel free(altered(workload.text));
    const std::string name = workload.title.substr(0, workload.title.find(','));

    std::vector<std::string> dropped;
    for (int power = 8; power <= 28; ++power) {
        const Arguments on_host(workload, inputs, outputs, 1L << power);
        std::vector<Entrant> entrants;
        entrants.reserve(fixed.size() + 1);
        for (const auto& [id, kernel] : fixed) entrants.push_back({id, on_host.calls_of(kernel)});
        entrants.push_back({"auto", on_host.calls_of(free)});
        tally.add(fmt::format("{}, 2^{}, host", name, power), entrants, dropped);

        const Arguments there(workload, resident.inputs, resident.outputs, 1L << power);
        std::vector<std::string> none;
        tally.add(fmt::format("{}, 2^{}, resident", name, power),
                  {{gpu.id(), there.calls_of(on_gpu)}, {"auto", there.calls_of(free)}}, none);
    }
    verify(altered(workload.text), inputs, workload.scalars, outputs[0], workload.tolerance);
}

void race_under_limit(const fw::Device& gpu) {
    constexpr std::int64_t count = 1L << 30;
    const fw::Device cpu("cpu");
    const fw::Array x =
        fw::Kernel("float f() { return 10 * random_uniform(1, 0); }", {.device = "cpu"})
            .evaluate(fw::Over{{count}})[0];
    const std::array ys{cpu.empty({count}, fw::DType::float32),
                        cpu.empty({count}, fw::DType::float32)};
    const fw::Kernel kernel(damped_text, {.device = gpu.id()});
    const auto under = [&](std::size_t limit, const fw::Array& y) {
        return repeated([&, limit] {
            gpu.set_memory_limit(limit);
            kernel(x, y);
        });
    };
    const std::vector<double> times =
        race({{"", under(SIZE_MAX, ys[0])}, {"", under(256 << 20, ys[1])}}, 1, {2, 0});
    gpu.set_memory_limit(SIZE_MAX);
    print_row("damped, 8 GiB in all", "no limit", times[0], times[0]);
    print_row("", "a limit of 256 MiB", times[1], times[0]);
    verify(damped_text, {x}, {}, ys[0], 2e-6);
    if (!std::ranges::equal(ys[0].span<float>(), ys[1].span<float>()))
        throw std::runtime_error("the limit changed the results");
}

/// The share of a core that the process uses until a long launch calls back.
double load_while_waiting(const fw::Device& gpu) {
    const Workload workload = orbit_workload(20);
    const Resident resident(workload, gpu);
    const fw::Kernel kernel(orbit_text, {.device = gpu.id()});
    const auto launch = [&](int steps) {
        return kernel.launch(resident.inputs[0], resident.inputs[1], steps, resident.outputs[0],
                             resident.outputs[1]);
    };
    launch(100).wait();
    const double trial = seconds_for([&] { launch(1000).wait(); });
    const fw::Event event = launch(static_cast<int>(1000 * 0.3 / trial));
    std::promise<void> ended;
    const std::clock_t before = std::clock();
    const double seconds = seconds_for([&] {
        event.then([&](const std::exception_ptr&) { ended.set_value(); });
        ended.get_future().wait();
    });
    return static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / seconds;
}

}  // namespace

void benchmark_auto() {
    const fw::Device gpu = real_gpus().at(0);
    fmt::print("The best fixed device, and auto's time as a multiple of its\n");
    Tally tally;
    for (const auto make : {linear_workload, damped_workload, orbit_workload})
        race_auto(make(28), gpu, tally);
    fmt::print(
        "auto is within 15% or 5 us in {} of {} cells, and at worst takes {:.2f} times as long\n",
        tally.near, tally.cells, tally.worst);
}

void benchmark_streaming() {
    const std::vector<fw::Device> gpus = real_gpus();
    Floats x = uniform(1L << 28, 100);
    Floats y(x.size());
    fmt::print("Host arrays in and out, beside the first\n");
    std::vector<Entrant> entrants;
    for (const fw::Device& gpu : gpus) {
        // It has neither pinned memory nor overlap.
        if (gpu.id().starts_with("gles")) continue;
        const fw::Kernel kernel(linear_text, {.device = gpu.id()});
        const std::array shared{gpu.shared({std::ssize(x)}, fw::DType::float32),
                                gpu.shared({std::ssize(x)}, fw::DType::float32)};
        view(x).download(shared[0]);
        for (const auto& [in, out] : {std::array{view(x), view(y)}, shared}) {
            std::ranges::fill(out.span<float>(), 0);
            entrants.push_back({gpu.id() + (entrants.size() % 2 == 1 ? ", shared arrays" : ""),
                                repeated([kernel, from = in, to = out] { kernel(from, to); })});
            entrants.back().run(1);
            verify(linear_text, {in}, {}, out, 2e-6);
        }
    }
    const std::vector<double> times = race(entrants, 1, {1, 0});
    for (std::size_t i = 0; i < times.size(); ++i)
        print_row(i == 0 ? "linear, 2^28" : "", entrants[i].name, times[i], times[0]);
    entrants.clear();
    race_under_limit(gpus.at(0));
    for (const fw::Device& gpu : gpus)
        fmt::print("  waiting for a callback from {} takes {:.1f}% of a core\n", gpu.id(),
                   100 * load_while_waiting(gpu));
}
