// Batcher's merge exchange, on several short rows at once. Its steps do not depend on the items, so
// they have no branch to mispredict, and each row can have a lane.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <vector>

namespace fw::runtime {

class SortingNetwork {
public:
    static constexpr int rows = 16;
    template <class Item>
    using Column = std::array<Item, rows>;

    explicit SortingNetwork(unsigned length) {
        const unsigned top = std::bit_ceil(length) / 2;
        for (unsigned bit = top; bit > 0; bit /= 2) {
            const auto add = [&](unsigned distance, unsigned wanted) {
                for (unsigned i = 0; i + distance < length; ++i) {
                    if ((i & bit) == wanted) steps_.emplace_back(i, i + distance);
                }
            };
            add(bit, 0);
            for (unsigned far = top; far > bit; far /= 2) add(far - bit, bit);
        }
    }

    template <class Item>
    void sort(std::span<Column<Item>> columns) const {
        for (const auto& [low, high] : steps_) order(columns[low].data(), columns[high].data());
    }

private:
    template <class Item>
    static void order(Item* __restrict low, Item* __restrict high) {
        for (int row = 0; row < rows; ++row) {
            Item& a = low[row];
            Item& b = high[row];
            if constexpr (sizeof(Item) == 4) {
                const Item least = std::min(a, b);
                b = std::max(a, b);
                a = least;
            } else if constexpr (sizeof(Item) == 8) {
                swap_if(b < a, a, b);
            } else {
                const bool is_less = (a.hi == b.hi ? b.lo : b.hi) < (a.hi == b.hi ? a.lo : a.hi);
                swap_if(is_less, a.hi, b.hi);
                swap_if(is_less, a.lo, b.lo);
            }
        }
    }

    template <class Word>
    static void swap_if(bool is_wanted, Word& a, Word& b) {
        const Word change = (a ^ b) & (Word{0} - Word{is_wanted});
        a ^= change;
        b ^= change;
    }

    std::vector<std::pair<unsigned, unsigned>> steps_;
};

}  // namespace fw::runtime
