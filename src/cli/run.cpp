#include <algorithm>
#include <cstdio>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/status_line.h"
#include "graph/rows.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::cli {
namespace {

using runtime::Array;

/// One for each output, or for each number of one that has several.
std::vector<formats::Column> columns_of(runtime::Parameters signature,
                                        const std::vector<Array>& results) {
    std::vector<formats::Column> columns;
    auto result = results.begin();
    for (const std::uint32_t output : outputs_in_order(signature)) {
        const ir::Parameter& parameter = signature[output];
        Array values = *result++;
        const bool has_row = parameter.has_row && values.element == nullptr;
        if (has_row && values.rank() == 1)
            values = values.reshaped(Axes(
                std::array<std::int64_t, 2>{values.count() / parameter.width, parameter.width}));
        const bool is_matrix =
            !parameter.row_shape.empty() && values.shape[values.rank() - 1] != parameter.width;
        add_columns(columns, {parameter.name, values},
                    !has_row ? 0 : (is_matrix ? static_cast<int>(parameter.row_shape.size()) : 1));
    }
    return columns;
}

/// Of the outputs, and of their columns in CSV.
std::vector<std::string> output_names(runtime::Parameters parameters) {
    std::vector<std::string> names;
    for (const std::uint32_t output : outputs_in_order(parameters)) {
        const ir::Parameter& parameter = parameters[output];
        names.push_back(parameter.name);
        for (int i = 0; parameter.has_row && i < parameter.width; ++i)
            names.push_back(fmt::format("{}_{}", parameter.name, i));
    }
    return names;
}

std::vector<formats::Column> with_kept(std::vector<formats::Column> kept,
                                       const std::vector<formats::Column>& computed) {
    for (const formats::Column& column : kept) {
        if (std::ranges::count(computed, column.rows(), &formats::Column::rows) > 0) continue;
        fail(ErrorKind::argument, "--keep needs an output with a value for each of the {} of '{}'",
             count_of(column.rows(), "row"), column.name);
    }
    kept.insert(kept.end(), computed.begin(), computed.end());
    return kept;
}

}  // namespace

void run(const RunRequest& request) {
    const lang::NumberedWords source = request.kernel.source();
    runtime::Kernel kernel(source.text, request.kernel.options());
    Destination destination(request.output, outputs_in_order(kernel.signature()).size());
    if (!request.inputs.kept_columns.empty() && !destination.is_csv())
        fail(ErrorKind::argument, "--keep carries text, which only CSV output can hold");
    if (request.compresses && !request.output.ends_with(".npz"))
        fail(ErrorKind::argument, "--compress is for a .npz output");
    Inputs inputs(kernel, source, request.inputs,
                  {request.output, output_names(kernel.signature())});

    std::vector<Array> results;
    runtime::Explanation explanation{.is_detailed = request.explain};
    runtime::Call call = inputs.call();
    call.results = &results;
    call.explanation = &explanation;
    call.allocate = [&](DType type, const Axes& shape) {
        return destination.allocate(type, shape);
    };
    std::optional<Array> rows;
    if (!inputs.kept_columns().empty()) call.kept_rows = &rows;
    StatusLine status;
    const runtime::Progress progress = [&](double share) { status.show_share(share); };
    if (status.is_seen()) call.progress = &progress;
    runtime::wait(kernel.run(call));
    status.clear();
    if (request.explain) std::fputs(describe(explanation).c_str(), stderr);
    // It refuses what has sorted the rows.
    if (call.kept_rows != nullptr) with_kept_rows(explanation.kernel->graph);
    if (rows) inputs.keep_only(runtime::integers_in(*rows));

    const runtime::Parameters parameters = kernel.signature();
    std::vector<formats::Column> arrays;
    for (const std::uint32_t output : outputs_in_order(parameters))
        arrays.push_back({parameters[output].name, results[arrays.size()]});
    destination.write(
        arrays, [&] { return with_kept(inputs.kept_columns(), columns_of(parameters, results)); },
        request.compresses);
}

}  // namespace fw::cli
