// The launches of a merge sort: tiles are sorted, and runs then merged until each row is one.
#include <bit>

#include "runtime/compile/variant_cache.h"
#include "runtime/plan/operands.h"
#include "runtime/sort/merge_kernels.h"
#include "runtime/sort/sort.h"
#include "support/arithmetic.h"

namespace fw::runtime {
namespace {

using Step = MergeForm::Step;

/// The largest that the device has room for.
int team_for(const SortJob& job) {
    const Limits& limits = job.queue.device.limits;
    const std::size_t each =
        std::size_t{keys_per_thread} * (size_of(job.type) + (job.gives_places ? 4 : 0));
    const std::size_t most =
        std::min<std::size_t>(limits.sweeps.most_lanes, limits.group_memory_bytes / each);
    return limits.sweeps.has_teams ? std::max(static_cast<int>(std::bit_floor(most)), 1) : 1;
}

class MergeSort {
public:
    explicit MergeSort(const SortJob& job) : job_(job) {}

    void run() {
        const bool has_teams = threads_ > 1;
        std::int64_t width = 1;
        if (has_teams) {
            // Short rows share a tile.
            for (width = keys_per_thread; width < std::min<std::int64_t>(length_, tile_);)
                width *= 2;
            take(Step::sort_tiles, width, width >= length_);
        }
        for (; width < length_ || !has_started_; width *= 2) {
            if (has_teams) find_splits(width);
            take(has_teams ? Step::merge_tiles : Step::merge_elements, width, 2 * width >= length_);
        }
    }

private:
    /// Keys, and then places.
    using Arrays = std::array<Array, 2>;

    Array as_words(Array array) const {
        array.type = word_;
        return array;
    }

    Array matrix(DType type, std::int64_t columns) const {
        return Array::allocate(job_.queue, type, Axes(std::array{rows_, columns}));
    }

    void find_splits(std::int64_t width) {
        if (!splits_.storage) splits_ = matrix(DType::int32, pieces(length_, tile_));
        launch({Step::split, job_.type, threads_, false, false, false}, width, {});
    }

    void take(Step step, std::int64_t width, bool is_last) {
        const bool writes_keys = !is_last || !job_.gives_places;
        Arrays next;
        if (writes_keys) next[0] = is_last ? as_words(job_.sorted) : matrix(word_, length_);
        if (job_.gives_places) next[1] = is_last ? job_.sorted : matrix(DType::int32, length_);
        launch({step, job_.type, threads_, job_.gives_places, job_.gives_places && !has_started_,
                writes_keys},
               width, next);
        current_ = next;
        has_started_ = true;
    }

    void launch(const MergeForm& form, std::int64_t width, const Arrays& next) const {
        namespace p = merge_parameter;
        VariantCache& kernel = immortal<OnceMap<MergeForm, VariantCache>>().get(
            form, [&] { return VariantCache(merge_kernel(form)); });
        const std::vector<ir::Parameter>& parameters = kernel.function.parameters;
        const bool is_team = form.step == Step::sort_tiles || form.step == Step::merge_tiles;
        const std::int64_t rows_each = form.step == Step::sort_tiles ? tile_ / width : 1;
        std::array<Operand, p::count> operands;
        Launch work{
            .rank = is_team ? 3 : 2,
            .shape = {pieces(rows_, rows_each),
                      pieces(length_, form.step == Step::merge_elements ? 1 : tile_), threads_},
            .operands = operands};
        Variant variant;
        for (const ir::Parameter& parameter : parameters)
            variant.bindings.push_back({parameter.type, Access::scalar});
        const auto pass_number = [&](int i, std::int64_t value) {
            describe_number(parameters[i], value, operands[i], variant.bindings[i]);
        };
        std::vector<Use> uses;
        const std::array arrays{&current_[0], &current_[1], &next[0], &next[1], &splits_};
        for (int i = p::keys; i <= p::splits; ++i) {
            const Array& array = *arrays.at(i);
            if (array.rank() == 0) continue;
            describe_array(parameters[i], array, 2, operands[i], variant.bindings[i]);
            operands[i].memory = array.memory();
            note_use(uses, array, parameters[i].is_input(), parameters[i].is_output());
            for (int axis = 0; axis < 2 && i < p::splits; ++axis)
                pass_number(p::strides + 2 * i + axis, array.strides[axis] / size_of(array.type));
        }
        for (int i = p::rows; const std::int64_t number : {rows_, length_, width}) {
            pass_number(i, number);
            // One kernel serves every length.
            variant.bindings[i++].value.reset();
        }
        for (int axis = 0; axis < work.rank; ++axis) {
            operands[p::row + axis].strides[axis] = axis == 0 ? rows_each : 1;
            variant.bindings[p::row + axis] = {
                axis == 0 && rows_ > INT32_MAX ? DType::int64 : DType::int32, Access::strided};
        }
        kernel.complete(variant, work, job_.queue.device.target);
        job_.queue.submit(kernel.tuner_for(job_.queue, variant, "auto").choose(work).executable,
                          work, uses);
    }

    const SortJob& job_;
    const DType word_ = size_of(job_.type) == 8 ? DType::uint64 : DType::uint32;
    const std::int64_t rows_ = job_.keys.shape[0];
    const std::int64_t length_ = job_.length;
    const int threads_ = team_for(job_);
    const int tile_ = threads_ * keys_per_thread;
    Arrays current_{as_words(job_.keys)};
    Array splits_;
    bool has_started_ = false;
};

}  // namespace

void sort_by_merging(const SortJob& job) {
    MergeSort(job).run();
}

}  // namespace fw::runtime
