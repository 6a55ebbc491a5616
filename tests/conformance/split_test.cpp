// The split method's promise, and the guard that keeps it.
#include <cmath>
#include <random>

#include "api/internals.h"
#include "harness/matrices.h"

namespace fw::test {
namespace {

class Split : public testing::Test {
protected:
    void SetUp() override {
        if (!Internals::unwrap(device()).device.offers(Method::split))
            GTEST_SKIP() << "the device has no split";
    }

    /// Checks the promise on each element, and returns whether the tensor cores did the work.
    static bool multiply(const Dense& a, const Dense& b) {
        const Dense truth = product_of(a, b);
        const Array c = device().empty(truth.shape, DType::float32);
        const std::string way = reported_matmul(a.on(device()), b.on(device()), c,
                                                {.device = device_id(), .method = Method::split})
                                    .variant;
        const Doubles got = Dense::of(c).values;
        const Doubles sizes = product_of(a.magnitudes(), b.magnitudes()).values;
        double worst = 0;
        for (std::size_t i = 0; i < got.size(); ++i) {
            if (!std::isfinite(truth.values[i])) {
                EXPECT_TRUE(identical(Doubles{got[i]}, {truth.values[i]}));
            } else if (const double error = std::abs(got[i] - truth.values[i]); error != 0) {
                worst = std::isnan(error) ? INFINITY : std::max(worst, error / sizes[i]);
            }
        }
        EXPECT_LE(worst, 0x1p-19) << way;
        return way == "split";
    }

    template <class Distribution>
    Dense drawn(const Shape& shape, Distribution distribution) {
        return Dense::drawn(shape, [&] { return distribution(random_); });
    }
    Dense normal(const Shape& shape) { return drawn(shape, std::normal_distribution()); }

    static constexpr std::int64_t k = 1000;
    const Shape left_{150, k};
    const Shape right_{k, 140};

private:
    std::mt19937 random_{1};
};

TEST_F(Split, TakesOrdinaryData) {
    const std::uniform_real_distribution uniform;
    const std::lognormal_distribution log_normal;
    EXPECT_TRUE(multiply(normal(left_), normal(right_)));
    EXPECT_TRUE(multiply(drawn(left_, uniform), drawn(right_, uniform)));
    EXPECT_TRUE(multiply(drawn(left_, log_normal), drawn(right_, log_normal)));
    Dense rectified = normal(left_);
    for (double& value : rectified.values) value = std::max(value, 0.0);
    rectified.at(0, 0) = 0x1p-40;
    EXPECT_TRUE(multiply(rectified, normal(right_)));
}

TEST_F(Split, ScalesEachRowAndColumn) {
    Dense a = normal(left_);
    Dense b = normal(right_);
    for (int p = 0; p < k; ++p) {
        for (int i = 0; i < 140; ++i) {
            a.at(i, p) = std::ldexp(a.at(i, p), i - 90);
            b.at(p, i) = i == 7 ? 0 : std::ldexp(b.at(p, i), i / 2 - 20);
        }
    }
    EXPECT_TRUE(multiply(a, b));
    EXPECT_TRUE(multiply(Dense::filled(left_, 0x3p-149), Dense::filled(right_, 0x5p125)));
}

TEST_F(Split, LeavesWhatItCannotHoldToFloat32) {
    Dense a = Dense::filled(left_, 0);
    Dense b = Dense::filled(right_, 0);
    a.at(0, 0) = b.at(1, 0) = 1e8F;
    a.at(0, 1) = b.at(0, 0) = 1e-8F;
    EXPECT_FALSE(multiply(a, b));
    for (const double special : {INFINITY, NAN}) {
        b = normal(right_);
        b.at(k - 1, 139) = special;
        EXPECT_FALSE(multiply(normal(left_), b));
    }
    EXPECT_FALSE(multiply(normal({150, 63}), normal({63, 140})));
}

TEST_F(Split, GoesRoundManyTilesAndIsChosenOnlyForFast) {
    const Shape shape{2500, 2500};
    const Array a = Dense::whole(shape, 1).on(device());
    const Array b = Dense::whole(shape, 2).on(device());
    const Array precise = device().empty(shape, DType::float32);
    const Array fast = device().empty(shape, DType::float32);
    const linalg::Report report = reported_matmul(a, b, precise, {});
    EXPECT_NE(report.variant, "split");
    EXPECT_EQ(std::ranges::count(report.rivals, "split"), 0);
    EXPECT_EQ(reported_matmul(a, b, fast, {.precision = Precision::fast}).variant, "split");
    EXPECT_TRUE(precise.to_vector<float>() == fast.to_vector<float>());
}

}  // namespace
}  // namespace fw::test
