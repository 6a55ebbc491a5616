#include <thread>

#include "devices/host/host_device.h"
#include "devices/host/interpreted.h"
#include "harness/harness.h"
#include "ir/analysis.h"
#include "runtime/queue/registry.h"

namespace fw::test {
namespace {

using namespace devices;

enum Way : std::uint8_t { slow = 1, quick, quickest_but_wrong, unbuildable };

std::array<int, 5> launches_of{};

/// Writes a constant to its one output, and takes as long as its way says.
class RiggedProgram final : public Program {
public:
    explicit RiggedProgram(int way) : way_(way) {}

    void launch(const Launch& launch) override {
        ++launches_of.at(way_);
        if (way_ != quickest_but_wrong)
            std::this_thread::sleep_for(std::chrono::milliseconds(way_ == slow ? 20 : 1));
        std::fill_n(reinterpret_cast<float*>(host_pointer(launch.operands[0].origin)),
                    launch.elements(), way_ == quickest_but_wrong ? 666 : 1);
    }

private:
    int way_;
};

class RiggedGenerator final : public Generator {
    std::vector<Tuning> tunings(const Code& /*code*/, const Target& /*target*/) const override {
        std::vector<Tuning> all;
        for (const int way : {slow, unbuildable, quickest_but_wrong, quick})
            all.push_back({Tuning::Route::threads, way});
        return all;
    }
    std::string write(const Code& code, const Target& /*target*/) const override {
        return to_text(code.function) + code.variant.tuning.name();
    }
};

class RiggedDevice final : public HostDevice, Compiler {
public:
    RiggedDevice() : HostDevice({.generator = std::make_shared<RiggedGenerator>()}) {}

private:
    Description describe() const override { return {"rigged"}; }
    const Compiler* compiler() override { return this; }
    std::unique_ptr<Program> load(const Code& code, const std::string& /*blob*/) override {
        if (code.variant.tuning.elements == unbuildable)
            throw Error(ErrorKind::device, "too large");
        return std::make_unique<RiggedProgram>(code.variant.tuning.elements);
    }
    std::string fingerprint() const override { return "rigged"; }
    std::string compile(const std::string& source) const override { return source; }
};

Kernel rigged(const std::string& text, const std::string& variant) {
    runtime::add_backend({"rigged", [] {
                              Devices all;
                              all.push_back(std::make_unique<RiggedDevice>());
                              return all;
                          }});
    launches_of = {};
    return Kernel(text, {.device = "rigged", .variant = variant});
}

TEST(Tuner, DoesNotSlowAKernelThatHasCostLittle) {
    const Kernel kernel = rigged("float f() { return 1; }", "auto");
    const Array y = fw::Device("rigged").empty({1 << 16}, DType::float32);
    for (int i = 0; i < 20; ++i) kernel(y);
    EXPECT_EQ(launches_of, (std::array{0, 20, 0, 0, 0}));
}

TEST(Tuner, KeepsAndRemembersTheFastestThatIsRight) {
    const char* text = "float f() { return 2; }";
    const Kernel kernel = rigged(text, "tune");
    Floats y(1000);
    kernel(y);
    EXPECT_GT(launches_of[quickest_but_wrong], 0);
    EXPECT_EQ(y, Floats(1000, 1));
    rigged(text, "auto")(y);
    EXPECT_EQ(launches_of, (std::array{0, 0, 1, 0, 0}));
}

TEST(Watchdog, LongerLoopsGetSmallerLaunches) {
    const runtime::Executable executable{
        .program = nullptr, .faults = nullptr, .cost = 1000, .loop_bounds = {0}};
    const auto part_size = [&](double most_work, std::int64_t steps) {
        Operand bound{.origin = steps};
        return executable.part_size({.most_elements = 1 << 30, .most_work = most_work},
                                    {.operands = {&bound, 1}});
    };
    EXPECT_EQ(part_size(0, 1'000'000), 1 << 30);
    EXPECT_EQ(part_size(1e11, 10), 100'000'000);
    EXPECT_EQ(part_size(1e11, 100L * ir::assumed_trips), 1'000'000);
}

}  // namespace
}  // namespace fw::test
