#include "runtime/plan/streaming.h"

#include <numeric>

#include "devices/host/host_device.h"
#include "runtime/memory/copy_pipeline.h"
#include "runtime/memory/host_copy.h"
#include "runtime/memory/transfer.h"
#include "runtime/plan/operands.h"
#include "support/arithmetic.h"
#include "support/scope_exit.h"

namespace fw::runtime {
namespace {

/// Fewer in a chunk would leave much of a large GPU idle.
constexpr double enough_elements = 1 << 18;
/// A smaller job is still cut in this many, to have something to overlap.
constexpr double usual_chunks = 8;
/// Cuts at multiples of this keep rows as well aligned as they were.
constexpr std::int64_t round_length = 64;

/// A chunk's place in the launch.
struct Box {
    PerAxis first;
    Axes shape;
};

class Streamer {
public:
    Streamer(Queue& queue, const LoopNest& whole, std::span<const StreamedOperand> streamed,
             const Array* ends)
        : queue_(queue),
          parameters_(whole.parameters()),
          whole_(whole),
          streamed_(streamed),
          ends_(ends),
          stretch_(std::max<std::int64_t>(whole.tiling.stretch, 1)),
          all_bytes_(bytes_in(whole.domain)),
          order_(axis_order()),
          step_(largest_box()) {}

    void run(LaunchContext& context, std::span<const Use> uses, ChunkLaunch launch) {
        std::int64_t chunks = 1;
        for (const int axis : order_) chunks *= pieces(whole_.domain[axis], step_[axis]);
        std::vector<std::vector<Array>> buffers(
            std::min<std::int64_t>(chunks, CopyPipeline::depth));
        for (std::vector<Array>& slot : buffers) {
            for (const StreamedOperand& item : streamed_) {
                const Array piece = piece_of(item.parameter, {{}, step_}).array;
                slot.push_back(Array::allocate(queue_, piece.type, piece.shape));
            }
        }
        if (context.explanation != nullptr) context.explanation->chunks += chunks;

        const ScopeExit restore([&, told = context.explanation] { context.explanation = told; });
        if (const std::int64_t first = whole_.packs() ? first_stretch(whole_) : 0; first > 0)
            kept_end_ = integers_in(end_of(first - 1))[0];
        CopyPipeline pipeline(queue_, bytes_in(step_), all_bytes_);
        for (std::int64_t number = 0; number < chunks; ++number) {
            std::vector<Transfer> transfers;
            LoopNest chunk =
                chunk_at(box_numbered(number), buffers[number % CopyPipeline::depth], transfers);
            pipeline.push(std::move(transfers), [&] { return launch(std::move(chunk), uses); });
            context.explanation = nullptr;
            if (context.progress != nullptr && chunks > CopyPipeline::depth)
                (*context.progress)(static_cast<double>(number + 1) / static_cast<double>(chunks));
        }
        pipeline.finish();
    }

private:
    struct Piece {
        /// It has only the axes that it moves along, and then any components.
        Array array;
        std::vector<int> launch_axes;
    };

    DType type_of(std::size_t i) const { return whole_.variant.bindings[i].storage; }

    /// A row that the kernel indexes stays put, and an offset does its moving.
    std::optional<std::size_t> describer(std::size_t i, ir::Role role) const {
        for (std::size_t other = 0; other < parameters_.size(); ++other) {
            if (parameters_[other].of == i && parameters_[other].role == role) return other;
        }
        return std::nullopt;
    }

    PerAxis strides_of(std::size_t i) const {
        const std::optional offset = describer(i, ir::Role::offset);
        if (!offset) return whole_.operands[i].strides;
        PerAxis strides = whole_.operands[*offset].strides;
        for (std::int64_t& stride : strides) stride *= size_of(type_of(i));
        return strides;
    }

    /// The box, in the steps that an operand takes.
    Box box_for(std::size_t i, Box box) const {
        if (whole_.tiling.length == 0 || !whole_.moves_by_stretch(i)) return box;
        const int axis = whole_.tiling.axis;
        const int each = whole_.tiling.results_per_part();
        box.first[axis] = box.first[axis] / stretch_ * each;
        box.shape[axis] = pieces(box.shape[axis], stretch_) * each;
        return box;
    }

    bool is_packed(std::size_t i) const { return whole_.packs() && whole_.is_written_in_walk(i); }

    /// A selection's output, from that element on.
    Array packed_part(std::size_t i, std::int64_t first, std::int64_t count) const {
        Array part{Layout::dense(type_of(i), Axes({&count, 1}))};
        part.origin = whole_.operands[i].origin + first * size_of(part.type);
        return part;
    }

    Piece piece_of(std::size_t i, const Box& in_launch) const {
        if (is_packed(i)) return {packed_part(i, 0, count_elements(in_launch.shape.all())), {}};
        const Box box = box_for(i, in_launch);
        const PerAxis strides = strides_of(i);
        Piece piece{{{whole_.operands[i].origin, type_of(i)}}, {}};
        for (int axis = 0; axis < box.shape.size(); ++axis) {
            piece.array.origin += box.first[axis] * strides[axis];
            const bool is_walked = axis == whole_.tiling.axis && stretch_ > 1;
            if (strides[axis] == 0 || (box.shape[axis] == 1 && !is_walked)) continue;
            piece.array.shape.push_back(box.shape[axis]);
            piece.array.strides.push_back(strides[axis]);
            piece.launch_axes.push_back(axis);
        }
        if (parameters_[i].width > 1) {
            piece.array.shape.push_back(parameters_[i].width);
            piece.array.strides.push_back(whole_.operands[i].component_stride);
        }
        return piece;
    }

    std::size_t bytes_of(const StreamedOperand& item, const Axes& shape) const {
        return rounded_up(
            static_cast<std::int64_t>(piece_of(item.parameter, {{}, shape}).array.bytes()),
            CopyPipeline::alignment);
    }

    std::size_t bytes_in(const Axes& shape) const {
        std::size_t bytes = whole_.packs() ? CopyPipeline::alignment : 0;
        for (const StreamedOperand& item : streamed_) bytes += bytes_of(item, shape);
        return bytes;
    }

    /// Innermost first, in the memory of the largest array.
    std::vector<int> axis_order() const {
        const PerAxis strides =
            strides_of(std::ranges::max(streamed_, {}, [&](const StreamedOperand& item) {
                           return bytes_of(item, whole_.domain);
                       }).parameter);
        std::vector<int> order(whole_.domain.size());
        std::iota(order.rbegin(), order.rend(), 0);
        // What each chunk of a selection keeps must follow on from the last's.
        if (whole_.packs()) return order;
        std::ranges::stable_sort(order, {}, [&](int axis) { return std::abs(strides[axis]); });
        return order;
    }

    std::size_t bytes_allowed() const {
        const Limits& limits = queue_.device.limits;
        const auto all = static_cast<double>(all_bytes_);
        const double wanted =
            all *
            std::max(1 / usual_chunks,
                     enough_elements / static_cast<double>(count_elements(whole_.domain.all())));
        // The other half of the room is for the tuner, and for other threads.
        return std::min({static_cast<std::size_t>(
                             std::clamp(wanted, static_cast<double>(limits.chunk_bytes) / 16,
                                        static_cast<double>(limits.chunk_bytes))),
                         queue_.allocator.room() / 2 / CopyPipeline::depth,
                         limits.most_array_bytes});
    }

    /// It takes in whole axes, from the innermost, and then as much of the next as fits.
    Axes largest_box() const {
        const std::size_t allowed = bytes_allowed();
        const auto grain = [&](int axis) { return axis == whole_.tiling.axis ? stretch_ : 1; };
        Axes box = whole_.domain;
        for (const int axis : order_) box[axis] = std::min(grain(axis), box[axis]);
        for (const int axis : order_) {
            const std::int64_t length = whole_.domain[axis];
            const auto fits = [&](std::int64_t grains) {
                box[axis] = std::min(length, grains * grain(axis));
                return bytes_in(box) <= allowed;
            };
            std::int64_t too_many = pieces(length, grain(axis));
            if (fits(too_many)) continue;
            std::int64_t grains = 1;
            while (grains + 1 < too_many) {
                const std::int64_t middle = std::midpoint(grains, too_many);
                (fits(middle) ? grains : too_many) = middle;
            }
            fits(grain(axis) == 1 && grains > round_length ? grains - grains % round_length
                                                           : grains);
            break;
        }
        return box;
    }

    Box box_numbered(std::int64_t number) const {
        Box box{{}, step_};
        for (const int axis : order_) {
            const std::int64_t count = pieces(whole_.domain[axis], step_[axis]);
            box.first[axis] = number % count * step_[axis];
            box.shape[axis] = std::min(step_[axis], whole_.domain[axis] - box.first[axis]);
            number /= count;
        }
        return box;
    }

    LoopNest chunk_at(const Box& box, std::span<const Array> slot,
                      std::vector<Transfer>& transfers) {
        LoopNest chunk = whole_;
        chunk.domain = box.shape;
        if (whole_.tiling.length > 0)
            chunk.tiling = whole_.tiling.shortened(box.shape[whole_.tiling.axis]);
        for (std::size_t i = 0; i < chunk.operands.size(); ++i) {
            const PerAxis first = box_for(i, box).first;
            Operand& operand = chunk.operands[i];
            operand.origin = std::inner_product(first.begin(), first.end(), operand.strides.begin(),
                                                operand.origin);
        }
        chunk.restart_count();
        if (whole_.packs()) transfers.push_back(count_kept_by(chunk, box));
        for (std::size_t number = 0; number < streamed_.size(); ++number) {
            const auto [i, is_read, is_written] = streamed_[number];
            const Piece piece = piece_of(i, box);
            Array packed = packed_like(piece.array, slot[number].origin);
            packed.storage = slot[number].storage;
            point_at(chunk, i, packed, piece.launch_axes);
            if (is_packed(i)) {
                chunk.sweep.packs_from_zero = true;
                chunk.describe_room();
                transfers.push_back({piece.array, packed, false, true,
                                     [this, i = i](const Array& room) { append_kept(i, room); }});
            } else if (piece.array.count() > 0) {
                transfers.push_back({piece.array, packed, is_read, is_written});
            }
        }
        return chunk;
    }

    // To wait for a selection's count would stall the pipeline, so it comes back with all the room.

    static std::int64_t first_stretch(const LoopNest& nest) {
        return nest.operands[nest.sweep.order.value().stretch].origin;
    }

    /// One element of `ends_`, whose stretches are in C order.
    Array end_of(std::int64_t stretch) const {
        Array end{Layout::dense(ends_->type, {}), ends_->storage};
        end.origin = ends_->origin + stretch * size_of(end.type);
        return end;
    }

    Transfer count_kept_by(const LoopNest& chunk, const Box& box) {
        const Axes stretches = box_for(whole_.sweep.order.value().stretch, box).shape;
        const Array end = end_of(first_stretch(chunk) + count_elements(stretches.all()) - 1);
        return {end, end, false, true, [this](const Array& arrived) {
                    const Scalar count =
                        Scalar::load(arrived.type, devices::host_pointer(arrived.origin));
                    kept_begin_ = std::exchange(kept_end_, count.as_signed());
                }};
    }

    void append_kept(std::size_t i, const Array& room) const {
        const Array kept = packed_part(i, kept_begin_, kept_end_ - kept_begin_);
        Array arrived = kept;
        arrived.origin = room.origin;
        if (kept.count() > 0) copy_on_host(arrived, kept, all_bytes_ >= long_job_bytes);
    }

    void point_at(LoopNest& chunk, std::size_t i, const Array& packed,
                  std::span<const int> launch_axes) const {
        const int size = size_of(packed.type);
        Operand& operand = chunk.operands[i] = {
            packed.memory(),
            packed.origin,
            parameters_[i].width > 1 ? packed.strides[packed.rank() - 1] : size,
            {},
            packed.extent()};
        const std::optional offset = describer(i, ir::Role::offset);
        Operand& mover = offset ? chunk.operands[*offset] = {} : operand;
        for (int own = 0; const int axis : launch_axes)
            mover.strides[axis] = packed.strides[own++] / (offset ? size : 1);
        if (const std::optional stride = describer(i, ir::Role::stride))
            describe_number(parameters_[*stride], operand.component_stride / size,
                            chunk.operands[*stride], chunk.variant.bindings[*stride]);
    }

    Queue& queue_;
    Parameters parameters_;
    const LoopNest& whole_;
    std::span<const StreamedOperand> streamed_;
    const Array* ends_;
    /// Chunks cut the axis that a reduction walks only at multiples of this.
    std::int64_t stretch_;
    std::size_t all_bytes_;
    std::vector<int> order_;
    /// The shape of every chunk but those at the ends.
    Axes step_;
    /// What the latest chunk to come back has kept, among all that a selection keeps.
    std::int64_t kept_begin_ = 0;
    std::int64_t kept_end_ = 0;
};

}  // namespace

void stream(Queue& queue, LaunchContext& context, const LoopNest& whole, std::span<const Use> uses,
            std::span<const StreamedOperand> streamed, const Array* ends, ChunkLaunch launch) {
    std::vector<Use> in_part(uses.begin(), uses.end());
    for (Use& use : in_part) use.overwrites_all = false;
    Streamer(queue, whole, streamed, ends).run(context, in_part, launch);
    for (const Use& use : uses) {
        if (use.writes && use.overwrites_all) use.storage->taint->set({});
    }
}

}  // namespace fw::runtime
