#include "linalg/matmul.h"
#include <flopwise/gradients.h>
#include <flopwise/matmul.h>
#include "api/internals.h"
#include "gradients/operations.h"
#include "support/fail.h"
#include "support/interrupt.h"

namespace fw {
namespace {

/// A product that has paused for its callback still holds its thread's panels.
void run_product(const Progress& progress, FunctionRef<void()> multiply) {
    if (is_in_progress_callback())
        fail(ErrorKind::argument, "a product cannot be called from another's progress callback");
    run_interruptibly(&progress.callback, multiply);
}

/// Ties the stream to the queue of the first array that is on a GPU.
void in_order_of(std::uintptr_t stream, std::initializer_list<const Array*> arrays,
                 FunctionRef<void()> multiply) {
    if (stream == 0) return multiply();
    for (const Array* array : arrays) {
        devices::Neighbours* neighbours = Internals::unwrap(array->device()).device.neighbours();
        if (neighbours == nullptr) continue;
        neighbours->follow(stream);
        multiply();
        return neighbours->hold_back(stream);
    }
    fail(ErrorKind::argument, "only 'cuda' has streams, and none of the arrays is there");
}

}  // namespace

Event matmul(const Array& a, const Array& b, const Array& c, const MatmulOptions& options,
             const Progress& progress) {
    for (const Array* own : {&a, &b, &c})
        lazy::require_untraced(Internals::stored(*own), "a product into a given array");
    runtime::Event event;
    run_product(progress, [&] {
        in_order_of(options.stream, {&a, &b, &c}, [&] {
            event = linalg::matmul(Internals::unwrap(a), Internals::unwrap(b), Internals::unwrap(c),
                                   options);
        });
    });
    // The other library would never hear of a failure.
    if (options.stream != 0 && may_fail(event)) wait(event);
    return Internals::wrap(std::move(event));
}

Array matmul(const Array& a, const Array& b, const MatmulOptions& options,
             const Progress& progress) {
    if (is_traced(a) || is_traced(b))
        return Internals::wrap(
            gradients::product(Internals::value_of(a), Internals::value_of(b), options));
    std::optional<runtime::Array> product;
    run_product(progress, [&] {
        in_order_of(options.stream, {&a, &b}, [&] {
            product = linalg::matmul(Internals::unwrap(a), Internals::unwrap(b), options);
        });
    });
    return Internals::wrap(std::move(product).value());
}

}  // namespace fw
