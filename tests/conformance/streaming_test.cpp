// Host arrays that pass through a GPU in chunks, memory limits, and shared arrays.
#include <cmath>

#include "api/internals.h"
#include "harness/harness.h"

namespace fw::test {
namespace {

class MemoryLimit {
public:
    explicit MemoryLimit(std::size_t bytes) { device().set_memory_limit(bytes); }
    ~MemoryLimit() { device().set_memory_limit(SIZE_MAX); }
    MemoryLimit(const MemoryLimit&) = delete;
    MemoryLimit& operator=(const MemoryLimit&) = delete;
};

class Streaming : public testing::Test {
protected:
    void SetUp() override {
        if (queue().is_host) GTEST_SKIP() << "it computes where the arrays are";
        limits->chunk_bytes = 16 << 10;
    }

    static runtime::Queue& queue() { return Internals::unwrap(device()); }

    /// Runs it, and returns the number of chunks.
    static std::int64_t stream(const Kernel& kernel, std::initializer_list<Arg> args,
                               const runtime::Progress* progress = nullptr) {
        std::vector<runtime::Argument> arguments;
        runtime::Explanation explanation;
        runtime::Call call;
        Internals::unwrap(args, arguments, call);
        call.explanation = &explanation;
        call.progress = progress;
        wait(Internals::unwrap(kernel).run(call));
        return explanation.chunks;
    }

    TestLimits limits;
};

constexpr std::int64_t long_count = 20011;

TEST_F(Streaming, GivesEachElementItsOwnValueAndIndex) {
    const Ints x = counting<int>(long_count, 5);
    Ints y(long_count);
    Ints tally(long_count, 7);
    const Kernel kernel =
        compile("int f(int x, int k, inout int t) { t += size(0); return k * x + index(); }");
    EXPECT_GT(stream(kernel, {x, 3, tally, y}), 8);
    for (int i = 0; i < long_count; ++i) ASSERT_EQ(y[i], 4 * i + 15) << i;
    EXPECT_EQ(tally, Ints(long_count, 7 + long_count));
}

TEST_F(Streaming, KeepsRandomNumbers) {
    const Kernel kernel = compile("float f(float x) { return x + random_uniform(9, 1); }");
    const Floats x(long_count);
    Floats y(long_count);
    EXPECT_GT(stream(kernel, {x, y}), 1);
    EXPECT_EQ(y, kernel.evaluate(device().upload(x))[0].to_vector<float>());
}

TEST_F(Streaming, TakesAnyLayoutAndLeavesTheGapsAlone) {
    const Kernel kernel = compile(
        "int f(int a, int row, int column) { return a + row + column + 1000000 * index(1); }");
    for (const auto& [rows, columns] : {std::pair{3, 7001}, {150, 131}, {5000, 3}}) {
        Ints a = counting<int>(static_cast<std::size_t>(rows) * columns);
        Ints row = counting<int>(columns);
        Ints column = counting<int>(rows);
        Ints out(2 * a.size(), -1);
        const Array reversed_with_gaps =
            Array::view(out.data(), {rows, 2L * columns}).slice(1, 2 * columns - 2, columns, -2);
        EXPECT_GT(stream(kernel, {Array::view(a.data(), {columns, rows}).transposed(), row,
                                  Array::view(column.data(), {rows, 1}), reversed_with_gaps}),
                  1);
        for (int r = 0; r < rows; ++r) {
            for (int c = 0; c < columns; ++c) {
                const std::size_t at =
                    2 * (static_cast<std::size_t>(r) * columns + columns - 1 - c);
                ASSERT_EQ(static_cast<unsigned>(out[at]), c * rows + r + c + r + 1000000U * c)
                    << r << ' ' << c;
                ASSERT_EQ(out[at + 1], -1);
            }
        }
    }
}

TEST_F(Streaming, CarriesRowsBesideWholeAndResidentArrays) {
    const Kernel kernel = compile(
        "vec2 f(float row[5], int i, const float table[], vec3 p) { return vec2(row[i] + table[i], "
        "p.z); }");
    constexpr std::int64_t count = 3001;
    const Floats rows = counting<float>(5 * count);
    const Floats points = counting<float>(3 * count);
    Ints picks(count);
    for (int i = 0; i < count; ++i) picks[i] = i % 5;
    Floats out(2 * count);
    EXPECT_GT(stream(kernel, {Array::view(rows.data(), {count, 5}), device().upload(picks),
                              Floats{0, 10, 20, 30, 40}, Array::view(points.data(), {count, 3}),
                              Array::view(out.data(), {count, 2})}),
              1);
    for (std::size_t i = 0; i < count; ++i) {
        ASSERT_EQ(out[2 * i], 5 * i + 11 * (i % 5)) << i;
        ASSERT_EQ(out[2 * i + 1], 3 * i + 2) << i;
    }
}

TEST_F(Streaming, ReadsAnOverlappedInputAsItWas) {
    const Kernel twice = compile("y = 2 * x");
    Floats values = counting<float>(long_count);
    const Array all = Array::view(values.data(), {long_count});
    EXPECT_GT(stream(twice, {all, all}), 1);
    EXPECT_GT(stream(twice, {all.slice(0, long_count - 1, long_count, -1), all}), 1);
    for (int i = 0; i < long_count; ++i) ASSERT_EQ(values[i], 4 * (long_count - 1 - i)) << i;
}

TEST_F(Streaming, AFaultInAnyChunkFailsTheCallAndNotTheNext) {
    const Kernel kernel = compile("float f(int i, const float table[]) { return table[i]; }");
    const Floats table{4, 5};
    Floats out(long_count);
    for (const std::int64_t place : {std::int64_t{0}, long_count / 2, long_count - 1}) {
        Ints indices(long_count, 1);
        indices[place] = 2;
        EXPECT_TRUE(fails(ErrorKind::run, "'table'", [&] { kernel(indices, table, out); }));
    }
    kernel(Ints(long_count, 0), table, out);
    EXPECT_EQ(out, Floats(long_count, 4));
}

TEST_F(Streaming, ReportsProgressAndCanBeEnded) {
    const Kernel kernel = compile("y = 2 * x");
    const Floats x(long_count, 1);
    Floats y(long_count);
    Doubles shares;
    const runtime::Progress note = [&](double share) { shares.push_back(share); };
    const runtime::Progress end = [](double) { throw Error(ErrorKind::run, "enough"); };
    EXPECT_TRUE(fails(ErrorKind::run, "enough", [&] { stream(kernel, {x, y}, &end); }));
    EXPECT_EQ(y.back(), 0);
    const std::int64_t chunks = stream(kernel, {x, y}, &note);
    ASSERT_EQ(chunks, std::ssize(shares));
    EXPECT_TRUE(std::ranges::is_sorted(shares));
    EXPECT_EQ(shares.back(), 1);
    EXPECT_EQ(y, Floats(long_count, 2));
}

TEST_F(Streaming, LargeUploadsAndDownloadsAreWhole) {
    const Ints values = counting<int>(long_count);
    EXPECT_EQ(device().upload(values).to_vector<int>(), values);
}

TEST_F(Streaming, StaysUnderTheMemoryLimit) {
    constexpr std::size_t limit = 12 << 10;
    const MemoryLimit held(limit);
    const Floats x = counting<float>(long_count);
    Floats y(long_count);
    std::size_t peak = 0;
    const runtime::Progress watch = [&](double) {
        const auto [in_use, spare] = queue().allocator.usage();
        peak = std::max(peak, in_use + spare);
    };
    stream(compile("y = x + 1"), {x, y}, &watch);
    EXPECT_EQ(y, counting<float>(long_count, 1));
    EXPECT_GT(peak, 0U);
    EXPECT_LE(peak, limit);
    EXPECT_TRUE(
        fails(ErrorKind::device, "memory limit is 12288 bytes", [&] { device().upload(x); }));
}

TEST_F(Streaming, ReductionsUnderALimitKeepTheirBits) {
    constexpr std::int64_t rows = 700;
    constexpr std::int64_t columns = 301;
    Floats values(rows * columns);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i));
    const Array x = Array::view(values.data(), {rows, columns});
    for (const char* text : {"sum(x)", "max(x, axis=0)", "sum(x, axis=1)", "float32(argmin(x))",
                             "x - mean(x, axis=1, keepdims=True)", "x / max(x)"}) {
        const Kernel kernel = compile(text);
        const Array expected = kernel.evaluate(device().upload(x))[0];
        const Floats wanted = expected.to_vector<float>();
        Floats got(wanted.size());
        const MemoryLimit held(queue().allocator.usage().in_use + (512 << 10));
        const std::int64_t chunks = stream(kernel, {x, Array::view(got.data(), expected.shape())});
        // With unified memory, it reads an array of this size where it is.
        EXPECT_TRUE(chunks > 1 || features().has_unified_memory) << text;
        EXPECT_TRUE(identical(got, wanted)) << text;
    }
}

TEST(SharedArrays, AreWrittenAndReadInPlace) {
    const Kernel kernel = compile("y = x + 1");
    for (const std::int64_t count : {0, 10, 300000}) {
        const Array x = device().shared({count}, DType::float32);
        const Array y = device().shared({count}, DType::float32);
        std::iota(x.span<float>().begin(), x.span<float>().end(), 0.0F);
        kernel(x, y);
        kernel(y.span<const float>(), y.span<float>());
        EXPECT_TRUE(std::ranges::equal(y.span<float>(), counting<float>(count, 2)));
        kernel(y.slice(0, count - 1, count, -1), y);
        EXPECT_TRUE(
            std::ranges::equal(y.span<float>() | std::views::reverse, counting<float>(count, 3)));
    }
}

TEST(SharedArrays, ServeAsMatrices) {
    const Array a = device().shared({2, 2}, DType::float32);
    std::ranges::copy(Floats{1, 2, 3, 4}, a.span<float>().begin());
    matmul(a, a, a, {.device = device_id()});
    EXPECT_EQ(a.to_vector<float>(), (Floats{7, 10, 15, 22}));
}

TEST(SharedArrays, ASpanIsRefusedWhereItWouldMislead) {
    const Array a = device().shared({2, 2}, DType::float32);
    const Array turned = a.transposed();
    const Floats fixed(1);
    const Array constant = Array::view(fixed.data(), {1});
    EXPECT_TRUE(fails(ErrorKind::argument, "holds float32, not int32", [&] { a.span<int>(); }));
    EXPECT_TRUE(fails(ErrorKind::argument, "C order", [&] { turned.span<float>(); }));
    EXPECT_TRUE(fails(ErrorKind::argument, "const", [&] { constant.span<float>(); }));
}

}  // namespace
}  // namespace fw::test
