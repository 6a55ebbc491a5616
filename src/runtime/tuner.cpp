#include "runtime/tuner.h"

#include "ir/analysis.h"
#include "runtime/disk_cache.h"
#include "runtime/trial.h"
#include "support/fail.h"
#include "support/stopwatch.h"
#include "support/text.h"

namespace fw::runtime {
namespace {

constexpr double share_of_time = 0.05;
/// Smaller launches take as long however they are run.
constexpr std::int64_t fewest_elements = 1 << 16;
/// Launches do not block, so their cost is unknown until one trial times them. That takes a few
/// launches' worth, and waits until it is within the share.
constexpr double trials_before_timing = 8 / share_of_time;
/// A guess at a step, which compiles a rival, until one has been measured.
constexpr double shortest_step_seconds = 0.25;
/// A smaller lead is noise.
constexpr double margin = 1.02;

}  // namespace

Tuner::Tuner(Queue& queue, const ir::Function& function, const Variant& variant,
             const std::string& choice)
    : queue_(queue), code_(specialize_for(queue, function, variant)), is_eager_(choice == "tune") {
    const devices::Compiler* compiler = compiler_for(queue, function);
    candidates_ = compiler != nullptr ? compiler->tunings(code_) : std::vector<Tuning>(1);
    const bool is_pinned = choice != "auto" && !is_eager_;
    std::string wanted = is_pinned ? choice : "";
    // Racing stores and atomics can differ from run to run, so no rival could be checked.
    const bool can_race = candidates_.size() > 1 && !scatters(code_.function);
    if (!is_pinned && can_race) {
        devices::Code first = code_;
        first.variant.tuning = candidates_[0];
        key_ = fmt::format("winner\n{}\n{}\n{}", queue.device.describe().name,
                           compiler->fingerprint(), compiler->generate(first));
        if (!is_eager_) wanted = DiskCache::for_user().find(key_).value_or("");
    }
    const auto named = std::ranges::find(candidates_, wanted, &Tuning::name);
    if (is_pinned && named == candidates_.end()) {
        std::vector<std::string> names;
        for (const Tuning& tuning : candidates_)
            names.push_back(fmt::format("'{}'", tuning.name()));
        fail(ErrorKind::argument,
             "{} has no variant '{}' of this kernel; it has {}, besides 'auto' and 'tune'",
             queue.id, choice, join(names));
    }
    champion_ = &add(named != candidates_.end() ? *named : candidates_[0]);
    is_settled_ = named != candidates_.end() || !can_race;
}

const Built& Tuner::add(const Tuning& tuning) {
    devices::Code code = code_;
    code.variant.tuning = tuning;
    return built_.emplace_back(build(queue_, code));
}

bool Tuner::can_afford_a_step(std::int64_t trial_elements) const {
    if (seconds_per_element_ == 0)
        return elements_run_ >= trials_before_timing * static_cast<double>(trial_elements);
    const double step = std::max(longest_step_, shortest_step_seconds);
    return seconds_tuning_ + step <= share_of_time * elements_run_ * seconds_per_element_;
}

void Tuner::tune(const Launch& launch) {
    if (!is_eager_ && launch.elements() < fewest_elements) return;
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock.owns_lock() || is_settled_) return;
    while (next_rival_ < candidates_.size() &&
           (is_eager_ || can_afford_a_step(Trial::elements_for(launch)))) {
        const Stopwatch step;
        const bool only_times = !is_eager_ && seconds_per_element_ == 0;
        try {
            if (only_times) {
                seconds_per_element_ =
                    Trial(queue_, code_.function, launch).seconds(champion_.load()->executable) /
                    static_cast<double>(Trial::elements_for(launch));
            } else {
                race(launch, candidates_[next_rival_++]);
            }
        } catch (const Error&) {
            // A rival that cannot be built or run has lost. A fault of the kernel's own is for the
            // real launch to report.
            if (only_times) elements_run_ = 0;
        }
        seconds_tuning_ += step.seconds();
        longest_step_ = std::max(longest_step_, step.seconds());
        if (!is_eager_) break;
    }
    elements_run_ += static_cast<double>(launch.elements());
    if (next_rival_ < candidates_.size()) return;
    DiskCache::for_user().store(key_, champion_.load()->tuning.name());
    is_settled_ = true;
}

void Tuner::race(const Launch& launch, const Tuning& rival) {
    const Built& holder = *champion_;
    const Built& challenger = add(rival);
    Trial trial(queue_, code_.function, launch);
    if (!trial.agree(holder.executable, challenger.executable)) return;
    if (margin * trial.seconds(challenger.executable) < trial.seconds(holder.executable))
        champion_ = &challenger;
}

}  // namespace fw::runtime
