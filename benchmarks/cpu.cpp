// What a warm call from C++ costs on the CPU. The rest of the CPU's figures are in race/.
#include <fmt/format.h>

#include "race.h"
#include "workloads.h"

void benchmark_cpu() {
    fmt::print("{}\n", fw::Device("cpu").name());
    Floats x = uniform(1024, 100);
    Floats y(x.size());
    const fw::Kernel kernel(linear_text, {.device = "cpu"});
    const auto loop = [&] {
        for (std::size_t i = 0; i < x.size(); ++i) y[i] = 3.4F * x[i] + 10.2F;
    };
    report_race("linear, 1,024",
                {{"a plain loop", repeated(loop)}, {"flopwise", repeated([&] { kernel(x, y); })}},
                20000);
    verify(linear_text, {view(x)}, {}, view(y), 1e-6);
}
