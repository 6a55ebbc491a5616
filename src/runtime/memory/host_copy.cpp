#include "runtime/memory/host_copy.h"

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#include <cstring>
#include <numeric>

#include "devices/host/host_device.h"
#include "support/arithmetic.h"
#include "support/parallel.h"

namespace fw::runtime {
namespace {

constexpr std::int64_t task_bytes = 128 << 10;

/// Streaming stores save reading each line before it is overwritten.
void copy_past_caches(std::byte* to, const std::byte* from, std::size_t bytes) {
#if defined(__x86_64__)
    constexpr std::size_t line = 64;
    std::size_t done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % line);
    std::memcpy(to, from, done);
    for (; done + line <= bytes; done += line) {
        for (std::size_t i = 0; i < line / sizeof(__m128i); ++i)
            _mm_stream_si128(reinterpret_cast<__m128i*>(to + done) + i,
                             _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done) + i));
    }
    std::memcpy(to + done, from + done, bytes - done);
    _mm_sfence();
#else
    std::memcpy(to, from, bytes);
#endif
}

/// Both arrays' axes, innermost first by the target's layout, and merged where both allow.
class CopyPlan {
public:
    CopyPlan(const Array& from, const Array& to, bool is_in_long_job)
        : from_(from.origin),
          to_(to.origin),
          size_(size_of(to.type)),
          is_in_long_job_(is_in_long_job) {
        std::vector<Axis> all;
        for (int i = 0; i < to.rank(); ++i) {
            const Axis axis{to.shape[i], from.strides[i], to.strides[i]};
            if (axis.length > 1) all.push_back(axis.to < 0 ? reversed(axis) : axis);
        }
        std::ranges::sort(all, {}, &Axis::to);
        for (const Axis& axis : all) {
            if (!axes_.empty() && axes_.back().continues_into(axis)) {
                axes_.back().length *= axis.length;
            } else {
                axes_.push_back(axis);
            }
        }
        if (axes_.empty()) axes_.push_back({1, size_, size_});
    }

    /// The elements numbered from `first` up to `end`.
    void run(std::int64_t first, std::int64_t end) const {
        while (first < end) {
            std::int64_t from = from_;
            std::int64_t to = to_;
            for (std::int64_t rest = first; const Axis& axis : axes_) {
                from += rest % axis.length * axis.from;
                to += rest % axis.length * axis.to;
                rest /= axis.length;
            }
            const std::int64_t count =
                std::min(end - first, axes_[0].length - first % axes_[0].length);
            copy_row(devices::host_pointer(to), devices::host_pointer(from), count);
            first += count;
        }
    }

private:
    struct Axis {
        std::int64_t length;
        /// Strides.
        std::int64_t from;
        std::int64_t to;

        bool continues_into(const Axis& outer) const {
            return outer.from == from * length && outer.to == to * length;
        }
    };

    Axis reversed(const Axis& axis) {
        from_ += (axis.length - 1) * axis.from;
        to_ += (axis.length - 1) * axis.to;
        return {axis.length, -axis.from, -axis.to};
    }

    void copy_row(std::byte* to, const std::byte* from, std::int64_t count) const {
        const Axis row = axes_[0];
        const auto one_by_one = [&]<class Element>(Element /*sample*/) {
            for (std::int64_t i = 0; i < count; ++i)
                std::memcpy(to + i * row.to, from + i * row.from, sizeof(Element));
        };
        if (row.from == size_ && row.to == size_) {
            const std::size_t bytes = count * size_;
            if (is_in_long_job_ && bytes >= 4096) return copy_past_caches(to, from, bytes);
            std::memcpy(to, from, bytes);
            return;
        }
        switch (size_) {
            case 1: return one_by_one(std::uint8_t{});
            case 2: return one_by_one(std::uint16_t{});
            case 4: return one_by_one(std::uint32_t{});
            default: return one_by_one(std::uint64_t{});
        }
    }

    std::int64_t from_;
    std::int64_t to_;
    std::int64_t size_;
    bool is_in_long_job_;
    std::vector<Axis> axes_;
};

}  // namespace

void copy_on_host(const Array& from, const Array& to, bool is_in_long_job) {
    const std::int64_t count = to.count();
    const std::int64_t each = task_bytes / size_of(to.type);
    const CopyPlan plan(from, to, is_in_long_job || to.bytes() >= long_job_bytes);
    parallel_for(pieces(count, each), [&](std::int64_t task) {
        plan.run(task * each, std::min(count, (task + 1) * each));
    });
}

Array packed_like(const Array& model, std::int64_t begin) {
    std::vector<int> order(model.rank());
    std::iota(order.rbegin(), order.rend(), 0);
    std::ranges::stable_sort(order, {}, [&](int axis) { return std::abs(model.strides[axis]); });
    Array packed{{begin, model.type, model.shape, model.strides}};
    for (std::int64_t stride = size_of(model.type); const int axis : order) {
        const bool is_reversed = model.strides[axis] < 0;
        packed.strides[axis] = is_reversed ? -stride : stride;
        if (is_reversed) packed.origin += (model.shape[axis] - 1) * stride;
        stride *= model.shape[axis];
    }
    return packed;
}

}  // namespace fw::runtime
