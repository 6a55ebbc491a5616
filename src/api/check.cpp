#include "accuracy/check.h"
#include <flopwise/check.h>
#include "api/internals.h"
#include "support/fail.h"

namespace fw {

Accuracy check(const Kernel& kernel, std::span<const Arg> inputs, const CheckOptions& options) {
    std::vector<runtime::Argument> arguments;
    runtime::Call call;
    Internals::unwrap(inputs, arguments, call);
    if (call.stream != 0)
        fail(ErrorKind::argument, "a check runs on no stream but the device's own");
    call.announce_long_work();
    return accuracy::check(Internals::unwrap(kernel), call, options);
}

}  // namespace fw
