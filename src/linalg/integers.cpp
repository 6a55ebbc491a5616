#include "linalg/integers.h"

#include "linalg/elementwise.h"
#include "linalg/in_language.h"
#include "runtime/queue/registry.h"

namespace fw::linalg {
namespace {

double largest_in(const Array& array) {
    float largest = 0;
    run_text(array.is_on_host() ? runtime::cpu_queue() : array.storage->queue,
             "max(abs(float32(x)))",
             {argument(array), argument(Array::borrow(&largest, DType::float32, {}))});
    // It may have been rounded down.
    return largest < 0x1p24 ? largest : largest * (1 + 0x1p-23);
}

double largest_of(DType type) {
    return std::max(static_cast<double>(highest_of(type)), -static_cast<double>(lowest_of(type)));
}

}  // namespace

DType integer_type_for(const Array& a, const Array& b) {
    const bool wraps = (a.type == DType::uint64 || b.type == DType::uint64) &&
                       !is_signed_integer(a.type) && !is_signed_integer(b.type);
    return wraps ? DType::uint64 : DType::int64;
}

std::optional<DType> exact_float_for(const Queue& queue, const Array& a, const Array& b) {
    const auto terms = static_cast<double>(a.shape[a.rank() - 1]);
    const auto holding = [&](double sum) -> std::optional<DType> {
        if (sum < 0x1p24) return DType::float32;
        if (sum < 0x1p53 && queue.device.features.has_float64) return DType::float64;
        return std::nullopt;
    };
    const std::optional<DType> for_any = holding(terms * largest_of(a.type) * largest_of(b.type));
    return for_any ? for_any : holding(terms * largest_in(a) * largest_in(b));
}

Event multiply_integers(const Job& job) {
    const auto [rows, columns] = rows_and_columns(job);
    return run_text(job.queue, "sum(rows * columns, axis=-1)",
                    {argument(rows), argument(columns), argument(job.c)});
}

}  // namespace fw::linalg
