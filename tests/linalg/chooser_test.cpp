#include <thread>

#include "devices/cpu/processor.h"
#include "devices/cpu/tiled_product.h"
#include "devices/cuda/split/split.h"
#include "devices/host/host_device.h"
#include "devices/host/interpreted.h"
#include "harness/matrices.h"
#include "runtime/queue/registry.h"

namespace fw::test {
namespace {

using namespace devices;

enum class Manner : std::uint8_t { quick, slow, wrong, declining, missing };

class RiggedMultiplier final : public Multiplier {
public:
    explicit RiggedMultiplier(Manner manner) : manner_(manner) {}

    bool multiply(const Product& product) override {
        if (manner_ == Manner::declining) return false;
        if (manner_ == Manner::slow) std::this_thread::sleep_for(std::chrono::milliseconds(50));
        Product given = product;
        if (manner_ == Manner::wrong) given.alpha *= 1.01;
        return real_->multiply(given);
    }

private:
    Manner manner_;
    std::unique_ptr<Multiplier> real_ = cpu::make_tiled_multiplier(cpu::host_isa());
};

/// Its vendor is the favourite, and its own tiled method the one rival.
class RiggedDevice final : public HostDevice {
public:
    RiggedDevice(Manner vendor, Manner tiled) : vendor_(vendor), tiled_(tiled) {
        features.has_tuned_vendor = true;
    }

private:
    Description describe() const override { return {"rigged"}; }
    const Compiler* compiler() override { return nullptr; }
    std::unique_ptr<Program> load(const Code& code, const std::string& /*blob*/) override {
        return interpret(code);
    }
    bool offers(Method method) const override { return method != Method::split; }
    std::unique_ptr<Multiplier> load_multiplier(Method method, CachedCompile /*compile*/) override {
        const Manner manner = method == Method::vendor ? vendor_ : tiled_;
        if (manner == Manner::missing) throw Error(ErrorKind::device, "install the library");
        return std::make_unique<RiggedMultiplier>(manner);
    }

    Manner vendor_;
    Manner tiled_;
};

template <Manner vendor, Manner tiled>
void add_device(std::string_view name) {
    runtime::add_backend({name, [] {
                              Devices devices;
                              devices.push_back(std::make_unique<RiggedDevice>(vendor, tiled));
                              return devices;
                          }});
}

linalg::Report multiply(const MatmulOptions& options, std::int64_t size = 20) {
    const Dense x = Dense::whole({size, size}, 1);
    const Array c = Dense::filled(x.shape, 1).on(fw::Device("cpu"));
    linalg::Report report =
        reported_matmul(x.on(fw::Device("cpu")), x.on(fw::Device("cpu")), c, options);
    EXPECT_EQ(Dense::of(c).values,
              product_of(x, x, 1, options.beta, Dense::filled(x.shape, 1)).values);
    return report;
}

TEST(Chooser, RemembersTheWinnerForItsClassOfShapes) {
    add_device<Manner::slow, Manner::quick>("overtaken");
    EXPECT_EQ(multiply({.device = "overtaken", .beta = 2, .variant = "tune"}).variant, "tiled");
    EXPECT_EQ(multiply({.device = "overtaken"}, 30).variant, "tiled");
    EXPECT_EQ(multiply({.device = "overtaken"}, 40).variant, "vendor");
}

TEST(Chooser, AWrongRivalLoses) {
    add_device<Manner::slow, Manner::wrong>("cheated");
    EXPECT_EQ(multiply({.device = "cheated", .variant = "tune"}).variant, "vendor");
}

TEST(Chooser, AMissingLibraryMattersOnlyIfItIsNamed) {
    add_device<Manner::missing, Manner::quick>("bare");
    EXPECT_EQ(multiply({.device = "bare"}).variant, "tiled");
    EXPECT_TRUE(fails(ErrorKind::device, "install the library",
                      [] { multiply({.device = "bare", .method = Method::vendor}); }));
}

TEST(Chooser, AnotherWayTakesWhatOneDeclines) {
    add_device<Manner::declining, Manner::quick>("choosy");
    const linalg::Report report =
        multiply({.device = "choosy", .method = Method::vendor, .beta = 2});
    EXPECT_EQ(report.variant, "tiled");
    EXPECT_EQ(report.declined, "vendor");
}

TEST(SplitKernels, CompileWithoutAGpu) {
    try {
        const fw::Device has_nvrtc("simulated");
    } catch (const Error& error) {
        GTEST_SKIP() << error.what();
    }
    const auto compile = [](const Compiler& compiler, const std::string& source) {
        return compiler.compile(source);
    };
    EXPECT_TRUE(cuda::split::compile_kernels(13, compile).starts_with("\177ELF"));
}

}  // namespace
}  // namespace fw::test
