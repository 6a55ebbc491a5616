#include "linalg/offered.h"
#include <flopwise/error.h>
#include <climits>
#include "linalg/elementwise.h"
#include "runtime/compile/build.h"
#include "support/fp_mode.h"
#include "support/once_map.h"

namespace fw::linalg {
namespace {

std::optional<devices::BlasLayout> layout_of(const Array& array) {
    return blas_layout(matrices_of(array), array.shape[1], array.shape[2]);
}

std::optional<Event> by_way_of_scratch(devices::Multiplier& multiplier, const Job& job,
                                       DType type) {
    const Array scratch = Array::allocate(job.queue, type, job.c.shape);
    if (!multiply_with(multiplier, job.into(scratch))) return std::nullopt;
    return blend(job.queue, 1, scratch, job.beta, job.c);
}

struct Loaded {
    Loaded(Queue& owner, Method method) {
        const SetupLock lock;
        const IeeeMode mode;
        try {
            multiplier =
                owner.device.load_multiplier(method, [](const auto& compiler, const auto& source) {
                    return runtime::compile_cached(compiler, source);
                });
        } catch (const Error& error) {
            problem = error.what();
        }
    }

    std::unique_ptr<devices::Multiplier> multiplier;
    /// Why there is none.
    std::string problem;
};

const Loaded& load(Queue& queue, Method method) {
    return immortal<OnceMap<std::pair<Queue*, Method>, Loaded>>().get(
        std::pair(&queue, method), [&] { return Loaded(queue, method); });
}

}  // namespace

devices::Multiplier& multiplier_of(Queue& queue, Method method) {
    const Loaded& loaded = load(queue, method);
    if (!loaded.multiplier) throw Error(ErrorKind::device, loaded.problem);
    return *loaded.multiplier;
}

bool can_load(Queue& queue, Method method) {
    return load(queue, method).multiplier != nullptr;
}

std::optional<Event> multiply_with(devices::Multiplier& multiplier, const Job& given) {
    Queue& queue = given.queue;
    Job job = multiplier.takes(given.a.type) ? given : given.with_factors_in(given.c.type);
    const devices::Multiplier::Needs needs = multiplier.needs();
    if (needs.blas_layouts) {
        if (std::max({job.batches(), job.m(), job.n(), job.k()}) > INT_MAX) return std::nullopt;
        for (Array* factor : {&job.a, &job.b}) {
            if (!layout_of(*factor)) *factor = copy_of(queue, *factor, factor->type);
        }
        const auto layout = layout_of(job.c);
        if (!layout || layout->is_transposed) return by_way_of_scratch(multiplier, job, job.c.type);
    }
    if (needs.finite_output && job.beta == 0) scale(queue, 0, job.c);

    bool is_done = false;

    const Event event =
        queue.enqueue(runtime::no_faults(), job.uses(), [&](std::uint32_t* /*status*/) {
            is_done = multiplier.multiply(
                {job.a.type, job.batches(), job.m(), job.n(), job.k(), matrices_of(job.a),
                 matrices_of(job.b), matrices_of(job.c), job.alpha, job.beta, job.is_in_order});
        });
    return is_done ? std::optional(event) : std::nullopt;
}

std::optional<Event> multiply_widened(devices::Multiplier& multiplier, const Job& job) {
    try {
        return by_way_of_scratch(multiplier, job.with_factors_in(DType::float64), DType::float64);
    } catch (const Error& error) {
        // Such as for want of memory for the copies.
        if (error.kind() == ErrorKind::device) return std::nullopt;
        throw;
    }
}

}  // namespace fw::linalg
