#include "runtime/placement/survey.h"

#include <unistd.h>

#include <locale>
#include <sstream>

#include "runtime/compile/disk_cache.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"
#include "support/parallel.h"
#include "support/stopwatch.h"

namespace fw::runtime {
namespace {

/// Where none was found, looking again waits until it would cost only this share of the time.
constexpr double share_for_looking_again = 0.05;

/// The nodes of a cluster often share a home folder.
std::string survey_key() {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    return fmt::format("survey\n{}\n{}\n{}", host.data(), thread_count(),
                       environment("CUDA_VISIBLE_DEVICES").value_or(""));
}

std::string text_of(const Profile& profile) {
    return fmt::format("{} {} {} {}\n", profile.start_seconds, profile.latency, profile.bandwidth,
                       profile.rate);
}

std::istream& operator>>(std::istream& text, Profile& profile) {
    return text >> profile.start_seconds >> profile.latency >> profile.bandwidth >> profile.rate;
}

/// Opens it and loads its compiler, unless either is missing.
bool can_start(Queue& queue) try {
    if (queue.is_host || queue.device.features.is_software) return false;
    queue.finish();
    queue.device.compiler()->fingerprint();
    return true;
} catch (const Error&) {
    return false;
}

Queue* start_recalled(const Survey& recalled) try {
    Queue* queue = recalled.gpu_id.empty() ? nullptr : find_device(recalled.gpu_id);
    return queue != nullptr && queue->device.name() == recalled.gpu_name && can_start(*queue)
               ? queue
               : nullptr;
} catch (const Error&) {
    return nullptr;
}

void try_gpu(Queue& queue, Survey& best, double start_seconds) try {
    Profile profile = measure_profile(queue);
    profile.start_seconds = start_seconds;
    if (best.queue == nullptr || profile.rate > best.gpu.rate)
        best = {measure_profile(cpu_queue()), queue.id, queue.device.name(), profile, &queue};
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is passed over
}

}  // namespace

Survey recall_survey() {
    std::istringstream text(DiskCache::for_user().find(survey_key()).value_or(""));
    text.imbue(std::locale::classic());
    Survey survey;
    std::getline(text, survey.gpu_id);
    std::getline(text, survey.gpu_name);
    return text >> survey.cpu >> survey.gpu ? survey : Survey();
}

Survey make_survey(const Survey& recalled) {
    Survey survey = recalled;
    survey.queue = start_recalled(recalled);
    if (survey.queue != nullptr) return survey;

    survey = {};
    const bool was_started = is_gpu_in_use();
    for (const devices::Backend& backend : devices::backends()) {
        const Stopwatch watch;
        for (Queue* queue : availability_of(backend).queues) {
            if (!can_start(*queue)) continue;
            try_gpu(*queue, survey, was_started ? typical_gpu().start_seconds : watch.seconds());
        }
        if (survey.queue != nullptr) break;
    }
    if (survey.queue == nullptr) survey.gpu.start_seconds /= share_for_looking_again;
    DiskCache::for_user().store(survey_key(),
                                fmt::format("{}\n{}\n{}{}", survey.gpu_id, survey.gpu_name,
                                            text_of(survey.cpu), text_of(survey.gpu)));
    return survey;
}

}  // namespace fw::runtime
