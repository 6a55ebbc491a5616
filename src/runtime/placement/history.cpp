#include "runtime/placement/history.h"

#include <fmt/format.h>

#include <cmath>
#include <locale>
#include <sstream>

#include "runtime/compile/disk_cache.h"

namespace fw::runtime {
namespace {

constexpr std::size_t most_samples = 3;
/// Of code that is in the cache.
constexpr double load_seconds = 5e-3;
/// Beside a call this long, writing to the cache is nothing.
constexpr double long_seconds = 0.02;
/// What a GPU may spend on its first call of a new size.
constexpr double first_size_seconds = 0.05;
constexpr int most_losses = 128;

int class_of(const Demand& demand) {
    return std::ilogb(1 + demand.work + demand.bytes);
}

/// A first call finds caches cold and pages untouched, and a call that was never tried may be
/// misjudged. Long ones cost too much to try on a slim chance.
double hope_for(std::size_t samples, double seconds) {
    if (seconds > 10 * long_seconds) return samples == 0 ? 0.75 : 1;
    if (samples == 0) return 0.5;
    return samples < most_samples ? 0.4 : 1;
}

}  // namespace

double History::Sample::correction(const Profile& profile) const {
    const double expected = profile.seconds_for(demand);
    return std::max(seconds - doubt, std::min(seconds, expected)) / expected;
}

History::History(std::string key, double compile_seconds)
    : key_("history\n" + std::move(key)), compile_seconds_(compile_seconds) {
    std::istringstream lines(DiskCache::for_user().find(key_).value_or(""));
    lines.imbue(std::locale::classic());
    std::string device;
    for (Sample sample{}; lines >> device >> sample.demand.work >> sample.demand.bytes >>
                          sample.seconds >> sample.doubt;)
        records_[device].classes[class_of(sample.demand)].samples.push_back(sample);
}

std::shared_ptr<History> History::of(const std::string& key, double compile_seconds) {
    // A kernel holds on to its own, so a collision loses little.
    using Table = std::array<std::shared_ptr<History>, 256>;
    std::shared_ptr<History>& slot =
        immortal<Table>()[std::hash<std::string>()(key) % std::tuple_size_v<Table>];
    {
        const BriefLock lock;
        if (slot && slot->key_.ends_with(key)) return slot;
    }
    auto made = std::make_shared<History>(key, compile_seconds);
    const BriefLock lock;
    return slot = made;
}

History::Estimate History::estimate(std::string_view device, const Profile& profile,
                                    const Demand& demand) const {
    const int size = class_of(demand);
    double seconds = profile.seconds_for(demand);
    const BriefLock lock;
    const auto found = records_.find(device);
    if (found != records_.end() && std::ranges::count(found->second.refused_classes, size) > 0)
        return {INFINITY, INFINITY};
    if (found == records_.end() || found->second.classes.empty())
        return {seconds, seconds * hope_for(0, seconds), compile_seconds_};

    const Record& record = found->second;
    const auto nearest = std::ranges::min_element(
        record.classes, {}, [&](const auto& entry) { return std::abs(entry.first - size); });
    double correction = INFINITY;
    for (const Sample& sample : nearest->second.samples)
        correction = std::min(correction, sample.correction(profile));
    seconds *= correction;
    return {
        seconds,
        seconds * hope_for(nearest->first == size ? nearest->second.samples.size() : 0, seconds),
        record.has_run_here ? 0 : load_seconds};
}

void History::observe(const std::string& device, const Demand& demand, double seconds) {
    std::string text;
    {
        const BriefLock lock;
        Record& record = records_[device];
        // That a GPU's code is in the cache is news too.
        const bool is_news = seconds > long_seconds || (record.classes.empty() && device != "cpu");
        auto& [samples, losses] = record.classes[class_of(demand)];
        const bool is_settled = samples.size() == most_samples;
        if (is_settled) samples.erase(samples.begin());
        const double doubt =
            record.has_run_here ? (samples.empty() ? first_size_seconds : 0) : 3 * compile_seconds_;
        samples.push_back({demand, seconds, device == "cpu" ? 0 : doubt});
        losses = 0;
        record.has_run_here = true;
        if (is_news && !is_settled) text = saved_text();
    }
    if (!text.empty()) DiskCache::for_user().store(key_, text);
}

std::string History::saved_text() const {
    std::string text;
    for (const auto& [device, record] : records_) {
        for (const auto& [size, known] : record.classes) {
            // The last one, so that a machine that has changed is not judged by its past for ever.
            const Sample& sample = known.samples.back();
            text += fmt::format("{} {} {} {} {}\n", device, sample.demand.work, sample.demand.bytes,
                                sample.seconds, sample.doubt);
        }
    }
    return text;
}

void History::note_refusal(const std::string& device, const Demand& demand) {
    const BriefLock lock;
    records_[device].refused_classes.push_back(class_of(demand));
}

void History::note_loss(std::string_view device, const Demand& demand) {
    const BriefLock lock;
    const auto record = records_.find(device);
    if (record == records_.end()) return;
    const auto known = record->second.classes.find(class_of(demand));
    if (known == record->second.classes.end() || ++known->second.losses < most_losses) return;

    std::vector<Sample>& samples = known->second.samples;
    samples.erase(samples.begin(), samples.end() - 1);
}

double History::forgo(double seconds) {
    const BriefLock lock;
    return forgone_ += seconds;
}

}  // namespace fw::runtime
