// Division and roots of doubles on Mesa's drivers for GPUs, which have no instruction for them.
#include <cmath>
#include <random>

#include "codegen/source/dialect.h"
#include "devices/host/host_device.h"
#include "devices/host/interpreted.h"
#include "harness/harness.h"
#include "ir/analysis.h"
#include "ir/rewriter.h"
#include "lang/unit.h"
#include "runtime/queue/registry.h"

namespace fw::test {
namespace {

/// Right for ordinary numbers, to an ULP or two, and wrong wherever Mesa's can be.
constexpr const char* mesas_ways = R"(
    double div(double a, double b) {
        double inverse = b != 0 && abs(b) < 0x1p-1022 ? 1e300 : 1 / b;
        return a * (abs(inverse) >= 0x1p-1022 ? inverse : 0);
    }
    double root(double x) { return abs(x) < 0x1p-1022 ? 0 : sqrt(abs(x)); })";

class Roughener final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

private:
    ir::Value replace(const ir::Inst& inst, const ir::Values& args) override {
        if (inst.type != ir::Type::float64 || (inst.op != ir::Op::div && inst.op != ir::Op::sqrt))
            return Rewriter::replace(inst, args);
        const lang::Unit model("model", mesas_ways);
        return inline_call(out_, model.translate_library(inst.op == ir::Op::div ? "div" : "root"),
                           args)[0];
    }
};

class Lister final : public Generator {
    std::string write(const Code& code, const Target& /*target*/) const override {
        return to_text(code.function);
    }
};

template <bool is_guarded>
class MesaGpu final : public devices::HostDevice, devices::Compiler {
public:
    MesaGpu()
        : HostDevice({.traits = codegen::source::vulkan_dialect().traits(false),
                      .generator = std::make_shared<Lister>()}) {
        target.traits.has_mad = false;
        target.traits.has_rough_double_division = is_guarded;
    }

    static devices::Devices discover() {
        devices::Devices all;
        all.push_back(std::make_unique<MesaGpu>());
        return all;
    }

private:
    devices::Description describe() const override { return {"a model of Mesa"}; }
    const Compiler* compiler() override { return this; }
    std::unique_ptr<devices::Program> load(const Code& code, const std::string&) override {
        Code rough{ir::rewritten<Roughener>(code.function), code.variant};
        rough.variant.is_reproducible = false;
        return devices::interpret(rough);
    }
    std::string fingerprint() const override { return "model"; }
    std::string compile(const std::string& source) const override { return source; }
};

Doubles on_mesa(const char* device, const char* text, Precision precision, const auto&... arrays) {
    runtime::add_backend({"guarded", MesaGpu<true>::discover});
    runtime::add_backend({"unguarded", MesaGpu<false>::discover});
    const Kernel kernel(text, {.device = device, .precision = precision});
    return kernel.evaluate(arrays...).at(0).template to_vector<double>();
}

constexpr const char* quotient = "double f(double a, double b) { return a / b; }";
constexpr const char* square_root = "double f(double x) { return sqrt(x); }";

TEST(RoughDoubles, TheModelHasTheFault) {
    EXPECT_EQ(on_mesa("unguarded", quotient, Precision::precise, Doubles{1e308}, Doubles{1e308}),
              Doubles{0});
}

TEST(RoughDoubles, AreRightAtTheEdges) {
    Doubles edges{NAN};
    for (const double x : {0.0, 0x1p-1074, 0x1p-1030, 0x1p-1022, 0.25, 1.0, 0x1p1023, HUGE_VAL})
        edges.insert(edges.end(), {x, -x});
    Doubles a{1e308, 1e-310, 49, 3 * 0x1p1022};
    Doubles b{1e308, 1e-310, 49, 3};
    for (const double x : edges) {
        a.insert(a.end(), edges.size(), x);
        b.insert(b.end(), edges.begin(), edges.end());
    }
    Doubles quotients(a.size());
    Doubles roots(edges.size());
    std::ranges::transform(a, b, quotients.begin(), std::divides());
    std::ranges::transform(edges, roots.begin(), [](double x) { return std::sqrt(x); });
    for (const Precision precision :
         {Precision::fast, Precision::precise, Precision::reproducible}) {
        EXPECT_TRUE(identical(on_mesa("guarded", quotient, precision, a, b), quotients));
        EXPECT_TRUE(identical(on_mesa("guarded", square_root, precision, edges), roots));
    }
}

TEST(RoughDoubles, AreWithinAnUlpOverTheWholeRange) {
    std::mt19937_64 random(22);  // NOLINT(bugprone-random-generator-seed)
    Doubles a(20000);
    Doubles b(a.size());
    for (Doubles* values : {&a, &b})
        std::ranges::generate(*values, [&] { return std::bit_cast<double>(random()); });
    const Doubles got = on_mesa("guarded", quotient, Precision::precise, a, b);
    for (std::size_t i = 0; i < a.size(); ++i) {
        const double right = a[i] / b[i];
        ASSERT_TRUE(std::isnan(right) ? std::isnan(got[i]) : std::nextafter(got[i], right) == right)
            << a[i] << " / " << b[i] << " gave " << got[i];
    }
}

}  // namespace
}  // namespace fw::test
