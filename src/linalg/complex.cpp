// A complex product is one real one: each row of a, with its parts side by side, times a matrix
// that has [re im; -im re] for each element of b.
#include "linalg/complex.h"

#include "graph/views.h"
#include "linalg/elementwise.h"
#include "linalg/matmul.h"
#include "runtime/memory/structs.h"
#include "runtime/placement/placement.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::linalg {
namespace {

Array new_complex(Queue& queue, DType type, const Axes& shape) {
    const Layout layout = runtime::layout_for(shape, type);
    Array array = Array::allocate(queue, layout.type, layout.shape);
    array.element = runtime::struct_for(type);
    return array;
}

/// With the last axis and that of the parts as one. It must be dense along both.
Array as_real(Array array) {
    const int last = array.rank() - 2;
    static_cast<Layout&>(array) = array.first_axes(last + 1);
    array.shape[last] *= 2;
    array.strides[last] = size_of(array.type);
    array.element = nullptr;
    return array;
}

bool has_dense_rows(const Array& array, DType type) {
    return dtype_of(array) == type && array.strides[array.rank() - 2] == size_of(type);
}

Queue& queue_of(const Array& array) {
    return array.storage ? array.storage->queue : runtime::cpu_queue();
}

/// It has twice as many rows.
Array with_turned_rows(const Array& b, DType type) {
    const Axes shape = shape_of(b);
    const int rows = shape.size() - 2;
    Axes doubled = shape;
    doubled[rows] *= 2;
    const Array both = new_complex(queue_of(b), type, doubled);
    run_text(queue_of(b), "y = complex(b); turned = complex(-imag(b), real(b))",
             {argument(b), argument(both.slice(rows, 0, shape[rows], 2)),
              argument(both.slice(rows, 1, shape[rows], 2))});
    return both;
}

}  // namespace

std::pair<Event, Array> multiply_complex(const Array& a, const Array& b, const Array* c,
                                         const MatmulOptions& options, Report* report) {
    std::vector all{&a, &b};
    if (c != nullptr) all.push_back(c);
    if (std::ranges::any_of(all, [](const Array* x) { return dtype_of(*x) == DType::structure; }))
        fail(ErrorKind::argument, "a product is of numbers, and not of structs; choose a field");
    const Axes shape = graph::product_shape(shape_of(a), shape_of(b));
    if (c != nullptr && (c->element == nullptr || shape_of(*c) != shape)) {
        fail(ErrorKind::argument,
             "the product is complex, with the shape {}, but the output is {} of {}",
             shape_text(shape.all()), shape_text(shape_of(*c).all()), name_of(dtype_of(*c)));
    }
    if (c == nullptr && options.beta != 0)
        fail(ErrorKind::argument,
             "beta multiplies what the output holds, so it needs an output to be given");
    const DType type = arithmetic_for(all) == DType::float32 ? DType::complex64 : DType::complex128;

    Array left = a;
    if (!has_dense_rows(a, type)) {
        left = new_complex(queue_of(a), type, shape_of(a));
        run_text(queue_of(a), "complex(a)", {argument(a), argument(left)});
    }
    const bool is_vector = shape_of(b).size() == 1;
    const Array right = with_turned_rows(is_vector ? b.with_new_axis(1) : b, type);
    Queue& home = c != nullptr
                      ? queue_of(*c)
                      : home_for_results(place(runtime::find_device(options.device), all), all);
    const auto columns = [&](const Array& x) {
        return is_vector ? x.with_new_axis(x.rank() - 1) : x;
    };
    const bool is_direct =
        c != nullptr && c->type == left.type && (is_vector || has_dense_rows(*c, type));
    const Array product = is_direct ? *c : new_complex(home, type, shape);
    if (c != nullptr && !is_direct && options.beta != 0)
        run_text(home, "c", {argument(*c), argument(product)});
    const Event event =
        matmul(as_real(left), as_real(right), as_real(columns(product)), options, report);
    if (c == nullptr || is_direct) return {event, product};
    return {run_text(home, "product", {argument(product), argument(*c)}), *c};
}

}  // namespace fw::linalg
