#include <fmt/format.h>

#include <algorithm>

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

}  // namespace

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
