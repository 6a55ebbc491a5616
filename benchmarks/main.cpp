// Races flopwise against its peers. With no arguments, it runs each part that the machine can.
#include <algorithm>
#include <cstdio>
#include <map>

#include "resident.h"

int main(int argc, char** argv) try {
    const std::map<std::string, void (*)()> known{{"cpu", benchmark_cpu},
                                                  {"cuda", benchmark_cuda},
                                                  {"apis", benchmark_compute_apis},
                                                  {"gles", benchmark_gles},
                                                  {"reproducible", benchmark_reproducible},
                                                  {"auto", benchmark_auto},
                                                  {"streaming", benchmark_streaming}};
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
    std::vector<std::string> parts(argv + 1, argv + argc);
    if (parts.empty()) {
        parts = {"cpu", "cuda", "apis", "gles", "reproducible"};
        if (std::ranges::count(real_gpus(), "cuda:0", &fw::Device::id) == 0)
            std::erase(parts, "cuda");
    }
    for (const std::string& part : parts) {
        if (!known.contains(part))
            throw std::invalid_argument(
                "usage: benchmark_maps [cpu] [cuda] [apis] [gles] [reproducible] [auto] "
                "[streaming]");
        known.at(part)();
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
