#include "devices/cuda/toolkit.h"
#include <algorithm>
#include <vector>
#include "support/fail.h"
#include "support/process.h"

namespace fw::devices::cuda {
namespace {

constexpr int oldest_major = 12;
/// CUDA 13 dropped the architectures before this one.
constexpr int oldest_architecture_of_13 = 75;

}  // namespace

int newest_major_for(int architecture, int driver_major) {
    return architecture < oldest_architecture_of_13 ? std::min(oldest_major, driver_major)
                                                    : driver_major;
}

std::string package_for(std::string_view package, int major) {
    return major <= oldest_major ? fmt::format("{}-cu{}", package, oldest_major)
                                 : fmt::format("{}=={}.*", package, major);
}

SharedLibrary find_in_toolkit(std::string_view name, int newest_major, const char* variable,
                              std::string_view package) {
    if (auto chosen = SharedLibrary::open_named_by(variable)) return *chosen;
    if (newest_major < oldest_major) {
        fail(ErrorKind::device, "NVIDIA's driver is for CUDA {}; install one for CUDA {} or later",
             newest_major, oldest_major);
    }
    const std::string toolkit = environment("CUDA_HOME").value_or("/usr/local/cuda") + "/lib64/";
    std::vector<std::string> candidates;
    for (int major = newest_major; major >= oldest_major; --major) {
        candidates.push_back(fmt::format("lib{}.so.{}", name, major));
        candidates.push_back(toolkit + candidates.back());
    }
    if (auto library = SharedLibrary::open_first(candidates)) return *library;
    fail(ErrorKind::device,
         "lib{}.so.{} was not found; install the CUDA {} toolkit, or the PyPI package {} and name "
         "its library in {}",
         name, newest_major, newest_major, package_for(package, newest_major), variable);
}

}  // namespace fw::devices::cuda
