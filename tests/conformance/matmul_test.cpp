#include <cmath>
#include <random>

#include "api/internals.h"
#include "harness/matrices.h"
#include "linalg/ways.h"

namespace fw::test {
namespace {

using enum DType;

/// Interpreters and software drivers get smaller matrices.
bool is_quick() {
    return !features().is_software && device_id() != "reference" && device_id() != "simulated";
}

testing::AssertionResult equal(const Array& got, const Dense& expected) {
    if (got.shape() != expected.shape) return testing::AssertionFailure() << "wrong shape";
    Doubles values = Dense::of(got).values;
    Doubles wanted = expected.values;
    // A sum that cancels may give a zero of either sign.
    for (Doubles* all : {&values, &wanted}) std::ranges::replace(*all, -0.0, 0.0);
    return identical(values, wanted);
}

class Matmul : public testing::TestWithParam<Method> {
protected:
    void SetUp() override {
        try {
            const Array one = Dense::filled({1, 1}, 1).on(device());
            matmul(one, one, options());
        } catch (const Error& error) {
            const std::string_view why = error.what();
            const bool is_missing =
                why.find("was not found") != why.npos || why.find("no BLAS") != why.npos;
            if (why.find("has no method") == why.npos && (!is_missing || is_required("vendor")))
                throw;
            GTEST_SKIP() << why;
        }
    }

    static MatmulOptions options(double alpha = 1, double beta = 0) {
        return {.device = device_id(), .method = GetParam(), .alpha = alpha, .beta = beta};
    }

    /// Long enough for `split` to take the job itself.
    static std::int64_t odd_k() { return GetParam() == Method::split ? 301 : 19; }

    static void expect_exact(const Dense& a, const Dense& b) {
        SCOPED_TRACE(testing::PrintToString(std::pair(a.shape, b.shape)));
        const Dense expected = product_of(a, b);
        const Array c = Dense::filled(expected.shape, NAN).on(device());
        matmul(a.on(device()), b.on(device()), c, options()).wait();
        EXPECT_TRUE(equal(c, expected));
    }
};

TEST_P(Matmul, OddSizesOverwriteAnOutputOfNans) {
    std::vector<std::array<std::int64_t, 3>> sizes{{1, 1, 1}, {1, 37, odd_k()},  {33, 1, odd_k()},
                                                   {5, 7, 1}, {35, 67, odd_k()}, {16, 32, 16}};
    if (is_quick())
        sizes.insert(sizes.end(),
                     {{259, 131, 1031}, {3, 1100, 260}, {700, 1100, 5}, {256, 256, 256}});
    for (const auto& [m, n, k] : sizes)
        expect_exact(Dense::whole({m, k}, 1), Dense::whole({k, n}, 2));
}

TEST_P(Matmul, KeepsNanAndEveryBitOfAFloat) {
    const std::int64_t k = odd_k();
    Dense identity = Dense::filled({k, k}, 0);
    for (int i = 0; i < k; ++i) identity.at(i, i) = 1;
    expect_exact(Dense::filled({k, k}, 1.000244140625), identity);

    Dense a = Dense::whole({5, k}, 1);
    Dense b = Dense::whole({k, 7}, 2);
    a.at(0, 0) = 0;
    b.at(0, 0) = NAN;
    a.at(3, k - 1) = INFINITY;
    expect_exact(a, b);
    expect_exact({{1, 2}, {0, 1}}, {{2, 1}, {NAN, 2}});
}

TEST_P(Matmul, AlphaAndBeta) {
    const Dense a = Dense::whole({21, odd_k()}, 1);
    const Dense b = Dense::whole({odd_k(), 35}, 2);
    const Dense old = Dense::whole({21, 35}, 3);
    for (const Device& home : {device(), Device("cpu")}) {
        const Array c = old.on(home);
        matmul(a.on(home), b.on(home), c, options(-0.5, 3)).wait();
        EXPECT_TRUE(equal(c, product_of(a, b, -0.5, 3, old))) << home.id();
    }
    const Array c = old.on(device());
    matmul(Dense::filled(a.shape, NAN).on(device()), b.on(device()), c, options(0, 2));
    EXPECT_TRUE(equal(c, product_of(a, b, 0, 2, old)));
}

TEST_P(Matmul, EmptyAxes) {
    for (const Shape& mnk : {Shape{2, 3, 0}, {0, 3, 2}, {2, 0, 3}})
        expect_exact(Dense::whole({mnk[0], mnk[2]}, 1), Dense::whole({mnk[2], mnk[1]}, 2));
}

TEST_P(Matmul, TransposedReversedAndSpacedViews) {
    enum View : std::uint8_t { plain, turned, spaced, reversed };
    const auto view_of = [](const Array& room, View layout, std::int64_t rows,
                            std::int64_t columns) {
        if (layout == spaced) return room.slice(0, 1, rows, 2).slice(1, 1, columns, 2);
        if (layout == reversed) return room.slice(0, rows, rows, -1).slice(1, columns, columns, -1);
        return (layout == turned ? room.transposed() : room).slice(0, 3, rows).slice(1, 1, columns);
    };
    const std::int64_t k = odd_k();
    const Shape room{2 * k + 41, 2 * k + 41};
    const Array factors = Dense::whole(room, 1).on(device());
    const std::vector<std::array<View, 3>> cases{{turned, plain, plain},
                                                 {plain, turned, plain},
                                                 {plain, plain, turned},
                                                 {spaced, reversed, spaced},
                                                 {reversed, spaced, reversed}};
    for (const auto& [for_a, for_b, for_c] : cases) {
        const Array a = view_of(factors, for_a, 13, k);
        const Array b = view_of(factors, for_b, k, 39);
        const Array around = Dense::filled(room, 0.5).on(device());
        const Array c = view_of(around, for_c, 13, 39);
        matmul(a, b, c, options());
        EXPECT_TRUE(equal(c, product_of(Dense::of(a), Dense::of(b)))) << +for_a << +for_b << +for_c;
        EXPECT_EQ(std::ranges::count(Dense::of(around).values, 0.5), around.size() - c.size());
    }
}

TEST_P(Matmul, RowsMoreThanTwoBillionElementsApart) {
    if (!is_quick()) GTEST_SKIP() << "the device would touch all of the memory";
    std::optional<Array> room;
    try {
        room = device().empty({9, (1 << 28) + 8}, float32);
    } catch (const Error& error) {
        GTEST_SKIP() << error.what();
    }
    const Dense a = Dense::whole({9, odd_k()}, 1);
    const Dense b = Dense::whole({odd_k(), 35}, 2);
    const Array wide_a = room->slice(1, 0, odd_k());
    const Array c = device().empty({9, 35}, float32);
    compile("y = x")(a.on(device()), wide_a);
    matmul(wide_a, b.on(device()), c, options());
    const Dense expected = product_of(a, b);
    EXPECT_TRUE(equal(c, expected));

    const Array far_row = wide_a.slice(0, 8, 1);
    EXPECT_TRUE(equal(matmul(far_row, b.on(device()), options()), Dense::of(c.slice(0, 8, 1))));

    const Array wide_c = room->slice(1, 1000, 35);
    matmul(a.on(device()), b.on(device()), wide_c, options());
    const Array gathered = Dense::filled({9, 35}, NAN).on(device());
    compile("y = x")(wide_c, gathered);
    EXPECT_TRUE(equal(gathered, expected));
}

TEST_P(Matmul, BatchesBroadcast) {
    const std::int64_t k = odd_k();
    const std::vector<std::pair<Shape, Shape>> cases{{{3, 6, k}, {3, k, 9}},
                                                     {{3, 6, k}, {k, 9}},
                                                     {{6, k}, {3, k, 9}},
                                                     {{2, 1, 6, k}, {3, k, 9}},
                                                     {{50, 8, 8}, {50, 8, 8}}};
    for (const auto& [a, b] : cases) expect_exact(Dense::whole(a, 1), Dense::whole(b, 2));

    const Array a = Dense::whole({3, k, 6}, 1).on(device()).transposed(-1, -2).slice(0, 2, 3, -1);
    const Dense b = Dense::whole({3, k, 9}, 2);
    EXPECT_TRUE(equal(matmul(a, b.on(device()), options()), product_of(Dense::of(a), b)));
}

TEST_P(Matmul, VectorsLoseTheirAxis) {
    const std::int64_t k = odd_k();
    const Dense row = Dense::whole({1, k}, 1);
    const Dense column{{k, 1}, row.values};
    const Dense batch = Dense::whole({2, k, k}, 2);
    const Array vector = row.on(device()).reshaped({k});
    const Array matrices = batch.on(device());
    EXPECT_TRUE(
        equal(matmul(vector, matrices, options()), {{2, k}, product_of(row, batch).values}));
    EXPECT_TRUE(
        equal(matmul(matrices, vector, options()), {{2, k}, product_of(batch, column).values}));
    EXPECT_TRUE(equal(matmul(vector, vector, options()), {{}, product_of(row, column).values}));
}

TEST_P(Matmul, AnOutputMayBeAnInput) {
    const std::int64_t n = odd_k() + 16;
    const Dense start = Dense::whole({n, n}, 1);
    for (const Device& home : {device(), Device("cpu")}) {
        const Array x = start.on(home);
        matmul(x, x, x, options(1, 2)).wait();
        EXPECT_TRUE(equal(x, product_of(start, start, 1, 2, start))) << home.id();
    }
}

TEST_P(Matmul, OtherTypes) {
    const Dense a = Dense::whole({21, 19}, 1);
    Dense b = Dense::whole({19, 35}, 2);
    const auto multiply = [&](DType of_a, DType of_b) {
        return matmul(a.on(Device("cpu"), of_a), b.on(Device("cpu"), of_b), options());
    };
    if (GetParam() == Method::split) {
        EXPECT_TRUE(
            fails(ErrorKind::argument, "is for float32", [&] { multiply(float64, float64); }));
        return;
    }
    for (const Array& c : {multiply(float16, float16), multiply(int8, float32)}) {
        EXPECT_EQ(c.dtype(), float32);
        EXPECT_TRUE(equal(c, product_of(a, b)));
    }
    const Dense old = Dense::whole({21, 35}, 3);
    const Array halves = old.on(Device("cpu"), float16);
    matmul(a.on(device()), b.on(device()), halves, options(1, -1));
    EXPECT_TRUE(equal(halves, product_of(a, b, 1, -1, old)));

    if (!features().has_float64) {
        EXPECT_TRUE(
            fails(ErrorKind::device, "has no float64", [&] { multiply(float32, float64); }));
        return;
    }
    for (double& value : b.values) value += 0x1p-30;
    EXPECT_TRUE(equal(multiply(int32, float64), product_of(a, b)));
}

TEST_P(Matmul, RoundsLikeFloat32) {
    const std::int64_t k = is_quick() ? 1500 : 200;
    std::mt19937 random(1);
    const auto draw = [&] { return std::normal_distribution()(random); };
    const Dense a = Dense::drawn({21, k}, draw);
    const Dense b = Dense::drawn({k, 35}, draw);
    const Doubles got = Dense::of(matmul(a.on(device()), b.on(device()), options())).values;
    const Doubles truth = product_of(a, b).values;
    const Doubles sizes = product_of(a.magnitudes(), b.magnitudes()).values;
    // With mixed signs the errors mostly cancel. TF32 would be 40 times beyond this.
    for (std::size_t i = 0; i < got.size(); ++i) ASSERT_NEAR(got[i], truth[i], 0x1p-21 * sizes[i]);
}

TEST_P(Matmul, PassesOnAFailedInput) {
    const Array broken = device().empty({21, odd_k()}, float32);
    compile("float f(const float t[]) { return t[index()]; }")
        .launch(device().upload(Floats(3)), broken);
    const Array c = device().empty({21, 35}, float32);
    EXPECT_TRUE(fails(ErrorKind::run, "'t'", [&] {
        matmul(broken, Dense::whole({odd_k(), 35}, 1).on(device()), c, options()).wait();
    }));
    EXPECT_TRUE(fails(ErrorKind::run, "'t'", [&] { c.to_vector<float>(); }));
}

INSTANTIATE_TEST_SUITE_P(Methods, Matmul,
                         testing::Values(Method::automatic, Method::naive, Method::transposed,
                                         Method::tiled, Method::vendor, Method::split),
                         [](const auto& test) {
                             return std::string(
                                 linalg::method_names.at(static_cast<std::size_t>(test.param)));
                         });

TEST(MatmulVariants, AllAgree) {
    const std::int64_t n = is_quick() ? 300 : 35;
    const Dense a = Dense::whole({n, n + 2}, 1);
    const Dense b = Dense::whole({n + 2, n + 1}, 2);
    const Dense old = Dense::whole({n, n + 1}, 3);
    const Dense expected = product_of(a, b, 2, 3, old);
    for (const DType type : {float32, float64}) {
        if (!features().supports(type) || (type == float64 && !is_quick())) continue;
        MatmulOptions options{.device = device_id(), .alpha = 2, .beta = 3};
        const auto multiply = [&] {
            const Array c = old.on(device(), type);
            linalg::Report report =
                reported_matmul(a.on(device(), type), b.on(device(), type), c, options);
            EXPECT_TRUE(equal(c, expected)) << report.variant << " in " << name_of(type);
            return report;
        };
        std::vector<std::string> names = multiply().rivals;
        std::erase(names, "vendor");
        // Software drivers take seconds to compile a large tile, so they get just one.
        if (!is_quick() && names.size() > 2) names = {"tiled,64x64x8,8x8"};
        for (const std::string& name : names) {
            options.variant = name;
            EXPECT_EQ(multiply().variant, name);
        }
        options.variant = "tune";
        if (is_quick()) multiply();
    }
}

TEST(MatmulVariants, SplitALaunchBetweenGroups) {
    const TestLimits limits;
    limits->most_elements = 100;
    const Dense a = Dense::whole({2, 35, 19}, 1);
    const Dense b = Dense::whole({2, 19, 67}, 2);
    EXPECT_TRUE(
        equal(matmul(a.on(device()), b.on(device()), {.device = device_id()}), product_of(a, b)));
}

}  // namespace
}  // namespace fw::test
