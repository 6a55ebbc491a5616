#include "linalg/matmul.h"
#include <cstdio>
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/output.h"
#include "cli/values.h"
#include "linalg/elementwise.h"
#include "linalg/ways.h"
#include "runtime/memory/structs.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"
#include "support/stopwatch.h"
#include "support/text.h"

namespace fw::cli {
namespace {

using runtime::Array;

Method method_named(const std::string& name) {
    const std::vector<std::string> names(linalg::method_names.begin(), linalg::method_names.end());
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) return static_cast<Method>(found - names.begin());
    fail(ErrorKind::argument, "unknown method '{}'; the methods are {}{}", name, join(names),
         did_you_mean(name, names));
}

/// A and B, and C if there is one.
std::array<Array, 3> read_matrices(const MatmulRequest& request) {
    constexpr std::array names{"A", "B", "C"};
    const std::array texts{request.a, request.b, request.c};
    Files files(request.tables);
    for (const std::string& text : texts) {
        if (const auto source = as_file_part(text); source && !source->part.empty())
            files.expect(source->path, source->part);
    }
    std::array<Array, 3> matrices;
    for (std::size_t i = 0; i < (request.c.empty() ? 2 : 3); ++i) {
        const Wanted wanted{names[i], DType::float64, DType::float32, true};
        if (const std::optional<FilePart> source = as_file_part(texts[i])) {
            files.fetch(*source, wanted, {}, matrices[i]);
            continue;
        }
        const runtime::Argument value = parse_value(texts[i], wanted);
        if (value.number)
            fail(ErrorKind::argument, "{} must be an array, not a number; --alpha scales a product",
                 names[i]);
        matrices[i] = value.array;
    }
    files.finish({request.output, {"result"}});
    return matrices;
}

/// A matrix keeps its rows and columns, and a batch's matrices follow one another.
std::vector<formats::Column> columns_of(const Array& product) {
    std::vector<formats::Column> columns;
    add_columns(columns, {"result", product}, shape_of(product).size() < 2 ? 0 : 1);
    return columns;
}

std::string describe(const linalg::Report& report, const Array& product, double seconds) {
    std::string text = fmt::format("device:  {} ({})\noutput:  {}, {}\n", report.queue->id,
                                   report.queue->device.name(), name_of(dtype_of(product)),
                                   shape_text(shape_of(product).all()));
    if (report.choice) text += report.choice->text();
    if (!report.variant.empty()) text += fmt::format("variant: {}\n", report.variant);
    if (!report.declined.empty())
        text +=
            fmt::format("    not: {}, which cannot serve for these matrices\n", report.declined);
    for (const std::string& rival : report.rivals) text += fmt::format("     or: {}\n", rival);
    return text +
           fmt::format("run:     {:.3f} ms, with any compiling and transfers\n", 1e3 * seconds);
}

}  // namespace

void matmul(const MatmulRequest& request) {
    if (request.beta && request.c.empty())
        fail(ErrorKind::argument,
             "--beta multiplies the matrix given with --add, and there is none");
    const MatmulOptions options{.device = request.device,
                                .precision = precision_named(request.precision),
                                .method = method_named(request.method),
                                .alpha = request.alpha,
                                .beta = request.c.empty() ? 0 : request.beta.value_or(1),
                                .variant = request.variant};
    Destination destination(request.output, 1);
    const auto [a, b, c] = read_matrices(request);
    Array product;
    if (!request.c.empty()) {
        product = linalg::copy_of(runtime::cpu_queue(), c,
                                  linalg::type_of_result(std::array{&a, &b, &c}, options));
    }
    linalg::Report report;
    const Stopwatch watch;
    if (request.c.empty()) {
        product = linalg::matmul(a, b, options, &report);
    } else {
        linalg::matmul(a, b, product, options, &report);
    }
    runtime::require_sound(product);
    if (request.explain) std::fputs(describe(report, product, watch.seconds()).c_str(), stderr);
    destination.write({{"result", product}}, [&] { return columns_of(product); });
}

}  // namespace fw::cli
