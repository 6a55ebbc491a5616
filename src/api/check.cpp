#include "accuracy/check.h"
#include <flopwise/check.h>
#include "api/internals.h"

namespace fw {

Accuracy check(const Kernel& kernel, std::span<const Arg> inputs, const CheckOptions& options) {
    std::vector<runtime::Argument> arguments;
    return accuracy::check(Internals::unwrap(kernel), Internals::unwrap(inputs, arguments),
                           options);
}

}  // namespace fw
