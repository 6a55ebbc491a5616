// Highway's vqsort, on integers that are in the keys' order. A long row is first dealt into
// buckets, which then fit a core's cache, and which the cores share out. Many short rows go through
// a sorting network instead.
#include <hwy/contrib/sort/vqsort.h>

#include <bit>
#include <cstring>
#include <ranges>

#include "devices/host/host_device.h"
#include "runtime/sort/sort.h"
#include "runtime/sort/sorting_network.h"
#include "support/arithmetic.h"
#include "support/interrupt.h"
#include "support/parallel.h"

namespace fw::runtime {
namespace {

constexpr std::int64_t shortest_dealt_row = 1 << 16;
/// The elements that are worth handing to another core.
constexpr std::int64_t task_size = 1 << 14;

/// Elements that may be neither adjacent nor aligned.
template <class T>
struct Line {
    std::int64_t origin;
    std::int64_t stride;

    Line(const Array& matrix, std::int64_t row)
        : origin(matrix.origin + row * matrix.strides[0]), stride(matrix.strides[1]) {}

    T operator[](std::int64_t i) const {
        T value;
        std::memcpy(&value, devices::host_pointer(origin + i * stride), sizeof value);
        return value;
    }
    void set(std::int64_t i, T value) const {
        std::memcpy(devices::host_pointer(origin + i * stride), &value, sizeof value);
    }
};

/// Between a number's bits and its rank. Both zeros have one rank, and every NaN the highest.
template <class Word, bool is_real>
struct Ranking {
    static constexpr Word sign = Word{1} << (8 * sizeof(Word) - 1);
    static constexpr Word infinity =
        sizeof(Word) == 4 ? 0x7f800000 : static_cast<Word>(0x7ff0000000000000);

    /// Of an integer: its sign bit, if it has one.
    Word flip;

    Word rank(Word bits) const {
        if constexpr (!is_real) return bits ^ flip;
        const Word size = bits & ~sign;
        const Word all_sign = Word{0} - (bits >> (8 * sizeof(Word) - 1));
        return (sign + ((size ^ all_sign) - all_sign)) | (Word{0} - Word{size > infinity});
    }
    Word bits(Word rank) const {
        if constexpr (!is_real) return rank ^ flip;
        const Word is_negative = (rank >> (8 * sizeof(Word) - 1)) - 1;
        return (((rank - sign) ^ is_negative) - is_negative) | (is_negative & sign);
    }
};

/// What is sorted: a rank, or else a rank followed by a place, which makes the order stable.
template <class Word, class Item>
Item item_of(Word rank, std::int64_t place) {
    if constexpr (std::is_same_v<Item, hwy::uint128_t>) {
        return {static_cast<std::uint64_t>(place), rank};
    } else if constexpr (sizeof(Item) > sizeof(Word)) {
        return Item{rank} << 32 | static_cast<Item>(place);
    } else {
        return rank;
    }
}

std::int64_t place_in(hwy::uint128_t item) {
    return static_cast<std::int64_t>(item.lo);
}
std::int64_t place_in(std::uint64_t item) {
    return static_cast<std::uint32_t>(item);
}

#if defined(__x86_64__)
[[gnu::target("avx2"), gnu::flatten]] void run_with_avx2(auto work) {
    work();
}
#endif

/// The vectors that every x86-64 has lack an unsigned minimum.
void with_wide_vectors(auto work) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) return run_with_avx2(work);
#endif
    work();
}

/// Finds a rank's bucket in a table, from a sample that makes the buckets about equal.
template <class Word>
class Buckets {
public:
    static constexpr int most = 256;

    Buckets(std::int64_t length, FunctionRef<Word(std::int64_t)> rank_at)
        : count(static_cast<int>(std::min<std::int64_t>(most, length / task_size))) {
        constexpr std::int64_t samples_each = 16;
        std::vector<Word> sample(count * samples_each);
        const std::int64_t step = length / std::ssize(sample);
        for (std::int64_t i = 0; i < std::ssize(sample); ++i)
            sample[i] = rank_at(i * step + i * 7919 % step);
        per_thread<hwy::Sorter>()(sample.data(), sample.size(), hwy::SortAscending());
        lowest_ = sample[samples_each / 2];
        span_ = sample.end()[-samples_each / 2] - lowest_;
        shift_ = std::max(static_cast<int>(std::bit_width(span_)) - cell_bits, 0);
        table_.resize((span_ >> shift_) + 1);
        for (std::size_t cell = 0, below = 0; cell < table_.size(); ++cell) {
            while (sample[below] < lowest_ + (static_cast<Word>(cell) << shift_)) ++below;
            table_[cell] = static_cast<std::uint8_t>(below / samples_each);
        }
    }

    /// A copy of this stays in registers.
    auto finder() const {
        return [lowest = lowest_, span = span_, shift = shift_, table = table_.data()](Word rank) {
            return table[std::min<Word>(std::max(rank, lowest) - lowest, span) >> shift];
        };
    }

    const int count;

private:
    static constexpr int cell_bits = 14;

    Word lowest_ = 0;
    Word span_ = 0;
    int shift_ = 0;
    std::vector<std::uint8_t> table_;
};

template <class Word, bool is_real, class Item>
class HostSort {
public:
    explicit HostSort(const SortJob& job)
        : job_(job), ranking_{is_signed_integer(job.type) ? Ranks::sign : Word{0}} {}

    void run() const {
        const std::int64_t rows = job_.keys.shape[0];
        if (length_ >= shortest_dealt_row) {
            const Array scratch = make_scratch();
            for (std::int64_t row = 0; row < rows; ++row) sort_long(row, items_for(row, scratch));
            return;
        }
        const bool is_networked = length_ <= longest_in_network && rows >= SortingNetwork::rows;
        const SortingNetwork network(is_networked ? length_ : 0);
        const std::int64_t each =
            rounded_up(pieces(task_size, length_), is_networked ? SortingNetwork::rows : 1);
        parallel_for(pieces(rows, each), [&](std::int64_t task) {
            const std::int64_t end = std::min(rows, (task + 1) * each);
            if (is_networked) return sort_together(network, task * each, end);
            const Array scratch = make_scratch();
            for (std::int64_t row = task * each; row < end; ++row)
                sort_short(row, items_for(row, scratch));
        });
    }

private:
    using Ranks = Ranking<Word, is_real>;
    static constexpr bool gives_places = sizeof(Item) > sizeof(Word);
    /// Beyond this, the library's fewer comparisons make up for its slow start.
    static constexpr std::int64_t longest_in_network = sizeof(Item) > 8 ? 256 : 512;

    /// None if the items can be sorted in the result itself.
    Array make_scratch() const {
        const Array& sorted = job_.sorted;
        const bool fits = size_of(sorted.type) == sizeof(Item) &&
                          sorted.strides[1] == sizeof(Item) &&
                          (sorted.origin | sorted.strides[0]) % sizeof(Item) == 0;
        return fits ? Array()
                    : Array::allocate(job_.queue, DType::uint8,
                                      Axes(std::array{length_ * std::int64_t{sizeof(Item)}}));
    }

    Item* items_for(std::int64_t row, const Array& scratch) const {
        return reinterpret_cast<Item*>(devices::host_pointer(
            scratch.storage ? scratch.origin : Line<Item>(job_.sorted, row).origin));
    }

    /// Whether its rank has lost some of its bits.
    static bool is_special(Word bits) {
        if constexpr (!is_real || gives_places) return false;
        return (bits == Ranks::sign) != ((bits & ~Ranks::sign) > Ranks::infinity);
    }

    void sort_together(const SortingNetwork& network, std::int64_t first, std::int64_t end) const {
        constexpr int most = SortingNetwork::rows;
        const std::int64_t length = length_;
        const Ranks ranking = ranking_;
        std::vector<SortingNetwork::Column<Word>> words(length);
        std::vector<SortingNetwork::Column<Item>> items(length);
        for (; first < end; first += most) {
            const std::int64_t lanes = std::min<std::int64_t>(end - first, most);
            for (std::int64_t lane = 0; lane < lanes; ++lane) {
                const Line<Word> keys(job_.keys, first + lane);
                for (std::int64_t i = 0; i < length; ++i) words[i][lane] = keys[i];
            }
            SortingNetwork::Column<Word> has_special{};
            with_wide_vectors([&] {
                for (std::int64_t i = 0; i < length; ++i) {
                    const SortingNetwork::Column<Word> keys = words[i];
                    for (int lane = 0; lane < most; ++lane)
                        has_special[lane] |= is_special(keys[lane]);
                    for (int lane = 0; lane < most; ++lane)
                        items[i][lane] = item_of<Word, Item>(ranking.rank(keys[lane]), i);
                }
                network.sort<Item>(items);
                if constexpr (!gives_places) {
                    for (auto& column : items) {
                        for (Word& item : column) item = ranking.bits(item);
                    }
                }
            });
            for (std::int64_t lane = 0; lane < lanes; ++lane) {
                deliver(first + lane, 0, length,
                        [lane, all = items.data()](std::int64_t i) { return all[i][lane]; });
                if (has_special[lane] != 0) restore_special(first + lane);
            }
            WorkMeter::own().count(8 * lanes * length);
        }
    }

    void sort_short(std::int64_t row, Item* items) const {
        const Line<Word> keys(job_.keys, row);
        const Ranks ranking = ranking_;
        bool has_special = false;
        for (std::int64_t i = 0, end = length_; i < end; ++i) {
            const Word bits = keys[i];
            has_special |= is_special(bits);
            items[i] = item_of<Word, Item>(ranking.rank(bits), i);
        }
        finish(row, items, 0, length_);
        if (has_special) restore_special(row);
    }

    void sort_long(std::int64_t row, Item* items) const {
        using Counts = std::array<std::int64_t, Buckets<Word>::most>;
        const Line<Word> keys(job_.keys, row);
        const Buckets<Word> buckets(length_,
                                    [&](std::int64_t i) { return ranking_.rank(keys[i]); });
        const std::int64_t shares = std::clamp<std::int64_t>(length_ >> 18, thread_count(), 1024);
        std::atomic<bool> has_special = false;
        const auto for_each_share = [&](std::vector<Counts>& all, auto visit) {
            parallel_for(shares, [&](std::int64_t share) {
                const Line<Word> own = keys;
                const Ranks ranking = ranking_;
                const auto find = buckets.finder();
                Counts counts = all[share];
                bool has_met = false;
                for (std::int64_t i = length_ * share / shares,
                                  end = length_ * (share + 1) / shares;
                     i < end; ++i) {
                    const Word rank = ranking.rank(own[i]);
                    has_met |= visit(own[i], rank, i, counts[find(rank)]++);
                }
                if (has_met) has_special = true;
                all[share] = counts;
                WorkMeter::own().count(length_ / shares);
            });
        };
        std::vector<Counts> places(shares);
        for_each_share(
            places, [](Word bits, Word, std::int64_t, std::int64_t) { return is_special(bits); });
        std::vector<std::int64_t> starts;
        for (std::int64_t bucket = 0, next = 0; bucket < buckets.count; ++bucket) {
            starts.push_back(next);
            for (Counts& counts : places) next += std::exchange(counts[bucket], next);
        }
        starts.push_back(length_);
        // Another thread may have changed the keys since they were counted.
        for_each_share(places, [items, last = length_ - 1](Word, Word rank, std::int64_t i,
                                                           std::int64_t place) {
            items[std::min(place, last)] = item_of<Word, Item>(rank, i);
            return false;
        });
        parallel_for(buckets.count, [&](std::int64_t bucket) {
            finish(row, items, starts[bucket], starts[bucket + 1]);
        });
        if (has_special) restore_special(row);
    }

    void finish(std::int64_t row, Item* items, std::int64_t first, std::int64_t end) const {
        per_thread<hwy::Sorter>()(items + first, end - first, hwy::SortAscending());
        const Ranks ranking = ranking_;
        deliver(row, first, end, [=](std::int64_t i) {
            if constexpr (gives_places) {
                return items[i];
            } else {
                return ranking.bits(items[i]);
            }
        });
        WorkMeter::own().count(8 * (end - first));
    }

    /// `at` gives a key's bits, or an item that has a place.
    void deliver(std::int64_t row, std::int64_t first, std::int64_t end, auto at) const {
        const auto fill = [&]<class T>(Line<T> sorted, auto convert) {
            for (std::int64_t i = first; i < end; ++i)
                sorted.set(i, static_cast<T>(convert(at(i))));
        };
        if constexpr (gives_places) {
            const auto place = [](Item item) { return place_in(item); };
            job_.sorted.type == DType::int64 ? fill(Line<std::int64_t>(job_.sorted, row), place)
                                             : fill(Line<std::int32_t>(job_.sorted, row), place);
        } else {
            fill(Line<Word>(job_.sorted, row), std::identity());
        }
    }

    /// Gives the zeros their signs, and the NaNs their bits, in the keys' order.
    void restore_special(std::int64_t row) const {
        const Line<Word> keys(job_.keys, row);
        const Line<Word> sorted(job_.sorted, row);
        const auto first_of = [&](Word rank) {
            return *std::ranges::partition_point(
                std::views::iota(std::int64_t{0}, length_),
                [&](std::int64_t i) { return ranking_.rank(sorted[i]) < rank; });
        };
        std::int64_t zero = first_of(Ranks::sign);
        std::int64_t nan = first_of(~Word{0});
        const std::int64_t positive = first_of(Ranks::sign + 1);
        for (std::int64_t i = 0; i < length_ && (zero < positive || nan < length_); ++i) {
            const Word size = keys[i] & ~Ranks::sign;
            if (size == 0 && zero < positive) sorted.set(zero++, keys[i]);
            if (size > Ranks::infinity && nan < length_) sorted.set(nan++, keys[i]);
        }
    }

    const SortJob& job_;
    const std::int64_t length_ = job_.length;
    const Ranks ranking_;
};

template <class Word, bool is_real>
void sort_words(const SortJob& job) {
    if (!job.gives_places) return HostSort<Word, is_real, Word>(job).run();
    if constexpr (sizeof(Word) == 4) {
        if (job.length <= UINT32_MAX) return HostSort<Word, is_real, std::uint64_t>(job).run();
    }
    HostSort<Word, is_real, hwy::uint128_t>(job).run();
}

}  // namespace

void sort_on_host(const SortJob& job) {
    if (size_of(job.type) == 4)
        return is_float(job.type) ? sort_words<std::uint32_t, true>(job)
                                  : sort_words<std::uint32_t, false>(job);
    is_float(job.type) ? sort_words<std::uint64_t, true>(job)
                       : sort_words<std::uint64_t, false>(job);
}

}  // namespace fw::runtime
