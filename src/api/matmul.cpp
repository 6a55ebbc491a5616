#include "linalg/matmul.h"
#include <flopwise/matmul.h>
#include "api/internals.h"
#include "support/fail.h"
#include "support/interrupt.h"

namespace fw {
namespace {

/// A product that has paused for its callback still holds its thread's panels.
void run_product(const Progress& progress, FunctionRef<void()> multiply) {
    static constinit thread_local bool is_reporting = false;
    if (is_reporting)
        fail(ErrorKind::argument, "a product cannot be called from another's progress callback");
    if (!progress.callback) return multiply();
    const std::function report = [&](double share) {
        is_reporting = true;
        const std::unique_ptr<bool, void (*)(bool*)> reset(&is_reporting,
                                                           [](bool* flag) { *flag = false; });
        progress.callback(share);
    };
    run_interruptibly(&report, multiply);
}

}  // namespace

Event matmul(const Array& a, const Array& b, const Array& c, const MatmulOptions& options,
             const Progress& progress) {
    runtime::Event event;
    run_product(progress, [&] {
        event = linalg::matmul(Internals::unwrap(a), Internals::unwrap(b), Internals::unwrap(c),
                               options);
    });
    return Internals::wrap(std::move(event));
}

Array matmul(const Array& a, const Array& b, const MatmulOptions& options,
             const Progress& progress) {
    std::optional<runtime::Array> product;
    run_product(progress, [&] {
        product = linalg::matmul(Internals::unwrap(a), Internals::unwrap(b), options);
    });
    return Internals::wrap(std::move(product).value());
}

}  // namespace fw
