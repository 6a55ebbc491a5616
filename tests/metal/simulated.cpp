// In a test program with this file, the device 'metal' is the real back end on the simulator.
#include "metal/simulated.h"
#include <cstdlib>
#include "devices/metal/metal.h"
#include "harness/harness.h"
#include "runtime/queue/registry.h"

namespace fw::test::metal {
namespace {

devices::Devices discover_simulated() {
    devices::Devices all = devices_of(simulated_api());
    for (const auto& device : all) {
        device->features.is_software = true;
        // So that each array is a new buffer, full of NaNs.
        device->limits.most_spare_bytes = 0;
    }
    return all;
}

/// Once the queue is idle, only what lasts may be left.
class LeakCheck final : public testing::Environment {
    void TearDown() override {
        runtime::find_device("metal")->finish();
        std::map live = live_objects();
        for (const char* lasting :
             {"MTLDevice", "MTLCommandQueue", "MTLBuffer", "MTLComputePipelineState"})
            live.erase(lasting);
        EXPECT_EQ(live, decltype(live)());
    }
};

const bool is_installed = [] {
    runtime::add_backend({"metal", discover_simulated});
    return testing::AddGlobalTestEnvironment(new LeakCheck) != nullptr;
}();

}  // namespace

const devices::metal::Api& simulated_api() {
    static const auto* const api = [] {
        setenv("FLOPWISE_METAL_VALIDATE", "1", 1);
        const std::string path = METAL_SIMULATOR_LIBRARY;
        return new devices::metal::Api({path, path, path, path});
    }();
    return *api;
}

}  // namespace fw::test::metal
