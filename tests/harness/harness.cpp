#include "harness/harness.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <iostream>

#include "harness/failing_gpu.h"
#include "harness/simulated_gpu.h"
#include "runtime/queue/registry.h"
#include "support/process.h"

namespace fw::test {
namespace {

std::string& chosen_device() {
    return immortal<std::string, struct ChosenDevice>();
}

std::filesystem::path& scratch_root() {
    return immortal<std::filesystem::path>();
}

}  // namespace

const std::string& device_id() {
    return chosen_device();
}

bool is_required(std::string_view name) {
    return environment("FLOPWISE_REQUIRE").value_or("").find(name) != std::string::npos;
}

const Features& features() {
    return runtime::find_device(device_id())->device.features;
}

TestLimits::TestLimits() : limits_(runtime::find_device(device_id())->device.limits) {}

testing::AssertionResult identical(const Doubles& got, const Doubles& expected) {
    if (got.size() != expected.size()) {
        return testing::AssertionFailure() << got.size() << " elements, not " << expected.size();
    }
    for (std::size_t i = 0; i < got.size(); ++i) {
        if (std::isnan(got[i]) && std::isnan(expected[i])) continue;
        if (got[i] == expected[i] && std::signbit(got[i]) == std::signbit(expected[i])) continue;
        return testing::AssertionFailure()
               << "element " << i << " is " << got[i] << ", not " << expected[i];
    }
    return testing::AssertionSuccess();
}

testing::AssertionResult fails(ErrorKind kind, std::string_view text,
                               const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        if (error.kind() == kind &&
            std::string_view(error.what()).find(text) != std::string_view::npos) {
            return testing::AssertionSuccess();
        }
        return testing::AssertionFailure()
               << "error of kind " << static_cast<int>(error.kind()) << ": " << error.what();
    }
    return testing::AssertionFailure() << "no error";
}

std::filesystem::path fresh_folder() {
    std::string pattern = scratch_root() / "XXXXXX";
    return mkdtemp(pattern.data());
}

int in_child(const std::function<int()>& action) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        try {
            _exit(action());
        } catch (const std::exception& error) {
            std::cerr << error.what() << '\n';
            _exit(100);
        }
    }
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

namespace {

/// An absent device skips the run, unless FLOPWISE_REQUIRE lists it.
int run_on(const std::string& id) {
    constexpr int skipped = 77;
    try {
        std::cout << "Device: " << Device(id).name() << '\n';
    } catch (const Error& error) {
        std::cout << (is_required(id) ? "Required, but " : "Skipped: ") << error.what() << '\n';
        return is_required(id) || error.kind() != ErrorKind::device ? EXIT_FAILURE : skipped;
    }
    chosen_device() = id;
    return RUN_ALL_TESTS();
}

}  // namespace
}  // namespace fw::test

int main(int argc, char** argv) {
    using namespace fw::test;
    testing::InitGoogleTest(&argc, argv);
    scratch_root() = std::filesystem::temp_directory_path();
    scratch_root() = fresh_folder();
    setenv("FLOPWISE_CACHE_DIR", fresh_folder().c_str(), 1);
    for (const char* driver_cache : {"POCL_CACHE_DIR", "MESA_SHADER_CACHE_DIR"})
        setenv(driver_cache, fresh_folder().c_str(), 0);
    unsetenv("FLOPWISE_DEVICE");
    // Among them are all the messages of Vulkan's validation layer.
    fw::on_warning([](const std::string& message) { ADD_FAILURE() << message; });
    fw::runtime::add_backend({"simulated", discover_simulated_gpu});
    fw::runtime::add_backend({"failing", discover_failing_gpu});

    const int status =
        run_on(argc == 3 && std::string_view(argv[1]) == "--device" ? argv[2] : "cpu");
    std::error_code still_in_use;
    std::filesystem::remove_all(scratch_root(), still_in_use);
    return status;
}
