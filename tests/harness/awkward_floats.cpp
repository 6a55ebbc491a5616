#include "harness/awkward_floats.h"
#include <array>
#include <bit>
#include <limits>
#include <random>

namespace fw::test {

template <class T>
std::vector<T> awkward_floats(std::size_t count, std::uint32_t seed) {
    using Limits = std::numeric_limits<T>;
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    constexpr int places = Limits::digits - 1;
    constexpr Bits all = (Bits{1} << places) - 1;
    constexpr Bits bias = Limits::max_exponent - 1;
    std::mt19937_64 random(seed);
    const auto below = [&](Bits limit) { return static_cast<Bits>(random() % limit); };
    std::vector<T> values;
    while (values.size() < count) {
        const Bits any = below(all + 1);
        const std::array<Bits, 8> significands{any,
                                               any,
                                               any,
                                               0,
                                               below(4),
                                               all - below(4),
                                               any >> below(places),
                                               any << below(places) & all};
        const std::array<Bits, 10> exponents{0,
                                             below(3),
                                             below(80),
                                             bias / 2 - 16 + below(32),
                                             bias - 2 + below(4),
                                             bias - 4 + below(8),
                                             bias - 30 + below(60),
                                             below(2 * bias + 1),
                                             below(2 * bias + 1),
                                             2 * bias + 1 - below(3)};
        const Bits exponent = exponents[below(exponents.size())];
        const Bits significand = significands[below(significands.size())];
        values.push_back(
            std::bit_cast<T>(below(2) << (8 * sizeof(T) - 1) | exponent << places | significand));
    }
    return values;
}

template std::vector<float> awkward_floats(std::size_t, std::uint32_t);
template std::vector<double> awkward_floats(std::size_t, std::uint32_t);

}  // namespace fw::test
