#include "runtime/compile/tuner.h"

#include "codegen/compile.h"
#include "ir/analysis.h"
#include "runtime/compile/disk_cache.h"
#include "runtime/compile/trial.h"
#include "support/fail.h"

namespace fw::runtime {
namespace {

const devices::Compiler* compiler_for(Queue& queue, const ir::Function& function) {
    queue.device.require_usable();
    return contains(function, ir::Op::print) ? nullptr : queue.device.compiler();
}

}  // namespace

Tuner::Tuner(Queue& queue, const ir::Function& function, const Variant& variant,
             const std::string& choice)
    : queue_(queue),
      compiler_(compiler_for(queue, function)),
      code_((compiler_ != nullptr ? codegen::specialize : codegen::bind)(function, variant,
                                                                         queue.device.target)),
      is_eager_(choice == "tune") {
    const Target& target = queue.device.target;
    candidates_ =
        compiler_ != nullptr ? target.generator->tunings(code_, target) : std::vector<Tuning>(1);
    const Tuning* first = &codegen::choose_tuning(candidates_, choice, queue.id);
    const bool is_pinned = choice != "auto" && !is_eager_;
    // Racing stores and atomics can differ from run to run, so no rival could be checked.
    if (!is_pinned && candidates_.size() > 1 && !scatters(code_.function)) {
        key_ = fmt::format("winner\n{}\n{}\n{}", queue.device.name(), compiler_->fingerprint(),
                           codegen::compile(code_, candidates_[0], target).source);
        const std::string stored = is_eager_ ? "" : DiskCache::for_user().find(key_).value_or("");
        const auto winner = std::ranges::find(candidates_, stored, &Tuning::name);
        is_settled_ = winner != candidates_.end();
        if (is_settled_) first = &*winner;
    }
    champion_ = &add(*first);
    build_seconds_ = age_.seconds();
}

const Built& Tuner::add(const Tuning& tuning) {
    const CompileScope scope;
    return built_.emplace_back(
        build(queue_, compiler_ != nullptr ? codegen::compile(code_, tuning, queue_.device.target)
                                           : code_));
}

void Tuner::tune(const Launch& launch) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock.owns_lock() || is_settled_) return;
    const auto race_next = [&] { race(launch, candidates_[next_rival_++]); };
    const auto time_champion = [&] {
        return Trial(queue_, code_.function, launch).seconds(champion_.load()->executable);
    };
    while (is_eager_ && next_rival_ < candidates_.size()) race_next();
    if (!is_eager_)
        budget_.spend(static_cast<double>(Trial::elements_for(launch)), time_champion, race_next);
    budget_.earn(static_cast<double>(launch.elements()));
    if (next_rival_ < candidates_.size()) return;
    DiskCache::for_user().store(key_, champion_.load()->tuning.name());
    is_settled_ = true;
}

void Tuner::race(const Launch& launch, const Tuning& rival) try {
    const Built& holder = *champion_;
    const Built& challenger = add(rival);
    Trial trial(queue_, code_.function, launch);
    if (!trial.agree(holder.executable, challenger.executable)) return;
    if (winning_margin * trial.seconds(challenger.executable) < trial.seconds(holder.executable))
        champion_ = &challenger;
} catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // A rival that cannot be built or run has lost. A fault of the kernel's own is for the real
    // launch to report.
}

}  // namespace fw::runtime
