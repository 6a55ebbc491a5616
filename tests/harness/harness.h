// What every test uses.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <flopwise/flopwise.hpp>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include <algorithm>
#include "devices/device.h"
#include "support/process.h"

namespace fw::test {

/// The id given with --device. The conformance suite runs on it.
const std::string& device_id();
inline Device device() {
    return Device(device_id());
}

/// Whether FLOPWISE_REQUIRE lists it, so that its absence is a failure.
bool is_required(std::string_view name);

const Features& features();

/// The device's limits, which a test may shrink for a scope to reach the paths of huge arrays.
class TestLimits {
public:
    TestLimits();
    ~TestLimits() { limits_ = saved_; }
    TestLimits(const TestLimits&) = delete;
    TestLimits& operator=(const TestLimits&) = delete;

    Limits* operator->() const { return &limits_; }

private:
    Limits& limits_;
    const Limits saved_ = limits_;
};

/// Skips a test that needs a type that the device lacks. That it refuses those is a test of its
/// own.
#define SKIP_WITHOUT(type) \
    if (!features().supports(type)) GTEST_SKIP() << "the device has no " << name_of(type)

#define SKIP_WITHOUT_SCATTER() \
    if (!features().can_scatter) GTEST_SKIP() << "the device cannot scatter"

inline Kernel compile(const std::string& text, Precision precision = Precision::precise) {
    return Kernel(text, {.device = device_id(), .precision = precision});
}

/// The kernel's first output on the device under test.
template <class T, class... Args>
std::vector<T> run(const std::string& text, Args&&... args) {
    return compile(text).evaluate(std::forward<Args>(args)...).at(0).template to_vector<T>();
}

using Floats = std::vector<float>;
using Doubles = std::vector<double>;
using Ints = std::vector<std::int32_t>;
using Longs = std::vector<std::int64_t>;
using Bools = std::vector<bool>;

/// first, first + 1, ...
template <class T>
std::vector<T> counting(std::size_t count, T first = 0) {
    std::vector<T> values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
}

/// Equal, with any NaN equal to any other, and 0 not equal to -0.
testing::AssertionResult identical(const Doubles& got, const Doubles& expected);
inline testing::AssertionResult identical(const Floats& got, const Floats& expected) {
    return identical(Doubles(got.begin(), got.end()), Doubles(expected.begin(), expected.end()));
}

/// Whether `action` throws an Error of that kind whose message contains `text`.
testing::AssertionResult fails(ErrorKind kind, std::string_view text,
                               const std::function<void()>& action);

/// FLOPWISE_RANDOM_PROGRAMS asks for a longer search.
inline auto seeds_from(std::uint32_t first, std::uint32_t usual) {
    return testing::Range<std::uint32_t>(
        first,
        first + std::stoi(environment("FLOPWISE_RANDOM_PROGRAMS").value_or(std::to_string(usual))));
}

inline std::size_t math_sample_count() {
    return std::stoul(environment("FLOPWISE_MATH_SAMPLES").value_or("6000"));
}

/// A new empty folder, removed when the tests end.
std::filesystem::path fresh_folder();

/// The exit status of a forked child that runs `action`, or 128 plus the signal that ended it.
int in_child(const std::function<int()>& action);

}  // namespace fw::test
