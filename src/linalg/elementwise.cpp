#include "linalg/elementwise.h"
#include "runtime/kernel.h"

namespace fw::linalg {

Event run_text(Queue& queue, const std::string& text, std::vector<runtime::Argument> arguments,
               Precision precision) {
    using Known = OnceMap<std::tuple<std::string, Precision>, runtime::Kernel>;
    runtime::Kernel& kernel = immortal<Known>().get(std::tie(text, precision), [&] {
        return runtime::Kernel(text, {.device = "cpu", .precision = precision, .name = "matmul"});
    });
    return kernel.run({.arguments = arguments, .queue = &queue});
}

Array copy_of(Queue& queue, const Array& array, DType type) {
    Array copy = Array::allocate(queue, type, array.shape);
    blend(queue, 1, array, 0, copy);
    return copy;
}

Event blend(Queue& queue, double alpha, const Array& product, double beta, const Array& c) {
    const bool is_whole = !is_float(c.type);
    const auto factor = [&](double number) {
        return is_whole ? argument(static_cast<std::int64_t>(number)) : argument(number);
    };
    const char* whole = queue.device.features.has_int64 ? "int64(product)" : "int32(product)";
    std::string text = fmt::format("c = {} * {}", alpha == 1 ? "1" : "alpha",
                                   is_whole && is_float(product.type) ? whole : "product");
    std::vector<runtime::Argument> arguments;
    if (alpha != 1) arguments.push_back(factor(alpha));
    arguments.push_back(argument(product));
    if (beta != 0) {
        text += " + beta * old";
        arguments.push_back(factor(beta));
        arguments.push_back(argument(c));
    }
    arguments.push_back(argument(c));
    return run_text(queue, text, arguments, Precision::reproducible);
}

Event assign_sum(const Job& job, std::string_view sum, std::vector<runtime::Argument> arguments) {
    const bool adds = job.beta != 0;
    arguments.insert(arguments.begin(), argument(job.alpha));
    if (adds) arguments.insert(arguments.end(), {argument(job.beta), argument(job.c)});
    arguments.push_back(argument(job.c));
    return run_text(job.queue, fmt::format("c = alpha * {}{}", sum, adds ? " + beta * old" : ""),
                    std::move(arguments));
}

Event scale(Queue& queue, double beta, const Array& c) {
    if (beta == 0) return run_text(queue, "int zero() { return 0; }", {argument(c)});
    return blend(queue, beta, c, 0, c);
}

bool nearly_equal(Queue& queue, const Array& x, const Array& y) {
    float excess = 1;
    run_text(queue, "excess = max(abs(x - y)) - max(abs(x)) / 4096",
             {argument(x), argument(y), argument(Array::borrow(&excess, DType::float32, {}))});
    return excess <= 0;
}

}  // namespace fw::linalg
