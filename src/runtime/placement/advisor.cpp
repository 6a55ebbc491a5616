#include "runtime/placement/advisor.h"

#include <cmath>

#include "support/polling.h"

namespace fw::runtime {

std::atomic<Advisor*>& Advisor::current() {
    static std::atomic<Advisor*> advisor = &immortal<Advisor>();
    return advisor;
}

const Survey& Advisor::known() {
    if (const Survey* survey = surveyed_) return *survey;
    if (recalled_ == nullptr) {
        const SetupLock lock;
        if (recalled_ == nullptr) recalled_ = &kept_.emplace_back(sources_.recall());
    }
    return *recalled_;
}

const Survey& Advisor::surveyed() {
    // A survey runs work on the GPU, which the SetupLock forbids, and a mutex would stay locked in
    // the child of a fork.
    const unsigned claim = fork_generation() + 1;
    sleep_until([&] { return surveyed_ != nullptr || surveyor_.exchange(claim) != claim; });
    if (surveyed_ != nullptr) return *surveyed_;
    try {
        Survey survey = sources_.survey(known());
        const SetupLock lock;
        surveyed_ = &kept_.emplace_back(std::move(survey));
    } catch (...) {
        surveyor_ = 0;
        throw;
    }
    return *surveyed_;
}

Choice Advisor::dismiss(const Demand& demand) {
    const Survey& survey = known();
    if (!may_have_gpu())
        return {nullptr, "there is no GPU, apart from any in software",
                survey.cpu.seconds_for(demand)};
    return {nullptr, "the job is too small for any GPU", survey.cpu.seconds_for(demand),
            survey.gpu_id, survey.gpu.seconds_for(demand)};
}

Choice Advisor::choose(History& history, const Demand& demand) {
    const Survey& survey = known();
    if (!may_have_gpu()) return dismiss(demand);
    const History::Estimate cpu = history.estimate("cpu", survey.cpu, demand);
    const History::Estimate gpu = history.estimate(survey.gpu_id, survey.gpu, demand);
    if (std::isinf(gpu.seconds) || (survey.queue != nullptr && !survey.queue->device.is_alive()))
        return {nullptr, "the GPU cannot run it", cpu.seconds};

    const bool is_started = survey.queue != nullptr || sources_.is_started();
    const double setup = gpu.setup_seconds + (is_started ? 0 : survey.gpu.start_seconds);
    const auto pick = [&](Queue* queue, std::string_view reason) {
        return Choice{queue, reason, cpu.seconds, survey.gpu_id, gpu.seconds, setup};
    };
    constexpr std::string_view is_faster = "it should be the faster";
    if (survey.queue == nullptr && is_started && gpu.hoped_seconds < cpu.seconds) {
        surveyed();
        return choose(history, demand);
    }
    if (survey.queue != nullptr && setup == 0) {
        const bool takes_gpu = gpu.hoped_seconds < cpu.hoped_seconds;
        history.note_loss(takes_gpu ? "cpu" : std::string_view(survey.gpu_id), demand);
        return pick(takes_gpu ? survey.queue : nullptr,
                    takes_gpu == (gpu.seconds < cpu.seconds)
                        ? is_faster
                        : "it is close enough to be worth timing");
    }

    const double saving = cpu.seconds - gpu.seconds;
    if (saving <= 0) return pick(nullptr, is_faster);
    if (!is_started && earn(saving) >= setup) {
        surveyed();
        return choose(history, demand);
    }
    if (history.forgo(saving) < gpu.setup_seconds || survey.queue == nullptr)
        return pick(nullptr, "a GPU would not yet repay setting it up");
    return pick(survey.queue, is_faster);
}

double Advisor::earn(double seconds) {
    const BriefLock lock;
    return forgone_ += seconds;
}

}  // namespace fw::runtime
