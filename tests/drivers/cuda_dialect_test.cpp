// NVRTC takes all that flopwise writes. scripts/nvrtc-check runs this for each release of it, and
// each architecture.
#include <fmt/format.h>

#include <set>

#include "codegen/compile.h"
#include "codegen/source/grid.h"
#include "codegen/source/targets.h"
#include "devices/cuda/nvrtc.h"
#include "drivers/nvrtc.h"
#include "export/sample.h"
#include "linalg/tiled_kernel.h"
#include "runtime/sort/sort_kernel.h"
#include "support/file.h"

namespace fw::test {
namespace {

using codegen::source::cuda_dialect;
using devices::cuda::NvrtcCompiler;

/// The default architecture is the one that differs most from that of the device 'simulated'.
testing::AssertionResult compiles(const std::string& source) try {
    static const NvrtcCompiler compiler(
        std::stoi(environment("FLOPWISE_CUDA_ARCHITECTURE").value_or("120")), 13);
    const std::string image = compiler.compile(source);
    if (image.find(codegen::source::entry_name) != image.npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the kernel is not in what NVRTC gave";
} catch (const Error& error) {
    return testing::AssertionFailure() << error.what();
}

struct Sample {
    std::string text;
    Precision precision = Precision::precise;
};

std::string all_math(std::string_view real) {
    return fmt::format(
        R"({0} f({0} x, {0} y) {{
            return x / y + sqrt(x) + rsqrt(y) + abs(x) + fma(x, y, x) + floor(x) + ceil(x) + trunc(x) +
                rint(x) + round(x) + copysign(x, y) + fmod(x, y) + exp(x) + exp2(x) + expm1(x) + log(x) +
                log2(x) + log10(x) + log1p(x) + pow(x, y) + cbrt(x) + hypot(x, y) + sin(x) + cos(x) +
                tan(x) + asin(x) + acos(x) + atan(x) + atan2(x, y) + sinh(x) + cosh(x) + tanh(x) +
                asinh(x) + acosh(x) + atanh(x) + erf(x) + erfc(x) + erfinv(x) + erfcinv(x) +
                ndtr(x) + log_ndtr(x) + gamma(x) + lgamma(x) + digamma(x) + i0(x) + i1(x) + j0(x) + j1(x) +
                min(x, y) * max(x, -y);
        }})",
        real);
}

std::vector<Sample> samples() {
    std::vector<Sample> all;
    for (const Precision precision : {Precision::fast, Precision::precise, Precision::reproducible})
        for (const char* real : {"float", "double"}) all.push_back({all_math(real), precision});
    for (const char* type : {"int", "uint", "long", "ulong", "float", "double"}) {
        // Those whose results are unused go to a group's own copies.
        all.push_back({fmt::format(
            R"({0} f({0} x, int i, inout {0} a[], inout {0} b[], inout {0} c[], inout {0} d[]) {{
            atomicAdd(a[i], x); atomicMin(b[i], x); atomicMax(c[i], x);
            return atomicAdd(d[i], x) + atomicMin(d[0], x) + atomicMax(d[1], x);
        }})",
            type)});
    }
    for (const char* type : {"int", "uint", "long", "ulong"}) {
        all.push_back({fmt::format(R"({0} f({0} a, {0} b, inout float x, inout double y) {{
            {0} c = a / b + a % b - (a << b) * (a >> b) + (a & b | ~a ^ -b) + min(a, b) + max(a, b);
            c += {0}(x) + {0}(y); x = float(a); y = double(b);
            return a < b || c == a ? c : abs(a);
        }})",
                                   type)});
    }
    all.push_back(
        {R"(void f(inout bool a, inout int8 b, inout uint8 c, inout int16 d, inout uint16 e, inout float16 h,
                 inout bfloat16 g) {
            g *= 3;
        a = !a; b += 1; c += 1; d += 1; e += 1; h *= h;
    })"});
    all.push_back({R"(float f(float x, int i, const float all[], inout float marks[]) {
        float own[4];
        for (int j = 0; j < all.length(); j++) x += 1 / sqrt(all[j] + x);
        own[i & 3] = x; marks[i] = x;
        return own[i >> 2 & 3];
    })",
                   Precision::reproducible});
    all.push_back(
        {"float f(float x, const float all[]) { for (int j = 0; j < all.length(); j++) "
         "x += rsqrt(all[j] + x); return x; }"});
    all.push_back({"random_normal(1, 2)"});
    all.push_back({"s = sum(x); k = argmax(x)"});
    all.push_back(
        {"void f(double x, long n, out(sum) double s, out(min) long m) { s = x; m = n; }"});
    return all;
}

/// Only kernels that are written as IR have barriers and a group's own arrays.
Code as_launched(const ir::Function& function, int rank, std::size_t last_array) {
    Variant variant{.bindings = {}, .rank = rank};
    for (const ir::Parameter& parameter : function.parameters) {
        const Access access = variant.bindings.size() <= last_array ? Access::indexed
                              : parameter.is_counter()              ? Access::strided
                                                                    : Access::scalar;
        variant.bindings.push_back({.storage = parameter.type, .access = access});
    }
    return {function, variant};
}

std::vector<Code> sample_codes() {
    const runtime::SortForm counting{runtime::SortForm::Step::count_digits, DType::float32,
                                     DType::int32, 256};
    std::vector codes{
        as_launched(runtime::radix_kernel(counting), 3, runtime::sort_parameter::new_table)};
    for (const DType type : {DType::float32, DType::float64})
        codes.push_back(
            as_launched(linalg::tiled_kernel({{32, 32, 8, 4, 4}, type, true, false, true}), 4,
                        linalg::tiled_parameter::c));
    for (const auto& [text, precision] : samples()) {
        std::ranges::copy(
            emit::sample_launches({text, {.precision = precision}}, codegen::source::cuda_target()),
            std::back_inserter(codes));
    }
    return codes;
}

TEST(CudaDialect, CompilesInFull) {
    SKIP_WITHOUT_NVRTC();
    const Target cuda = codegen::source::cuda_target();
    std::set<ir::Op> ops;
    std::set<DType> types;
    std::string bodies;
    const auto note = [&](const ir::Function& function) {
        function.walk(function.body, [&](ir::Value, const ir::Inst& inst) { ops.insert(inst.op); });
    };
    for (const Code& launch : sample_codes()) {
        note(codegen::bind(launch.function, launch.variant, cuda).function);
        const Code code = codegen::specialize(launch.function, launch.variant, cuda);
        note(code.function);
        for (const Binding& binding : code.variant.bindings) types.insert(binding.storage);
        const std::vector tunings = cuda.generator->tunings(code, cuda);
        for (const Tuning& tuning : tunings) {
            if (tuning != tunings[0] && !tuning.prefetches) continue;
            const std::string source = codegen::compile(code, tuning, cuda).source;
            EXPECT_TRUE(compiles(source)) << source;
            bodies += source.substr(source.find("__global__"));
        }
    }

    // The samples must keep up with the language and the dialect.
    const codegen::source::Dialect& dialect = cuda_dialect();
    EXPECT_EQ(types.size(), dialect.stored_types.size());
    for (const ir::OpInfo& op : ir::op_table) {
        using enum ir::Op;
        const bool reaches_no_gpu = op.op == print || op.op == retain || op.op == guard ||
                                    op.op == philox || op.op == variable || op.op == derivative ||
                                    op.op == sloped || op.op == prefault || op.op == ballot_count ||
                                    op.op == compress || op.op == await_earlier;
        EXPECT_TRUE(op.kind == ir::Kind::leaf || reaches_no_gpu || ops.contains(op.op)) << op.name;
    }
    std::vector<std::string_view> spellings{dialect.mul_high, dialect.unlikely,
                                            dialect.compute.shuffle, dialect.compute.barrier,
                                            dialect.compute.aligned_statement};
    for (const auto& names : dialect.compute.atomics)
        spellings.insert(spellings.end(), names.begin(), names.end());
    for (const auto& spelling : dialect.spellings)
        spellings.insert(spellings.end(), {spelling.for_float, spelling.for_double});
    for (const std::string_view spelling : spellings) {
        const std::string call = std::string(spelling.substr(0, spelling.find('('))) + "(";
        EXPECT_TRUE(bodies.find(" " + call) != bodies.npos ||
                    bodies.find("(" + call) != bodies.npos ||
                    bodies.find(")" + call) != bodies.npos)
            << spelling;
    }
}

std::vector<std::string> collected_sources() {
    std::vector<std::string> paths;
    if (const auto folder = environment("FLOPWISE_CUDA_SOURCES")) {
        for (const auto& entry : std::filesystem::directory_iterator(*folder))
            paths.push_back(entry.path());
    }
    std::ranges::sort(paths);
    return paths;
}

using CudaSource = testing::TestWithParam<std::string>;

TEST_P(CudaSource, Compiles) {
    const std::string source = read_file(GetParam());
    EXPECT_TRUE(compiles(source)) << source;
}

INSTANTIATE_TEST_SUITE_P(Collected, CudaSource, testing::ValuesIn(collected_sources()));
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(CudaSource);

}  // namespace
}  // namespace fw::test
