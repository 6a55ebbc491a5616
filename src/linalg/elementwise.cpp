#include "linalg/elementwise.h"
#include "runtime/kernel.h"

namespace fw::linalg {

Event run_text(Queue& queue, const std::string& text, std::vector<runtime::Argument> arguments) {
    struct Known {
        std::string text;
        runtime::Kernel kernel;
    };
    Known& known = immortal<AppendList<Known>>().find_or_add(
        [&](const Known& candidate) { return candidate.text == text; },
        [&] { return Known{text, {text, {.device = "cpu", .name = "matmul"}}}; });
    return known.kernel.run({.arguments = arguments, .queue = &queue});
}

Array copy_of(Queue& queue, const Array& array, DType type) {
    Array copy = Array::allocate(queue, type, array.shape);
    blend(queue, array, 0, copy);
    return copy;
}

Event blend(Queue& queue, const Array& product, double beta, const Array& c) {
    if (beta == 0) return run_text(queue, "c = 1 * product", {argument(product), argument(c)});
    return run_text(queue, "c = product + beta * old",
                    {argument(product), argument(beta), argument(c), argument(c)});
}

Event scale(Queue& queue, double beta, const Array& c) {
    if (beta == 0) return run_text(queue, "float zero() { return 0; }", {argument(c)});
    return run_text(queue, "c = beta * old", {argument(beta), argument(c), argument(c)});
}

bool nearly_equal(Queue& queue, const Array& x, const Array& y) {
    float excess = 1;
    run_text(queue, "excess = max(abs(x - y)) - max(abs(x)) / 4096",
             {argument(x), argument(y), argument(Array::borrow(&excess, DType::float32, {}))});
    return excess <= 0;
}

}  // namespace fw::linalg
