// The launches of a sort on a GPU: by radix for long rows, and otherwise by merging.
#include <bit>
#include <cmath>
#include <map>

#include "runtime/compile/variant_cache.h"
#include "runtime/plan/operands.h"
#include "runtime/sort/sort.h"
#include "runtime/sort/sort_kernel.h"
#include "support/arithmetic.h"

namespace fw::runtime {
namespace {

namespace p = sort_parameter;
using Step = SortForm::Step;

class GpuSort {
public:
    explicit GpuSort(const SortJob& job) : job_(job) {}

    std::string run() {
        // A smaller team would have more digits than keys.
        constexpr int fewest_to_rank = 64;
        // Below this, there are too few merges to cost as much as the digits.
        const std::int64_t shortest = size_of(word_) == 4 ? 1 << 17 : 1 << 20;
        threads_ = team_for(keys_to_rank * (size_of(word_) + 4) + 4, 4 * digit_count);
        if (length_ >= shortest && threads_ >= fewest_to_rank) {
            sort_by_radix();
            return "radix";
        }
        threads_ = team_for(keys_to_merge * (size_of(word_) + (job_.gives_places ? 4 : 0)));
        sort_by_merging();
        return "merge";
    }

private:
    /// By their parameters.
    using Arrays = std::map<int, Array>;
    /// Of a launch: rows, columns and members.
    using Shape = std::array<std::int64_t, 3>;

    /// The largest that the device has room for.
    int team_for(int bytes_each, int other_bytes = 0) const {
        const Limits& limits = job_.queue.device.limits;
        const std::size_t most = std::min<std::size_t>(
            limits.sweeps.most_lanes, (limits.group_memory_bytes - other_bytes) / bytes_each);
        return limits.sweeps.has_teams ? std::max(static_cast<int>(std::bit_floor(most)), 1) : 1;
    }

    /// Tiles are sorted, and runs then merged until each row is one.
    void sort_by_merging() {
        const int tile = threads_ * keys_to_merge;
        const std::int64_t tiles = pieces(length_, tile);
        std::int64_t width = 1;
        if (threads_ == 1) {
            for (; width < length_ || !has_started_; width *= 2)
                rearrange(Step::merge_elements, {rows_, length_, 1}, width, 2 * width >= length_);
            return;
        }
        // Short rows share a tile.
        for (width = keys_to_merge; width < std::min<std::int64_t>(length_, tile);) width *= 2;
        rearrange(Step::sort_tiles, {rows_, tiles, threads_}, width, width >= length_);
        for (; width < length_; width *= 2) {
            const Array splits = matrix(DType::int32, tiles);
            launch(form(Step::split), {rows_, tiles, 1}, width,
                   {{p::keys, current_[p::keys]}, {p::new_table, splits}});
            rearrange(Step::merge_tiles, {rows_, tiles, threads_}, width, 2 * width >= length_,
                      {{p::table, splits}});
        }
    }

    void sort_by_radix() {
        const std::int64_t tiles = pieces(length_, std::int64_t{threads_} * keys_to_rank);
        const auto band = static_cast<std::int64_t>(std::sqrt(tiles));
        const Shape by_tile{rows_, tiles, threads_};
        const Shape by_band{rows_, pieces(tiles, band), digit_count};
        const Array ends = matrix(DType::int32, tiles * digit_count);
        const Array sums = matrix(DType::int32, by_band[1] * digit_count);
        const Array moves = matrix(DType::int32, tiles * digit_count);
        for (int bit = 0; bit < bits_of(word_); bit += digit_bits) {
            launch(form(Step::count_digits), by_tile, bit,
                   {{p::keys, current_[p::keys]}, {p::new_table, ends}});
            launch(form(Step::sum_bands), by_band, band, {{p::table, ends}, {p::new_table, sums}});
            launch(form(Step::find_moves), by_band, band,
                   {{p::table, ends}, {p::band_sums, sums}, {p::new_table, moves}});
            rearrange(Step::move_keys, by_tile, bit, bit + digit_bits == bits_of(word_),
                      {{p::table, moves}});
        }
    }

    Array as_words(Array array) const {
        array.type = word_;
        return array;
    }

    Array matrix(DType type, std::int64_t columns) const {
        return Array::allocate(job_.queue, type, Axes(std::array{rows_, columns}));
    }

    SortForm form(Step step) const { return {step, job_.type, offset_type_, threads_}; }

    /// Moves the keys and any places to new arrays, or at last to the result.
    void rearrange(Step step, const Shape& shape, std::int64_t width, bool is_last,
                   Arrays arrays = {}) {
        SortForm own = form(step);
        own.has_places = job_.gives_places;
        own.numbers_them = job_.gives_places && !has_started_;
        own.writes_keys = !is_last || !job_.gives_places;
        has_started_ = true;
        arrays.merge(current_);
        if (own.writes_keys)
            current_[p::keys] = arrays[p::new_keys] =
                is_last ? as_words(job_.sorted) : matrix(word_, length_);
        if (own.has_places)
            current_[p::places] = arrays[p::new_places] =
                is_last ? job_.sorted : matrix(DType::int32, length_);
        launch(own, shape, width, arrays);
    }

    void launch(const SortForm& form, const Shape& shape, std::int64_t width,
                const Arrays& arrays) const {
        VariantCache& kernel = immortal<OnceMap<SortForm, VariantCache>>().get(form, [&] {
            return VariantCache(form.is_of_radix() ? radix_kernel(form) : merge_kernel(form));
        });
        const std::vector<ir::Parameter>& parameters = kernel.function.parameters;
        const std::int64_t rows_each = form.step == Step::sort_tiles ? form.tile() / width : 1;
        std::array<Operand, p::count> operands;
        Launch work{.rank = shape[2] > 1 ? 3 : 2,
                    .shape = {pieces(shape[0], rows_each), shape[1], shape[2]},
                    .operands = operands};
        Variant variant;
        for (const ir::Parameter& parameter : parameters)
            variant.bindings.push_back({parameter.type, Access::scalar});
        const auto pass_number = [&](int i, std::int64_t value) {
            describe_number(parameters[i], value, operands[i], variant.bindings[i]);
        };
        std::vector<Use> uses;
        for (const auto& [i, array] : arrays) {
            describe_array(parameters[i], array, 2, operands[i], variant.bindings[i]);
            operands[i].memory = array.memory();
            note_use(uses, array, parameters[i].is_input(), parameters[i].is_output());
            for (int axis = 0; axis < 2 && i < p::table; ++axis)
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

    static bool is_long(const Array& array) {
        return has_long_offsets({.reach = array.extent()}, array.type) || array.count() >= 1 << 30;
    }

    const SortJob& job_;
    const DType word_ = size_of(job_.type) == 8 ? DType::uint64 : DType::uint32;
    const DType offset_type_ =
        is_long(job_.keys) || is_long(job_.sorted) ? DType::int64 : DType::int32;
    const std::int64_t rows_ = job_.keys.shape[0];
    const std::int64_t length_ = job_.length;
    int threads_ = 1;
    Arrays current_{{p::keys, as_words(job_.keys)}};
    bool has_started_ = false;
};

}  // namespace

std::string sort_on_gpu(const SortJob& job) {
    return GpuSort(job).run();
}

}  // namespace fw::runtime
