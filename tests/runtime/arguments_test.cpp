#include <atomic>
#include <climits>
#include <cstdlib>

#include "harness/harness.h"

namespace {
std::atomic<long> allocations = 0;
}

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
    ++allocations;
    return std::malloc(bytes + 1);
}
void* operator new(std::size_t bytes) {
    if (void* memory = operator new(bytes, std::nothrow)) return memory;
    throw std::bad_alloc();
}
void operator delete(void* memory) noexcept {
    std::free(memory);
}
void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
    std::free(memory);
}

namespace fw::test {
namespace {

testing::AssertionResult refused(std::string_view text, const std::function<void()>& call) {
    return fails(ErrorKind::argument, text, call);
}

TEST(Arguments, GoByPositionOrByName) {
    const Kernel kernel("y = a - b");
    Floats y(1);
    kernel(Arg("b", 1), Arg("y", y), Floats{5});
    EXPECT_EQ(y, Floats{4});
    EXPECT_TRUE(refused("'y' is missing: the kernel takes 2 inputs (a, b), then 1 output (y)",
                        [&] { kernel(1, 2); }));
    EXPECT_TRUE(refused("too many", [&] { kernel.evaluate(1, 2, y); }));
    EXPECT_TRUE(refused("given twice", [&] { kernel(Arg("a", 1), Arg("a", 2), y); }));
    EXPECT_TRUE(refused("did you mean 'a'?", [&] { kernel(Arg("A", 1), 2, y); }));
}

TEST(Arguments, OutputsMustBeWritable) {
    const Kernel kernel("y = x");
    const Floats constant(3);
    Floats one(1);
    EXPECT_TRUE(refused("not const", [&] { kernel(1, constant); }));
    EXPECT_TRUE(refused("not const", [&] { kernel(1, Floats(3)); }));
    EXPECT_TRUE(refused("not const", [&] { kernel(1, 2); }));
    EXPECT_TRUE(refused("overlap each other",
                        [&] { kernel(constant, Array::view(one.data(), {3}, {0})); }));
}

TEST(Arguments, IntegersAreNeverRoundedSilently) {
    const Kernel kernel("uint f(uint n) { return n; }");
    EXPECT_EQ(kernel.evaluate(3.0)[0].to_vector<unsigned>()[0], 3U);
    EXPECT_TRUE(refused("'n' is uint32, which cannot hold 2.5", [&] { kernel.evaluate(2.5); }));
    EXPECT_TRUE(refused("cannot hold -1", [&] { kernel.evaluate(-1); }));
    EXPECT_TRUE(refused("its array is float32", [&] { kernel.evaluate(Floats{1}); }));
}

TEST(Arguments, ShapeErrorsNameTheShapes) {
    Floats two(2);
    Floats three(3);
    Floats one(1);
    EXPECT_TRUE(refused("'a' is (2,), 'b' is (3,)", [&] { Kernel("a + b").evaluate(two, three); }));
    EXPECT_TRUE(refused("writes 'y'", [&] { Kernel("y = x")(three, one); }));
    EXPECT_TRUE(refused("writes 'a'",
                        [&] { Kernel("void f(inout float a, float b) { a += b; }")(one, two); }));
    EXPECT_TRUE(
        refused("multiple of 2", [&] { Kernel("vec2 f(vec2 p) { return p; }").evaluate(three); }));
    EXPECT_TRUE(refused("larger than the shape", [&] { Kernel("x").evaluate(three, Over{{1}}); }));
    EXPECT_TRUE(refused("negative", [] { Kernel("1").evaluate(Over{{-1}}); }));
    EXPECT_TRUE(
        refused("too many elements", [] { Kernel("1").evaluate(Over{{1LL << 40, 1LL << 40}}); }));
}

TEST(Arguments, WholeArraysMustFit) {
    const Kernel kernel(
        "void f(const float t[][], inout int bins[]) { atomicAdd(bins[0], t[0].length()); }");
    const Floats t(4);
    const Array square = Array::view(t.data(), {2, 2});
    Ints bins(1);
    std::vector<std::uint8_t> bytes(1);
    EXPECT_TRUE(refused("an array, not a number", [&] { kernel(1, bins); }));
    EXPECT_TRUE(refused("on 2 axes, but its shape is (4,)", [&] { kernel(t, bins); }));
    EXPECT_TRUE(refused("must be int32, not uint8", [&] { kernel(square, bytes); }));
    EXPECT_TRUE(refused("nothing gives the launch's shape", [&] {
        Kernel("float f(const float t[]) { return t[index()]; }").evaluate(t);
    }));
    EXPECT_TRUE(refused("too small for 't'",
                        [&] { kernel(Array::view(t.data(), {1L << 31, 1}, {0, 0}), bins); }));
}

TEST(Arguments, ReductionsNameTheirShapes) {
    const Floats values(6);
    const Array x = Array::view(values.data(), {2, 3});
    Floats y(3);
    EXPECT_TRUE(refused("reduces axis 2, but the shape is (2, 3)",
                        [&] { Kernel("sum(x, axis=2)").evaluate(x); }));
    EXPECT_TRUE(refused("axis 1 twice", [&] { Kernel("sum(x, axis=(1, -1))").evaluate(x); }));
    EXPECT_TRUE(refused("'sum(x, axis=1)' is (2,); keepdims",
                        [&] { Kernel("x - sum(x, axis=1)").evaluate(x); }));
    EXPECT_TRUE(refused("must have all (2,) elements", [&] { Kernel("sum(x, axis=1)")(x, y); }));
}

TEST(Arguments, OptionsAreChecked) {
    EXPECT_TRUE(refused("did you mean 'cuda'?", [] { Kernel("x", {.device = "cdua"}); }));
    EXPECT_TRUE(refused("unknown device", [] { Device("cpu:x"); }));
    EXPECT_TRUE(fails(ErrorKind::device, "only 1", [] { Device("cpu:1"); }));
    EXPECT_TRUE(refused("float32 or float64", [] { Kernel("x", {.dtype = DType::int32}); }));
    EXPECT_TRUE(refused("did you mean 'orbit'?",
                        [] { Kernel("int orbit() { return 1; }", {.entry = "orbt"}); }));
}

TEST(Arrays, ViewsAndCopiesAreChecked) {
    const Array a = Device("cpu").upload(counting<float>(6)).reshaped({2, 3});
    EXPECT_TRUE(refused("do not fit", [&] { a.slice(1, 1, 2, 2); }));
    EXPECT_TRUE(refused("no axis 2", [&] { a.slice(2, 0, 1); }));
    EXPECT_TRUE(refused("not in C order", [&] { a.transposed().reshaped({6}); }));
    EXPECT_TRUE(refused("float32", [&] { a.to_vector<double>(); }));
}

TEST(WarmCall, AllocatesAndCopiesNothing) {
    const Kernel kernel("y = k * x + 1");
    for (const std::size_t count : {1024, 1 << 24}) {
        Floats x(count, 1);
        Floats y(count);
        // Each thread allocates its workspace once.
        long fewest = LONG_MAX;
        for (int k = 0; k < 5; ++k) {
            const long before = allocations;
            kernel(k, x, y);
            kernel(k, y, y);
            fewest = std::min(fewest, allocations - before);
        }
        EXPECT_EQ(fewest, 0);
        EXPECT_EQ(y.back(), 21);
    }
}

}  // namespace
}  // namespace fw::test
