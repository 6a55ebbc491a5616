#include "linalg/matmul.h"
#include "graph/views.h"
#include "linalg/complex.h"
#include "linalg/elementwise.h"
#include "linalg/integers.h"
#include "linalg/shapes.h"
#include "linalg/ways.h"
#include "runtime/call/overlap.h"
#include "runtime/memory/shared_arrays.h"
#include "runtime/memory/transfer.h"
#include "runtime/placement/placement.h"
#include "runtime/plan/product.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::linalg {
namespace {

void require_support(const Queue& queue, DType type) {
    if (queue.device.features.supports(type)) return;
    fail(ErrorKind::device,
         "{} has no float64, which these matrices need; give them as float32, or use another "
         "device such as 'cpu'",
         queue.id);
}

bool is_exact(const Array& a, const Array& b, const MatmulOptions& options) {
    const auto is_whole = [](double factor) {
        return Scalar::of(factor).to(DType::int64).has_value();
    };
    return !is_float(a.type) && !is_float(b.type) && is_whole(options.alpha) &&
           is_whole(options.beta);
}

void require_fit_output(const Array& a, const Array& b, const Array& c,
                        const MatmulOptions& options) {
    const Axes shape = graph::product_shape(a.shape, b.shape);
    if (!(c.shape == shape)) {
        fail(ErrorKind::argument,
             "the product of {} and {} has the shape {}, but the output has {}",
             shape_text(a.shape.all()), shape_text(b.shape.all()), shape_text(shape.all()),
             shape_text(c.shape.all()));
    }
    if (!is_float(c.type) && !is_exact(a, b, options)) {
        fail(ErrorKind::argument,
             "the output must hold floats, not {}, unless both matrices, alpha and beta are "
             "integers",
             name_of(c.type));
    }
    if (!c.is_writable) fail(ErrorKind::argument, "the product's output is read-only");
    if (overlaps_itself(c))
        fail(ErrorKind::argument, "the elements of the product's output overlap each other");
}

/// On the queue's device, in that type, and apart from c.
Array as_factor(Queue& queue, const Array& array, DType type, const Array& c) {
    if (array.is_on_host() && !queue.is_host) {
        if (array.type != type)
            return stage(queue, copy_of(runtime::cpu_queue(), array, type), true);
        const auto shared = may_overlap(array, c) ? std::nullopt : share(queue, array);
        return shared ? *shared : stage(queue, array, true);
    }
    if (array.type != type) return copy_of(queue, array, type);
    return may_overlap(array, c) ? duplicate(array) : array;
}

Event multiply_floats(Queue& queue, DType type, const Array& a, const Array& b, const Array& c,
                      const MatmulOptions& options, Report* report) {
    const bool are_halves = a.type == DType::float16 && b.type == a.type &&
                            type == DType::float32 && queue.device.features.supports(a.type);
    const DType factor_type = are_halves ? a.type : type;
    const bool is_in_order = options.precision == Precision::reproducible;
    const bool is_finished_apart = c.type != type || is_in_order;
    const bool is_away = c.is_on_host() && !queue.is_host && !is_finished_apart;
    std::optional<Array> stand_in;
    if (is_away) stand_in = share(queue, c);
    const bool is_staged = is_away && !stand_in;
    if (is_staged) stand_in = stage(queue, c, options.beta != 0);
    if (is_finished_apart) stand_in = Array::allocate(queue, type, c.shape);
    const Array& output = stand_in ? *stand_in : c;
    Event event;
    for_each_job(
        {queue, as_factor(queue, a, factor_type, c), as_factor(queue, b, factor_type, c), output,
         is_finished_apart ? 1 : options.alpha, is_finished_apart ? 0 : options.beta, is_in_order},
        [&](const Job& job) { event = multiply_best(job, options, report); });
    if (is_finished_apart) return blend(queue, options.alpha, output, options.beta, c);
    if (is_staged) download(output, c);
    return event;
}

Event multiply_exactly(Queue& queue, const Array& a, const Array& b, const Array& c,
                       MatmulOptions options, Report* report) {
    if (options.method == Method::split)
        fail(ErrorKind::argument,
             "the method 'split' is for float32, and is not exact for integers");
    options.precision = Precision::precise;
    if (const std::optional<DType> real = exact_float_for(queue, a, b))
        return multiply_floats(queue, *real, a, b, c, options, report);

    const Features& features = queue.device.features;
    const auto as_stored = [&](const Array& factor) {
        return as_factor(queue, factor, features.supports(factor.type) ? factor.type : DType::int32,
                         c);
    };
    const Array product =
        Array::allocate(queue, features.has_int64 ? integer_type_for(a, b) : DType::int32, c.shape);
    for_each_job({queue, as_stored(a), as_stored(b), product, 1, 0},
                 [](const Job& job) { multiply_integers(job); });
    return blend(queue, options.alpha, product, options.beta, c);
}

Event multiply(Queue& queue, const Array& a, const Array& b, const Array& c,
               const MatmulOptions& options, Report* report) {
    const DType type = arithmetic_for(std::array{&a, &b, &c});
    if (is_float(c.type)) require_support(queue, type);
    if (c.count() == 0) return nullptr;
    if (a.count() == 0 || options.alpha == 0) return scale(queue, options.beta, c);
    return is_float(c.type) ? multiply_floats(queue, type, a, b, c, options, report)
                            : multiply_exactly(queue, a, b, c, options, report);
}

/// Borrowed memory cannot remember a failure until it is read.
Event run(Queue& queue, const Array& a, const Array& b, const Array& c,
          const MatmulOptions& options, Report* report) {
    if (report != nullptr) *report = {.queue = &queue, .choice = report->choice};
    Event event = multiply(queue, a, b, c, options, report);
    const auto is_resident = [&](const Array* array) {
        return array->storage && array->is_on_host() == queue.is_host;
    };
    if (!std::ranges::all_of(std::array{&a, &b, &c}, is_resident)) wait(event);
    return event;
}

Queue* place_product(std::span<const Array* const> arrays, const MatmulOptions& options) {
    Queue* placed = place(runtime::find_device(options.device), arrays);
    if (placed != nullptr || (options.method != Method::split && !is_pinned(options)))
        return placed;
    // Only a GPU has `split`, and a variant's name means something on only one kind of device.
    Queue* gpu =
        options.method == Method::split ? runtime::Advisor::current().load()->gpu() : nullptr;
    return gpu != nullptr ? gpu : &runtime::cpu_queue();
}

Event run_placed(Queue* placed, const Array& a, const Array& b, const Array& c,
                 const MatmulOptions& options, Report* report) {
    const std::array all{&a, &b, &c};
    if (placed != nullptr && (placed->is_host || !std::ranges::all_of(all, &Array::is_on_host)))
        return run(*placed, a, b, c, options, report);

    // A vendor's library takes longer to load than a kernel does to compile.
    constexpr double first_call_seconds = 0.5;
    std::shared_ptr<runtime::History> history;
    Event event;
    const auto find_history = [&]() -> runtime::History& {
        history = runtime::History::of(
            fmt::format("matmul {} {} {}", name_of(arithmetic_for(all)), name_of(options.precision),
                        static_cast<int>(options.method)),
            first_call_seconds);
        return *history;
    };
    const auto run_on = [&](Queue& queue) { event = run(queue, a, b, c, options, report); };
    const auto keeps_inputs = [&] {
        return options.beta == 0 && !may_overlap(a, c) && !may_overlap(b, c);
    };
    const runtime::HostCall call{
        {static_cast<double>(c.count()) * static_cast<double>(a.shape[a.rank() - 1]),
         static_cast<double>(a.bytes() + b.bytes() + c.bytes())},
        find_history,
        run_on,
        keeps_inputs};
    if (placed != nullptr) {
        run_timed(call, *placed);
    } else {
        run_where_fastest(call, report != nullptr ? &report->choice : nullptr);
    }
    return event;
}

}  // namespace

DType arithmetic_for(std::span<const Array* const> arrays) {
    const auto fits_float32 = [](const Array* array) {
        return size_of(array->type) < 4 || array->type == DType::float32;
    };
    return std::ranges::all_of(arrays, fits_float32) ? DType::float32 : DType::float64;
}

DType type_of_result(std::span<const Array* const> arrays, const MatmulOptions& options) {
    if (std::ranges::any_of(arrays, is_float, &Array::type)) return arithmetic_for(arrays);
    return is_exact(*arrays[0], *arrays[1], options) ? integer_type_for(*arrays[0], *arrays[1])
                                                     : DType::float64;
}

Event matmul(const Array& a, const Array& b, const Array& c, const MatmulOptions& options,
             Report* report) {
    if (a.element != nullptr || b.element != nullptr || c.element != nullptr)
        return multiply_complex(a, b, &c, options, report).first;
    require_fit_output(a, b, c, options);
    return run_placed(place_product(std::array{&a, &b, &c}, options), a, b, c, options, report);
}

Array matmul(const Array& a, const Array& b, const MatmulOptions& options, Report* report) {
    if (a.element != nullptr || b.element != nullptr)
        return multiply_complex(a, b, nullptr, options, report).second;
    if (options.beta != 0)
        fail(ErrorKind::argument,
             "beta multiplies what the output holds, so it needs an output to be given");
    const std::array factors{&a, &b};
    Queue* placed = place_product(factors, options);
    Queue& home = home_for_results(placed, factors);
    DType type = type_of_result(factors, options);
    if (type == DType::int64 && !home.device.features.has_int64) type = DType::int32;
    Array c = Array::allocate(home, type, graph::product_shape(a.shape, b.shape));
    run_placed(placed, a, b, c, options, report);
    return c;
}

}  // namespace fw::linalg

fw::runtime::Event fw::runtime::multiply(Queue& queue, const std::array<Array, 3>& arrays,
                                         Precision precision, std::string* method) {
    const auto& [a, b, c] = arrays;
    linalg::Report report;
    linalg::require_support(queue, c.type);
    Event event = linalg::multiply_floats(queue, c.type, a, b, c, {.precision = precision},
                                          method != nullptr ? &report : nullptr);
    if (method != nullptr) *method = report.variant;
    return event;
}
