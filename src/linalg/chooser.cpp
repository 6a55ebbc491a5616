#include "linalg/chooser.h"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <cmath>
#include "linalg/elementwise.h"
#include "linalg/in_language.h"
#include "linalg/ways.h"
#include "runtime/compile/disk_cache.h"
#include "runtime/compile/tuning_budget.h"
#include "support/fail.h"
#include "support/once_map.h"
#include "support/stopwatch.h"

namespace fw::linalg {
namespace {

/// Jobs that are alike in these are taken to have the same fastest way.
using Class = std::array<std::uint8_t, 9>;

Class class_of(const Job& job, const MatmulOptions& options) {
    const auto byte = [](auto value) { return static_cast<std::uint8_t>(value); };
    const auto octave = [&](std::int64_t length) {
        return byte(std::bit_width(static_cast<std::uint64_t>(length - 1)));
    };
    return {octave(job.batches()), octave(job.m()),           octave(job.n()),
            octave(job.k()),       byte(is_row_major(job.a)), byte(is_row_major(job.b)),
            byte(job.a.type),      byte(options.method),      byte(options.precision)};
}

/// The best of a few timings.
double seconds_of(const Way& way, const Job& job) {
    constexpr int timings = 3;
    constexpr double long_enough = 1e-3;
    constexpr double most_repeats = 32;
    double best = INFINITY;
    for (int i = 0; i < timings; ++i) {
        const auto repeats = static_cast<int>(std::clamp(long_enough / best, 1.0, most_repeats));
        job.queue.finish();
        const Stopwatch watch;
        for (int repeat = 0; repeat < repeats; ++repeat) way.run(job);
        job.queue.finish();
        best = std::min(best, watch.seconds() / repeats);
    }
    return best;
}

class Chooser {
public:
    Chooser(const Job& job, const MatmulOptions& options)
        : ways_(ways_for(job, options)), is_eager_(options.variant == "tune") {
        if (ways_.size() == 1) return;
        key_ = fmt::format("matmul winner\n{}\n{}\n{}", job.queue.id, job.queue.device.name(),
                           fmt::join(class_of(job, options), " "));
        const auto stored = is_eager_ ? std::nullopt : runtime::DiskCache::for_user().find(key_);
        const auto winner = std::ranges::find(ways_, stored.value_or(""), &Way::name);
        is_settled_ = winner != ways_.end();
        if (is_settled_) std::rotate(ways_.begin(), winner, winner + 1);
    }

    /// Nothing if every way declines.
    std::optional<Event> run(const Job& job, Report* report) {
        if (!is_settled_.load(std::memory_order_acquire)) tune(job);
        const Way& champion = ways_[champion_];
        if (auto event = attempt(champion, job, report)) return event;
        if (report != nullptr) report->declined = champion.name;
        for (const Way& way : ways_) {
            if (&way == &champion) continue;
            if (auto event = attempt(way, job, report)) return event;
        }
        return std::nullopt;
    }

private:
    std::optional<Event> attempt(const Way& way, const Job& job, Report* report) const {
        if (report != nullptr) {
            report->variant = way.name;
            report->rivals.clear();
            for (const Way& rival : ways_) {
                if (&rival != &way) report->rivals.push_back(rival.name);
            }
        }
        if (ways_.size() > 1 && !way.is_present(job.queue)) return std::nullopt;
        return way.run(job);
    }

    void tune(const Job& job) {
        const std::unique_lock lock(mutex_, std::try_to_lock);
        if (!lock.owns_lock() || is_settled_) return;
        while (!ways_[champion_].is_present(job.queue)) champion_ = next_rival_++;
        const auto race_next = [&] {
            race(job, next_rival_);
            // Only now, so that a race that is interrupted is run again.
            ++next_rival_;
        };
        const auto time_champion = [&] { return seconds_of(ways_[champion_], on_scratch(job)); };
        const double work = 1.0 * job.batches() * job.m() * job.n() * job.k();
        while (is_eager_ && next_rival_ < ways_.size()) race_next();
        if (next_rival_ < ways_.size()) budget_.spend(work, time_champion, race_next);
        budget_.earn(work);
        if (next_rival_ < ways_.size()) return;
        runtime::DiskCache::for_user().store(key_, ways_[champion_].name);
        is_settled_ = true;
    }

    static Job on_scratch(const Job& job) {
        return job.into(Array::allocate(job.queue, job.c.type, job.c.shape));
    }

    void race(const Job& job, std::size_t number) try {
        const Way& holder = ways_[champion_];
        const Way& rival = ways_[number];
        const Job expected = on_scratch(job);
        const Job got = on_scratch(job);
        if (!holder.run(expected)) return;
        // This comes first, since a library's idle threads spin for a while.
        const double to_beat = seconds_of(holder, expected);
        if (!rival.run(got) || !nearly_equal(job.queue, expected.c, got.c)) return;
        const double seconds = runtime::winning_margin * seconds_of(rival, got);
        // The winner is remembered, so a moment when the machine was busy must not decide.
        if (seconds < to_beat && seconds < seconds_of(holder, expected)) champion_ = number;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a rival that cannot run has lost
    }

    std::vector<Way> ways_;
    const bool is_eager_;
    std::string key_;
    std::atomic<std::size_t> champion_ = 0;
    std::atomic<bool> is_settled_ = true;

    std::mutex mutex_;
    std::size_t next_rival_ = 1;
    runtime::TuningBudget budget_;
};

}  // namespace

Event multiply_best(const Job& job, const MatmulOptions& options, Report* report) {
    using Key = std::tuple<Class, const Queue*, std::string>;
    Chooser& chooser = immortal<OnceMap<Key, Chooser>>().get(
        Key(class_of(job, options), &job.queue, options.variant),
        [&] { return Chooser(job, options); });
    if (auto event = chooser.run(job, report)) return *event;
    const bool was_restricted = options.method != Method::automatic || is_pinned(options);
    return was_restricted
               ? multiply_best(
                     job, {.precision = job.is_in_order ? options.precision : Precision::precise},
                     report)
               : (job.is_in_order ? multiply_naively : multiply_transposed)(job);
}

}  // namespace fw::linalg
