#include <algorithm>
#include <cmath>

#include "bench/present.h"
#include "bench/studies.h"
#include "cli/inputs.h"
#include "cli/status_line.h"
#include "cli/values.h"
#include "support/fail.h"
#include "support/file.h"
#include "support/text.h"

namespace fw::cli {
namespace {

std::int64_t parse_size(std::string_view text) {
    const bool is_power = trimmed(text).starts_with("2^");
    const std::int64_t number = parse_shape(trimmed(text).substr(is_power ? 2 : 0))[0];
    if (is_power ? number > 40 : number < 1 || number > bench::largest_size)
        fail(ErrorKind::argument, "a size must be from 1 to 2^40, unlike {}", text);
    return is_power ? std::int64_t{1} << number : number;
}

std::vector<std::int64_t> parse_sizes(const BenchRequest& request) {
    std::vector<std::int64_t> sizes;
    if (request.sizes.empty()) return sizes;
    for (const std::string_view part : split(request.sizes, ',')) {
        const std::vector ends = split(part, ':');
        if (ends.size() > 2 || parse_size(ends.front()) > parse_size(ends.back()))
            fail(ErrorKind::argument, "write a range of sizes as LEAST:MOST, unlike {}", part);
        std::ranges::copy(
            bench::growing_sizes(parse_size(ends.front()), parse_size(ends.back()),
                                 request.is_quick && request.suite != "matmul" ? 4 : 2),
            std::back_inserter(sizes));
    }
    std::ranges::sort(sizes);
    sizes.erase(std::ranges::unique(sizes).begin(), sizes.end());
    return sizes;
}

/// Gives a generator its count, and a float that has no value a generator.
std::string completed(const ir::Parameter& input, std::string text) {
    if (input.whole_axes > 0) return text;
    if (text.empty() && is_float(input.type)) text = "uniform:0:1";
    const bool lacks_count =
        text == "zeros" || ((text.starts_with("uniform:") || text.starts_with("linspace:")) &&
                            std::ranges::count(text, ':') == 2);
    return lacks_count ? text + ":65521" + (input.has_row ? fmt::format(",{}", input.width) : "")
                       : text;
}

std::vector<bench::Workload> workloads_for(const BenchRequest& request) {
    if (request.suite == "maps") return bench::usual_maps();
    if (request.suite == "matmul") return {};
    if (!request.suite.empty())
        fail(ErrorKind::argument, "unknown suite '{}'; the suites are maps and matmul",
             request.suite);
    if (request.kernel.file_or_text.empty())
        fail(ErrorKind::argument,
             "give a KERNEL, --suite maps or --suite matmul; see 'flopwise bench --help'");
    Options options = request.kernel.options();
    options.device = "cpu";
    const lang::NumberedWords source = request.kernel.source();
    const runtime::Kernel kernel(source.text, options);
    return {bench::workload_of(options.name, kernel,
                               Inputs(kernel, source, request.inputs, {}, completed).call())};
}

bench::Results measure(const BenchRequest& request) {
    const Stopwatch watch;
    const std::vector<bench::Workload> workloads = workloads_for(request);
    StatusLine status;
    bench::Plan plan{.devices = {},
                     .sizes = parse_sizes(request),
                     .precision = precision_named(request.kernel.precision),
                     .is_quick = request.is_quick,
                     .tell = [&](const std::string& text) { status.show(text); }};
    plan.devices = bench::devices_named(request.devices);
    bench::Results results{FLOPWISE_VERSION, describe_hardware(plan)};
    const std::size_t count = std::max<std::size_t>(workloads.size(), 1);
    for (std::size_t i = 0; i < count; ++i) {
        if (request.is_quick)
            plan.most_seconds = std::max(
                (bench::quick_seconds - watch.seconds()) / static_cast<double>(count - i), 2.0);
        results.studies.push_back(workloads.empty() ? study_matmul(plan)
                                                    : study_map(workloads[i], plan));
    }
    return results;
}

bench::Results read_results(const std::string& path) {
    if (std::error_code missing; !std::filesystem::exists(path, missing))
        fail(ErrorKind::argument, "there is no file {}", path);
    const std::string text = read_file(path);
    try {
        return bench::from_json(text);
    } catch (const Error& error) {
        fail(error.kind(), "cannot read {}: {}", path, error.what());
    }
}

}  // namespace

void run_bench(const BenchRequest& request) {
    std::optional<AtomicFile> report;
    if (!request.report.empty()) report.emplace(request.report);
    const bench::Results results =
        request.saved.empty() ? measure(request) : read_results(request.saved);
    formats::require_unchanged_inputs();
    if (report) {
        report->write(as_html(results));
        report->commit();
    }
    print(request.as_json ? as_json(results) : as_text(results));
    for (const bench::Study& study : results.studies) {
        for (const bench::Series& series : study.series) {
            if (std::ranges::any_of(series.points, &bench::Point::is_wrong))
                fail(ErrorKind::run,
                     "{} gave other answers than expected in '{}'; 'flopwise check' tells why",
                     series.label(), study.title);
        }
    }
}

}  // namespace fw::cli
