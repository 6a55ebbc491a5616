#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "bench/present.h"
#include "support/text.h"

namespace fw::bench {
namespace {

std::string share_of_bandwidth(const Series& series, const std::vector<Hardware>& devices) {
    const auto device = std::ranges::find(devices, series.device, &Hardware::id);
    if (series.has_transfers || device == devices.end() || device->bandwidth <= 0) return "";
    const Point& last = series.points.back();
    return fmt::format(", and moves {:.1f} GB/s, {:.0f}% of its bandwidth",
                       1e-9 * last.bytes / last.seconds,
                       100 * last.bytes / last.seconds / device->bandwidth);
}

std::string map_verdict(const Series& series, const Series& cpu,
                        const std::vector<Hardware>& devices) {
    const Point& last = series.points.back();
    const std::string share = share_of_bandwidth(series, devices);
    const Point* other = cpu.at(last.size);
    if (&series == &cpu || other == nullptr) {
        const auto from = &series == &cpu ? std::nullopt : crossover(series, cpu);
        return fmt::format(
            "{} {}takes {} for {} elements{}", series.label(),
            from ? fmt::format("wins from {} elements; it ", with_commas(*from)) : "",
            seconds_text(last.seconds), with_commas(last.size), share);
    }
    const auto from = crossover(series, cpu);
    return fmt::format(
        "{} {}; at {} it is {:.3g}x as fast as cpu{}", series.label(),
        from ? fmt::format("wins from {} elements", with_commas(*from)) : "does not win",
        with_commas(last.size), other->seconds / last.seconds, share);
}

/// One for each stretch of sizes that has the same winner.
std::vector<std::string> matmul_verdicts(const Study& study) {
    std::vector<std::string> sentences;
    const Series* leader = nullptr;
    std::int64_t since = 0;
    for (const std::int64_t size : study.sizes()) {
        const Series* best = nullptr;
        for (const Series& series : study.series) {
            if (series.at(size) != nullptr &&
                (best == nullptr || series.at(size)->seconds < best->at(size)->seconds))
                best = &series;
        }
        if (best == nullptr) continue;
        if (best != leader) {
            leader = best;
            since = size;
            sentences.emplace_back();
        }
        sentences.back() = fmt::format(
            "{} wins from a side of {}, and reaches {:.1f} GFLOP/s at {}", best->label(),
            with_commas(since), gigaflops(*best->at(size)), with_commas(size));
    }
    return sentences;
}

/// Of one GPU over cpu, in the studies where it lasts.
struct Lead {
    int studies = 0;
    /// The greatest, of each study's last size.
    double ratio = 0;
    std::int64_t earliest = INT64_MAX;
};

Lead lead_of(const std::string& device, bool has_transfers, const Results& results) {
    Lead lead;
    for (const Study& study : results.studies) {
        const Series* cpu = study.is_matmul() ? nullptr : study.baseline();
        const auto own = std::ranges::find(study.series, Series{device, "", has_transfers}.label(),
                                           &Series::label);
        const auto from =
            cpu != nullptr && own != study.series.end() ? crossover(*own, *cpu) : std::nullopt;
        if (!from) continue;
        double ratio = 0;
        for (const Point& point : own->points) {
            if (const Point* other = cpu->at(point.size)) ratio = other->seconds / point.seconds;
        }
        lead = {lead.studies + 1, std::max(lead.ratio, ratio), std::min(lead.earliest, *from)};
    }
    return lead;
}

std::string lead_text(const Lead& lead, std::ptrdiff_t studies) {
    if (studies == 1) {
        return fmt::format("wins from {} elements, and ends {:.3g}x as fast as cpu",
                           with_commas(lead.earliest), lead.ratio);
    }
    return fmt::format(
        "wins {} of {} problems, from {} elements at best, and ends up to {:.3g}x "
        "as fast as cpu",
        lead.studies, studies, with_commas(lead.earliest), lead.ratio);
}

std::string gpu_verdict(const std::set<std::string>& gpus, const Results& results) {
    const std::string best = std::ranges::max(gpus, {}, [&](const std::string& gpu) {
        const Lead lead = lead_of(gpu, false, results);
        return std::tuple(lead.studies, lead.ratio);
    });
    const Lead resident = lead_of(best, false, results);
    if (resident.studies == 0) return "Stay on cpu: no GPU keeps a lead at these sizes.";
    const auto studies = std::ranges::count(results.studies, false, &Study::is_matmul);
    std::string text = fmt::format("{} {}.", best, lead_text(resident, studies));
    const bool has_transfers = std::ranges::any_of(results.studies, [&](const Study& study) {
        return std::ranges::any_of(study.series, [&](const Series& series) {
            return series.device == best && series.has_transfers && !series.points.empty();
        });
    });
    if (!has_transfers) return text;
    const Lead moved = lead_of(best, true, results);
    if (moved.studies == 0) return text + " With transfers it loses, so keep the arrays there.";
    return text + (studies == 1 ? fmt::format(" With transfers it wins from {}.",
                                              with_commas(moved.earliest))
                                : fmt::format(" With transfers it wins {}.", moved.studies));
}

}  // namespace

std::string overall_verdict(const Results& results) {
    std::set<std::string> gpus;
    std::string without_gpu;
    for (const Study& study : results.studies) {
        const Series* cpu = study.is_matmul() ? nullptr : study.baseline();
        for (const Series& series : study.series) {
            if (std::ranges::any_of(series.points, &Point::is_wrong))
                return fmt::format("{} gave WRONG answers in {}.", series.label(), study.title);
            if (cpu == nullptr || cpu->points.empty() || series.points.empty()) continue;
            if (series.device != cpu->device) gpus.insert(series.device);
            if (&series == cpu && without_gpu.empty())
                without_gpu = fmt::format("No GPU was timed. In {}, {}.", study.title,
                                          map_verdict(series, *cpu, {}));
        }
        if (study.is_matmul() && !study.sizes().empty())
            without_gpu = matmul_verdicts(study).back() + '.';
    }
    if (!gpus.empty()) return gpu_verdict(gpus, results);
    return without_gpu.empty() ? "There is nothing to compare." : without_gpu;
}

std::vector<std::string> verdicts(const Study& study, const std::vector<Hardware>& devices) {
    std::vector<std::string> sentences =
        study.is_matmul() ? matmul_verdicts(study) : std::vector<std::string>();
    const Series* cpu = study.is_matmul() ? nullptr : study.baseline();
    for (const Series& series : study.series) {
        const auto worst = std::ranges::max_element(series.points, {}, &Point::mismatched);
        const bool has_points = worst != series.points.end();
        if (cpu != nullptr && has_points && !worst->is_wrong())
            sentences.push_back(map_verdict(series, *cpu, devices));
        if (has_points && worst->mismatched > 0)
            sentences.push_back(fmt::format("{} {} in {:.2g}% of its answers at {}", series.label(),
                                            worst->is_wrong() ? "is WRONG" : "differs",
                                            100 * worst->mismatched, with_commas(worst->size)));
        if (!series.note.empty())
            sentences.push_back(fmt::format("{} {}: {}", series.label(),
                                            has_points ? "ended early" : "did not run",
                                            series.note));
    }
    return sentences;
}

}  // namespace fw::bench
