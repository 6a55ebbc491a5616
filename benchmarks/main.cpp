// Races flopwise against its peers: `benchmark_maps [cpu] [cuda]`. By default, all that are
// present.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <span>

#include "workloads.h"

int main(int argc, char** argv) try {
    std::vector<std::string> parts(argv + 1, argv + argc);
    if (parts.empty()) {
        for (const fw::Device& device : fw::Device::all()) {
            if (device.id() == "cpu" || device.id() == "cuda:0")
                parts.push_back(device.id().substr(0, 4));
        }
    }
    for (const std::string& part : parts) {
        if (part == "cpu") {
            benchmark_cpu();
        } else if (part == "cuda") {
            benchmark_cuda();
        } else if (part == "first-call") {
            time_first_call();
        } else {
            throw std::invalid_argument("usage: benchmark_maps [cpu] [cuda]");
        }
        std::fflush(stdout);
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
