#include "workloads.h"

#include <cmath>
#include <numbers>
#include <random>

#include "support/fail.h"

Floats uniform(long count, float high) {
    std::minstd_rand random(count);
    std::uniform_real_distribution<float> draw(0, high);
    Floats values(count);
    for (float& value : values) value = draw(random);
    return values;
}

Velocities::Velocities(long count) : x(count), y(count) {
    // A prime number of them, repeated.
    const Floats angles = uniform(65521, 2 * std::numbers::pi_v<float>);
    for (long i = 0; i < count; ++i) {
        const long model = i - std::ssize(angles);
        x[i] = model < 0 ? std::cos(angles[i]) : x[model];
        y[i] = model < 0 ? std::sin(angles[i]) : y[model];
    }
}

void verify(const std::string& text, const std::vector<fw::Array>& arrays,
            const std::vector<fw::Arg>& scalars, const fw::Array& got, double tolerance,
            int output) {
    const std::int64_t count = std::min<std::int64_t>(got.size(), 1000);
    for (const std::int64_t first :
         {std::int64_t{0}, (got.size() - count) / 2, got.size() - count}) {
        std::vector<fw::Array> samples;
        samples.reserve(arrays.size());
        for (const fw::Array& array : arrays)
            samples.push_back(fw::Device("reference").upload(array.slice(0, first, count)));
        std::vector<fw::Arg> args(samples.begin(), samples.end());
        args.insert(args.end(), scalars.begin(), scalars.end());
        const auto expected = fw::Kernel(text, {.device = "reference"})
                                  .evaluate_list(args)[output]
                                  .to_vector<float>();
        const auto actual = got.slice(0, first, count).to_vector<float>();
        for (std::int64_t i = 0; i < count; ++i) {
            if (std::abs(actual[i] - expected[i]) <= tolerance * std::abs(expected[i])) continue;
            fw::fail(fw::ErrorKind::run, "element {} is {}, not {}, for:\n{}", first + i, actual[i],
                     expected[i], text);
        }
    }
}
