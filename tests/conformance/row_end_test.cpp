// The last elements of a row, which do not fill a vector.
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/harness.h"

namespace fw::test {
namespace {

/// Memory that ends at a page which faults when touched.
class Fenced {
public:
    Fenced() { mprotect(start_ + usable_, usable_, PROT_NONE); }
    ~Fenced() { munmap(start_, 2 * usable_); }
    Fenced(const Fenced&) = delete;
    Fenced& operator=(const Fenced&) = delete;

    template <class T>
    std::span<T> last(std::size_t count) const {
        return {reinterpret_cast<T*>(start_ + usable_) - count, count};
    }

private:
    const std::size_t usable_ = 2 * sysconf(_SC_PAGESIZE);
    std::byte* const start_ = static_cast<std::byte*>(
        mmap(nullptr, 2 * usable_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
};

template <class T>
void expect_no_stray_access(const std::string& type, int width) {
    const std::string text = fmt::format(
        "void f({0} a[{1}], out {0} b[{1}]) {{ for (int i = 0; i < {1}; i++) b[i] = a[i] / 2; }}",
        type, width);
    const Kernel kernel = compile(text);
    const Fenced input;
    const Fenced output;
    for (std::int64_t length = 1; length <= 130; ++length) {
        const std::span<T> a = input.last<T>(length * width);
        const std::span<T> b = output.last<T>(length * width);
        for (std::size_t i = 0; i < a.size(); ++i) a[i] = static_cast<T>(2 * (i % 101));
        std::ranges::fill(b, 111);
        kernel(Array::view(a.data(), {length, width}), Array::view(b.data(), {length, width}));
        for (std::size_t i = 0; i < b.size(); ++i)
            ASSERT_EQ(b[i], static_cast<T>(i % 101)) << text << " on " << length;
    }
}

TEST(RowEnds, TouchNothingBeyondTheArray) {
    if (device_id() != "cpu") GTEST_SKIP() << "it does not compute where the array lies";
    for (const int width : {1, 2, 3, 4, 5}) {
        expect_no_stray_access<std::uint8_t>("uint8", width);
        expect_no_stray_access<std::int16_t>("int16", width);
        expect_no_stray_access<float>("float", width);
        expect_no_stray_access<double>("double", width);
    }
}

TEST(RowEnds, SpareLanesFailNoCheck) {
    // Each component is in range only in its own place.
    const Kernel kernel = compile(
        "float f(ivec3 at, int back, const float t[]) { return t[at.x - 10] + t[at.y - 20] + "
        "t[at.z - 30] + t[back + 1]; }");
    for (const int length : {1, 2, 7, 11, 17, 33, 65}) {
        Ints at;
        for (int i = 0; i < length; ++i) at.insert(at.end(), {10, 20, 30});
        const Ints back(length, -1);
        EXPECT_EQ(kernel.evaluate(Array::view(at.data(), {length, 3}), back, Floats{2})[0]
                      .to_vector<float>(),
                  Floats(length, 8));
    }
}

TEST(RowEnds, SpareLanesTallyNothing) {
    if (!features().can_scatter) GTEST_SKIP() << "the device cannot scatter";
    for (const int width : {2, 3, 4}) {
        const Kernel kernel = compile(fmt::format(
            "void f(ivec{0} v, inout ivec{0} sums[]) {{ if (v.x % 5 != 1) atomicAdd(sums[v.y % 7], "
            "v); }}",
            width));
        for (const int length : {1, 63, 64, 65, 1001}) {
            Ints v = counting<int>(std::size_t{1} * length * width);
            Ints sums(7UL * width);
            Ints expected = sums;
            for (auto one = v.begin(); one != v.end(); one += width) {
                for (int i = 0; i < width && one[0] % 5 != 1; ++i)
                    expected[one[1] % 7 * width + i] += one[i];
            }
            kernel(Array::view(v.data(), {length, width}), Array::view(sums.data(), {7, width}));
            EXPECT_EQ(sums, expected) << length << " of " << width;
        }
    }
}

}  // namespace
}  // namespace fw::test
