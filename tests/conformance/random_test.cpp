#include <cmath>
#include <numbers>
#include "harness/harness.h"

namespace fw::test {
namespace {

using Words = std::array<std::uint32_t, 4>;

Words philox(Words counter, std::uint64_t seed) {
    auto first = static_cast<std::uint32_t>(seed);
    auto second = static_cast<std::uint32_t>(seed >> 32);
    for (int round = 0; round < 10; ++round, first += 0x9e3779b9, second += 0xbb67ae85) {
        const std::uint64_t p = counter[0] * std::uint64_t{0xd2511f53};
        const std::uint64_t q = counter[2] * std::uint64_t{0xcd9e8d57};
        counter = {static_cast<std::uint32_t>(q >> 32) ^ counter[1] ^ first,
                   static_cast<std::uint32_t>(q),
                   static_cast<std::uint32_t>(p >> 32) ^ counter[3] ^ second,
                   static_cast<std::uint32_t>(p)};
    }
    return counter;
}

Floats uniforms(std::uint32_t count, std::int64_t seed, std::int64_t counter) {
    Floats values;
    for (std::uint32_t i = 0; i < count; ++i) {
        const Words words = philox({i / 4, 0, static_cast<std::uint32_t>(counter),
                                    static_cast<std::uint32_t>(counter >> 32) & 0x7fffffff},
                                   seed);
        values.push_back(static_cast<float>(words.at(i % 4) >> 8) * 0x1p-24F);
    }
    return values;
}

// The known answers of Random123, by D. E. Shaw Research.
TEST(Random, TheTestsOwnGeneratorIsPhilox) {
    EXPECT_EQ(philox({}, 0), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
    EXPECT_EQ(philox({~0U, ~0U, ~0U, ~0U}, ~0ULL),
              (Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
    EXPECT_EQ(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822),
              (Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(Random, UniformsFollowTheDocumentedLayout) {
    const Kernel kernel =
        compile("float f(int seed, int counter) { return random_uniform(seed, counter); }");
    EXPECT_EQ(kernel.evaluate(0, 0, Over{{1}})[0].to_vector<float>(), Floats{0x6627e8p-24F});
    EXPECT_EQ(kernel.evaluate(-7, -2, Over{{10, 100}})[0].to_vector<float>(),
              uniforms(1000, -7, -2));
    // A float could not hold this seed.
    EXPECT_EQ(run<float>("x + random_uniform(seed, 3)", Floats(100), 16'777'217),
              uniforms(100, 16'777'217, 3));
    SKIP_WITHOUT(DType::int64);
    const std::int64_t seed = 0x299f31d0a4093822;
    EXPECT_EQ(run<float>("float f(long s) { return random_uniform(s, s / 3); }", seed, Over{{100}}),
              uniforms(100, seed, seed / 3));
}

TEST(Random, DoesNotDependOnLayoutOrChunking) {
    const TestLimits limits;
    limits->most_elements = 100;
    const Array y = device().empty({50, 40}, DType::float32).transposed();
    compile("float f() { return random_uniform(5, 1); }")(y);
    const Floats expected = uniforms(2000, 5, 1);
    EXPECT_EQ(y.to_vector<float>(), expected);
    EXPECT_EQ(
        run<float>("void f(out(max) float top) { top = random_uniform(5, 1); }", Over{{2000}}),
        Floats{std::ranges::max(expected)});
}

// Neighbours share a block of Philox's only where a row starts on one.
TEST(Random, ReductionsSeeTheNumbersThatMapsDo) {
    const Options in_floats{.device = device_id(), .dtype = DType::float32};
    const Kernel total("int32(sum(int32(256 * random_uniform(5, 1)), axis=-1))", in_floats);
    const Kernel place("int32(argmax(random_normal(5, 1), axis=-1))", in_floats);
    const Kernel normals = compile("float f() { return random_normal(5, 1); }");
    for (const Shape& shape : {Shape{1, 70001}, Shape{3, 4100}, Shape{5, 4099}}) {
        const Floats uniform = uniforms(shape[0] * shape[1], 5, 1);
        const Floats normal = normals.evaluate(Over{shape})[0].to_vector<float>();
        Ints totals(shape[0]);
        Ints places;
        for (std::size_t i = 0; i < uniform.size(); ++i)
            totals[i / shape[1]] += static_cast<int>(256 * uniform[i]);
        for (auto row = normal.begin(); row != normal.end(); row += shape[1])
            places.push_back(static_cast<int>(std::max_element(row, row + shape[1]) - row));
        EXPECT_EQ(total.evaluate(Over{shape})[0].to_vector<int>(), totals) << shape[1];
        EXPECT_EQ(place.evaluate(Over{shape})[0].to_vector<int>(), places) << shape[1];
    }
}

TEST(Random, NormalsComeFromAStreamOfTheirOwn) {
    const Floats got = run<float>("float f() { return random_normal(9, 4); }", Over{{20000}});
    double sum = 0;
    double squares = 0;
    double products = 0;
    for (std::uint32_t i = 0; i < got.size(); ++i) {
        const Words words = philox({i / 4, 0, 4, 0x80000000}, 9);
        const double radius =
            std::sqrt(-2 * std::log((static_cast<float>(words.at(i & 2) >> 1) + 0.5F) * 0x1p-31));
        const double angle = 2 * std::numbers::pi * (words.at((i & 2) + 1) >> 8) * 0x1p-24;
        const double expected = radius * (i % 2 == 0 ? std::cos(angle) : std::sin(angle));
        ASSERT_NEAR(got[i], expected, 1e-6 * std::abs(expected)) << i;
        products += i % 2 == 1 ? got[i] * got[i - 1] : 0;
        sum += got[i];
        squares += got[i] * got[i];
    }
    // Four standard errors.
    EXPECT_NEAR(sum / 20000, 0, 0.03);
    EXPECT_NEAR(squares / 20000, 1, 0.04);
    EXPECT_NEAR(products / 10000, 0, 0.04);
}

}  // namespace

}  // namespace fw::test
