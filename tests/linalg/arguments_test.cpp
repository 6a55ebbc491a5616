#include "harness/matrices.h"

namespace fw::test {
namespace {

Array ones(const Shape& shape, DType type = DType::float32) {
    return Dense::filled(shape, 1).on(Device("cpu"), type);
}

testing::AssertionResult refuses(std::string_view text, const std::function<void()>& action) {
    return fails(ErrorKind::argument, text, action);
}

TEST(MatmulArguments, MismatchedShapesAreBothNamed) {
    EXPECT_TRUE(refuses("(2, 3) and (4, 5): the first has 3 columns, but the second has 4 rows",
                        [] { matmul(ones({2, 3}), ones({4, 5})); }));
    EXPECT_TRUE(refuses("(2, 1, 3) and (5, 3, 1): batches of (2,) and of (5,)",
                        [] { matmul(ones({2, 1, 3}), ones({5, 3, 1})); }));
    EXPECT_TRUE(
        refuses("() and (3,): each needs at least one axis", [] { matmul(ones({}), ones({3})); }));
    EXPECT_TRUE(refuses("has the shape (2, 4), but the output has (4, 2)",
                        [] { matmul(ones({2, 3}), ones({3, 4}), ones({4, 2})); }));
}

TEST(MatmulArguments, UnfitOutputsAreRefusedUntouched) {
    const Array x = ones({2, 2});
    Floats memory(4, 7);
    EXPECT_TRUE(
        refuses("must hold floats, not int32", [&] { matmul(x, x, ones({2, 2}, DType::int32)); }));
    EXPECT_TRUE(refuses("read-only",
                        [&] { matmul(x, x, Array::view(std::as_const(memory).data(), {2, 2})); }));
    EXPECT_TRUE(refuses("overlap each other",
                        [&] { matmul(x, x, Array::view(memory.data(), {2, 2}, {1, 1})); }));
    EXPECT_TRUE(refuses("needs an output", [&] { matmul(x, x, {.beta = 1}); }));
    EXPECT_EQ(memory, Floats(4, 7));
}

TEST(MatmulArguments, MissingMethodsAndVariantsListTheOthers) {
    const Array x = ones({2, 2});
    EXPECT_TRUE(fails(ErrorKind::device,
                      "Hopper GPU; its methods are naive, transposed, tiled, vendor",
                      [&] { matmul(x, x, {.device = "cpu", .method = Method::split}); }));
    EXPECT_TRUE(refuses("no variant 'naive' of this product; it has 'tiled'", [&] {
        matmul(x, x, {.device = "cpu", .method = Method::tiled, .variant = "naive"});
    }));
}

}  // namespace
}  // namespace fw::test
