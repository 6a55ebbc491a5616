#include "accuracy/check.h"
#include "cli/inputs.h"
#include "cli/values.h"
#include "support/fail.h"

namespace fw::cli {

void check(const CheckRequest& request) {
    if (request.max_ulp && !(*request.max_ulp >= 0))
        fail(ErrorKind::argument, "--max-ulp must be 0 or more, not {}", *request.max_ulp);
    const lang::NumberedWords source = request.kernel.source();
    runtime::Kernel kernel(source.text, request.kernel.options());
    CheckOptions options{.against = request.against};
    if (!request.samples.empty())
        options.samples = count_elements(parse_shape(request.samples).all());
    const Accuracy accuracy =
        accuracy::check(kernel, Inputs(kernel, source, request.inputs).call(), options);
    formats::require_unchanged_inputs();
    print(request.as_json ? accuracy.json() : accuracy.text());
    for (const OutputAccuracy& output : accuracy.outputs) {
        if (request.max_ulp && output.race) fail(ErrorKind::run, "'{}' has a race", output.name);
        if (!request.max_ulp || output.ulp.max <= *request.max_ulp) continue;
        fail(ErrorKind::run, "'{}' is off by up to {:.4g} ULP, and --max-ulp is {}", output.name,
             output.ulp.max, *request.max_ulp);
    }
}

}  // namespace fw::cli
