// Where it can, a scan is one pass: a CPU's teams post their totals and wait for the earlier ones,
// and a GPU's have a lower::LookBack. Otherwise one pass folds each stretch to its total, those
// totals are scanned in the same way, and a last pass goes through each stretch from its carry.
#include <algorithm>

#include "ir/builder.h"
#include "ir/words.h"
#include "lower/look_back.h"
#include "runtime/plan/operands.h"
#include "runtime/plan/plan_writer.h"
#include "support/fail.h"

namespace fw::runtime {
namespace {

/// One that only writes zeros.
FusedStage& clearing_stage() {
    struct Clearing : FusedStage {
        static ir::Function zero() {
            ir::Builder b({{"zero", ir::Role::out, DType::uint32}});
            b.output(0, 0, b.number(DType::uint32, 0));
            return std::move(b).finish();
        }
        Clearing() : FusedStage({zero(), {{}}, {}, {0}}) {}
    };
    return immortal<Clearing>();
}

class OrderedPasses {
public:
    OrderedPasses(PlanWriter& writer, const graph::Stage& stage)
        : writer_(writer),
          first_(stage.phases[0].reductions[0]),
          domain_(writer.shapes.domain(first_)),
          stage_(writer.kernel.fused(writer.strategy, stage)) {}

    void add_scan() {
        if (count_elements(domain_.shape.all()) == 0) return;
        Pass pass = first_pass();
        const bool is_flat = writer_.shapes[first_].size() != domain_.shape.size();
        for (std::uint32_t i = 0; i < pass.operands.size(); ++i) {
            if (stage_.is_in_terms[i] || !stage_.is_walked[i] || is_state(i)) continue;
            writer_.describe(pass, i, is_flat ? 1 : pass.domain.size());
            if (!is_flat) continue;
            const Axes strides = strides_in_c_order(pass.domain, pass.operands[i].strides[0]);
            std::ranges::copy(strides.all(), pass.operands[i].strides.begin());
        }
        pass.sweep.phases[0].outputs = fusion_.phases[0].outputs;
        tile(pass);
        scan(std::move(pass));
    }

    void add_reduction() {
        if (count_along(domain_.shape, ~domain_.axes) == 0) return;
        Pass pass = first_pass();
        for (tile(pass); stretches_of(pass) > 1; tile(pass)) pass = fold(pass);
        finish(std::move(pass));
    }

    void add_selection() {
        // Even rows that are empty must be counted.
        const int mask_rank = static_cast<int>(
            writer_.shapes.window(writer_.graph[first_].operands[0].node).lines.size());
        const bool is_empty = count_elements(domain_.shape.all()) == 0;
        for (int axis = mask_rank; axis < domain_.shape.size(); ++axis)
            domain_.shape[axis] = std::max<std::int64_t>(domain_.shape[axis], 1);
        if (is_empty) return add_reduction();

        Pass pass = first_pass();
        const std::vector<std::uint32_t>& outputs = fusion_.phases[0].outputs;
        for (std::uint32_t i = 0; i < pass.operands.size(); ++i) {
            if (stage_.is_in_terms[i] || !stage_.is_walked[i] || is_state(i)) continue;
            writer_.describe(pass, i, pass.domain.size());
            if (std::ranges::count(outputs, i) == 0) continue;
            pass.operands[i].strides = {};
            Binding& binding = pass.variant.bindings[i];
            binding.access = Access::indexed;
            binding.has_long_offsets = has_long_offsets(pass.operands[i], binding.storage);
        }
        pass.sweep.phases[0].outputs = outputs;
        pass.describe_room();
        tile(pass);
        if (repeats_costly_mask(pass))
            writer_.repeated_masks.push_back(writer_.graph.mask_of(first_).node);
        const Slots ends = scan(std::move(pass));
        if (fusion_.results.empty()) return;

        // The count is the last of those.
        Pass count = upper_pass(reduced_shape(domain_.shape, domain_.axes, true));
        const Layout& all = *writer_.layout_of(ends[0]);
        const Layout last{all.extent().end - size_of(all.type), all.type};
        writer_.describe_as(count, fusion_.phases[0].reductions[0].terms[0], ends[0], &last);
        tile(count);
        finish(std::move(count));
    }

private:
    /// One for each part of the states.
    using Slots = std::vector<std::uint32_t>;
    using Parts = std::vector<std::uint32_t> graph::Fusion::Reduction::*;

    std::vector<std::uint32_t> all_of(Parts parts) const {
        std::vector<std::uint32_t> all;
        for (const graph::Fusion::Reduction& reduction : fusion_.phases[0].reductions)
            std::ranges::copy(reduction.*parts, std::back_inserter(all));
        return all;
    }

    bool is_state(std::uint32_t i) const {
        return std::ranges::count(terms_, i) + std::ranges::count(totals_, i) > 0;
    }

    Pass blank_pass(const Axes& domain) const {
        Pass pass(stage_, domain);
        pass.sweep.phases = {{fusion_.phases[0].reductions}};
        pass.sweep.order = fusion_.order;
        return pass;
    }

    Pass first_pass() const {
        if (!writer_.target.features.has_int64 && count_elements(domain_.shape.all()) > INT32_MAX)
            fail(ErrorKind::device,
                 "{} has no int64, which '{}' needs for over {} elements; use another device",
                 writer_.target.name, writer_.graph[first_].name, INT32_MAX);
        Pass pass = blank_pass(domain_.shape);
        for (std::uint32_t i = 0; i < pass.operands.size(); ++i) {
            if (stage_.is_in_terms[i] && !is_state(i))
                writer_.describe(pass, i, pass.domain.size());
        }
        return pass;
    }

    Pass upper_pass(const Axes& domain) const {
        Pass pass = blank_pass(domain);
        pass.sweep.combines = true;
        return pass;
    }

    /// It walks the last of the axes that is long. Those before it join it, where they can.
    void tile(Pass& pass) {
        if (domain_.axes.none()) {
            domain_.axes.set(pass.domain.size());
            pass.domain.push_back(1);
        }
        const auto is_real = [&](std::uint32_t i) { return is_float(pass.parameters()[i].type); };
        const bool is_fixed = writer_.kernel.precision == Precision::reproducible &&
                              std::ranges::any_of(totals_, is_real);
        std::optional<int> inner;
        for (int axis = pass.domain.size() - 1; axis >= 0; --axis) {
            if (!domain_.axes[axis]) continue;
            if (!inner || pass.domain[*inner] == 1) {
                inner = axis;
                continue;
            }
            const auto continues = [&](const Operand& operand) {
                return operand.strides[axis] == operand.strides[*inner] * pass.domain[*inner];
            };
            if (pass.domain[axis] != 1 &&
                (is_fixed || !std::ranges::all_of(pass.operands, continues)))
                break;
            pass.domain[*inner] *= std::exchange(pass.domain[axis], 1);
        }
        if (count_along(pass.domain, domain_.axes) == 0) {
            pass.domain = reduced_shape(pass.domain, domain_.axes, true);
            pass.tiling = {.axis = *inner, .is_ordered = true};
            return;
        }
        pass.tiling = ordered_tiling(pass.domain, *inner, pass.leading_strides(domain_.axes),
                                     profile_of(pass, *inner), writer_.target, is_fixed);
    }

    int words_in(std::span<const std::uint32_t> parameters) const {
        int words = 0;
        for (const std::uint32_t i : parameters) {
            const ir::Parameter& parameter = fusion_.function.parameters[i];
            words += parameter.width * ir::words_in(parameter.type);
        }
        return words;
    }

    /// Of a pass along that axis.
    TermProfile profile_of(const Pass& pass, int axis) const {
        const std::vector<std::uint32_t>& outputs = pass.sweep.phases[0].outputs;
        TermProfile profile = stage_.profile;
        profile.can_fault = profile.can_fault || pass.has_checked_arrays();
        profile.selects = pass.sweep.order->selects && !pass.sweep.combines;
        profile.may_be_alone = !pass.sweep.combines && !outputs.empty();
        for (std::uint32_t i = 0; i < pass.operands.size(); ++i)
            profile.varies =
                profile.varies || (stage_.is_in_terms[i] && pass.operands[i].strides[axis] != 0);
        std::vector<std::uint32_t> item;
        for (const graph::Fusion::Reduction& reduction : fusion_.phases[0].reductions) {
            for (std::size_t i = 0; i < reduction.terms.size(); ++i) {
                if (pass.sweep.combines || !reduction.is_blank[i])
                    item.push_back(reduction.terms[i]);
            }
        }
        for (std::uint32_t i = 0; profile.may_be_alone && i < pass.operands.size(); ++i) {
            if (stage_.is_in_outputs[i] && pass.parameters()[i].is_input() &&
                pass.operands[i].strides[axis] != 0)
                item.push_back(i);
        }
        profile.state_words = words_in(totals_);
        profile.item_words = words_in(item);
        profile.output_words = words_in(outputs);
        return profile;
    }

    Axes stretch_counts(const Pass& pass) const {
        Axes counts = pass.domain;
        counts[pass.tiling.axis] = pass.tiling.parts;
        return counts;
    }

    std::int64_t stretches_of(const Pass& pass) const {
        return count_along(stretch_counts(pass), domain_.axes);
    }

    /// Of an array with one element for each stretch, and those of a row together.
    Layout by_stretch(const Pass& pass, DType type) const {
        Layout layout = Layout::dense(type, stretch_counts(pass));
        std::int64_t stride = size_of(type);
        for (const bool is_walked : {true, false}) {
            for (int axis = layout.rank() - 1; axis >= 0; --axis) {
                if (domain_.axes[axis] == is_walked)
                    layout.strides[axis] = std::exchange(stride, stride * layout.shape[axis]);
            }
        }
        return layout;
    }

    /// The same, with each row's along the walked axis.
    Layout by_row(const Pass& pass, DType type) const {
        Layout layout = by_stretch(pass, type);
        layout.shape = reduced_shape(layout.shape, domain_.axes, true);
        layout.shape[pass.tiling.axis] = stretches_of(pass);
        layout.strides[pass.tiling.axis] = size_of(type);
        return layout;
    }

    Slots add_states(const Pass& pass) {
        Slots slots;
        for (const std::uint32_t i : totals_)
            slots.push_back(
                writer_.add_temporary(pass.parameters()[i], stretch_counts(pass), true));
        return slots;
    }

    void describe_states(Pass& pass, std::span<const std::uint32_t> parameters, const Slots& slots,
                         FunctionRef<Layout(DType)> layout) const {
        for (std::size_t i = 0; i < slots.size(); ++i) {
            const Layout view = layout(writer_.layout_of(slots[i])->type);
            writer_.describe_as(pass, parameters[i], slots[i], &view);
        }
    }

    /// Adds the pass that leaves each stretch's total, and returns one that reads those.
    Pass fold(const Pass& whole, Slots* totals = nullptr) {
        Pass pass = blank_pass(whole.domain);
        pass.sweep.combines = whole.sweep.combines;
        pass.tiling = whole.tiling;
        const auto is_needed = [&](std::uint32_t i) -> bool {
            return pass.sweep.combines ? std::ranges::count(terms_, i) > 0 : stage_.is_in_terms[i];
        };
        for (std::uint32_t i = 0; i < pass.operands.size(); ++i) {
            if (!is_needed(i)) continue;
            pass.operands[i] = whole.operands[i];
            pass.variant.bindings[i] = whole.variant.bindings[i];
        }
        std::ranges::copy_if(whole.ties, std::back_inserter(pass.ties), is_needed,
                             &Plan::Tie::operand);
        const Slots slots = add_states(whole);
        pass.sweep.results = totals_;
        describe_states(pass, totals_, slots, [&](DType type) { return by_stretch(whole, type); });
        add(std::move(pass));

        Pass next = upper_pass(by_row(whole, DType::uint8).shape);
        describe_states(next, terms_, slots, [&](DType type) { return by_row(whole, type); });
        if (totals != nullptr) *totals = slots;
        return next;
    }

    /// Returns the totals up to the end of each stretch, if it needed them.
    Slots scan(Pass pass) {
        if (can_post(pass)) return scan_by_posting(std::move(pass));
        if (can_look_back(pass)) return scan_looking_back(std::move(pass));
        const bool has_several = stretches_of(pass) > 1;
        Slots ends;
        if (has_several || pass.packs()) {
            Pass upper = fold(pass, &ends);
            if (has_several) {
                ends = add_states(pass);
                upper.sweep.phases[0].outputs = totals_;
                describe_states(upper, totals_, ends,
                                [&](DType type) { return by_row(pass, type); });
                tile(upper);
                scan(std::move(upper));
            }
            pass.sweep.has_carries = true;
            describe_carries(pass, ends);
        }
        if (!writer_.target.features.can_scatter) {
            if (pass.domain.size() == most_axes)
                fail(ErrorKind::device, "{} scans arrays of up to {} axes", writer_.target.name,
                     most_axes - 1);
            pass.sweep.is_by_place = true;
        }
        add(std::move(pass));
        return ends;
    }

    /// In a second pass, or for each element of a row.
    bool repeats_costly_mask(const Pass& pass) const {
        const graph::Ref mask = writer_.graph.mask_of(first_);
        const bool repeats =
            (!can_post(pass) && !can_look_back(pass)) ||
            count_elements(writer_.shapes[mask.node].all()) < count_elements(domain_.shape.all());
        return repeats && !writer_.strategy.storing.is_stored[mask.node] &&
               is_costly_mask(writer_.graph, mask);
    }

    bool can_post(const Pass& pass) const {
        return pass.tiling.shelf_slots > 0 && (!pass.packs() || stretches_of(pass) == 1 ||
                                               pass.tiling.stretch >= shortest_to_post);
    }

    Slots scan_by_posting(Pass pass) {
        pass.sweep.posts = stretches_of(pass) > 1;
        Slots ends;
        if (pass.sweep.posts || pass.packs()) ends = leave_ends(pass);
        if (pass.sweep.posts) {
            describe_carries(pass, ends);
            add_board(pass, 1);
        }
        add(std::move(pass));
        return ends;
    }

    /// Has the pass write the total up to the end of each stretch.
    Slots leave_ends(Pass& pass) {
        Slots ends = add_states(pass);
        pass.sweep.results = totals_;
        describe_states(pass, totals_, ends, [&](DType type) { return by_stretch(pass, type); });
        return ends;
    }

    /// A look-back has up to four levels, and counts its places in 32 bits.
    static std::int64_t parts_in_launch(const ReductionTiling& tiling) {
        const std::int64_t width = lower::look_back_width(tiling.lanes);
        return std::min({tiling.parts, width * width * width * width, (1 << 30) / tiling.stretch});
    }

    bool can_look_back(const Pass& pass) const {
        const ReductionTiling& tiling = pass.tiling;
        // The totals are its outputs, and so cannot be its carries too.
        if (pass.sweep.combines && parts_in_launch(tiling) < tiling.parts) return false;
        // A team that tires of waiting loops for long, over input that must still be there.
        return tiling.is_team && writer_.target.limits.sweeps.has_warps && tiling.parts > 1 &&
               stretches_of(pass) == tiling.parts && !writer_.in_place &&
               !writer_.target.traits.cuts_loops;
    }

    Slots scan_looking_back(Pass pass) {
        const ReductionTiling tiling = pass.tiling;
        const std::int64_t parts = parts_in_launch(tiling);
        int& levels = pass.sweep.look_back_levels;
        for (std::int64_t reach = 1; reach < parts; reach *= lower::look_back_width(tiling.lanes))
            ++levels;
        pass.sweep.has_independent_warps = writer_.target.limits.sweeps.has_independent_warps;
        clear(add_board(pass, levels));
        const std::uint32_t all = fusion_.order->stretches;
        describe_number(pass.parameters()[all], count_elements(stretch_counts(pass).all()),
                        pass.operands[all], pass.variant.bindings[all]);
        describe_places(pass);
        // A launch that streams is cut further.
        pass.sweep.has_carries =
            parts < tiling.parts || (!writer_.is_resident && !pass.sweep.combines);
        Slots ends;
        if (pass.sweep.has_carries || pass.packs()) ends = leave_ends(pass);
        if (pass.sweep.has_carries) describe_carries(pass, ends);
        for (std::int64_t first = 0; first < tiling.length; first += parts * tiling.stretch) {
            Pass part = pass;
            part.take_part(first, std::min(parts * tiling.stretch, tiling.length - first));
            add(std::move(part));
        }
        return ends;
    }

    /// It has room for that many states of each stretch. Returns its slot.
    std::uint32_t add_board(Pass& pass, int states) {
        const Axes shape(
            std::array{count_elements(stretch_counts(pass).all()) * states * words_in(totals_)});
        const std::uint32_t board = fusion_.order->board;
        const std::uint32_t slot = writer_.add_temporary(pass.parameters()[board], shape, true);
        writer_.describe_as(pass, board, slot);
        return slot;
    }

    void clear(std::uint32_t slot) {
        Pass clearing(clearing_stage(), writer_.layout_of(slot)->shape);
        clearing.sweep.results = {0};
        writer_.describe_as(clearing, 0, slot);
        writer_.add(std::move(clearing));
    }

    void describe_carries(Pass& pass, const Slots& ends) const {
        const std::vector carries = all_of(&graph::Fusion::Reduction::carries);
        for (std::size_t i = 0; i < ends.size(); ++i)
            writer_.describe_as(pass, carries[i], ends[i]);
        describe_places(pass);
    }

    void describe_places(Pass& pass) const {
        const Layout places = by_stretch(pass, DType::uint8);
        for (const std::uint32_t i : {fusion_.order->stretch, fusion_.order->stretch_in_row,
                                      fusion_.order->stretch_in_launch}) {
            pass.variant.bindings[i] = {places.count() > INT32_MAX ? DType::int64 : DType::int32,
                                        Access::strided};
            for (int axis = 0; axis < places.rank(); ++axis) {
                if (i == fusion_.order->stretch || domain_.axes[axis])
                    pass.operands[i].strides[axis] = places.strides[axis];
            }
        }
    }

    void finish(Pass pass) {
        pass.sweep.results = fusion_.results;
        for (const std::uint32_t i : fusion_.results)
            writer_.describe_result(pass, i, domain_.axes);
        add(std::move(pass));
    }

    /// Where neighbouring elements run in step, a last stretch that is short goes apart.
    void add(Pass pass) {
        const std::int64_t length = pass.tiling.length;
        const std::int64_t rest = length > 0 ? length % pass.tiling.stretch : 0;
        const bool is_in_step = pass.sweep.is_by_place ||
                                (writer_.target.limits.vector_bytes > 0 && !pass.tiling.is_team);
        if (rest == 0 || !is_in_step) return writer_.add(std::move(pass));
        Pass last = pass;
        last.take_part(length - rest, rest);
        pass.take_part(0, length - rest);
        writer_.add(std::move(pass));
        writer_.add(std::move(last));
    }

    PlanWriter& writer_;
    const graph::Id first_;
    graph::Shapes::Domain domain_;
    FusedStage& stage_;
    const graph::Fusion& fusion_ = stage_.fusion;
    const std::vector<std::uint32_t> terms_ = all_of(&graph::Fusion::Reduction::terms);
    const std::vector<std::uint32_t> totals_ = all_of(&graph::Fusion::Reduction::totals);
};

}  // namespace

void add_ordered(PlanWriter& writer, graph::Stage& stage) {
    const graph::Node& first = writer.graph[stage.phases[0].reductions[0]];
    OrderedPasses passes(writer, stage);
    if (first.as<graph::Scan>() != nullptr) return passes.add_scan();
    if (first.as<graph::Reduce>() != nullptr) return passes.add_reduction();
    for (const graph::Id selection : stage.phases[0].reductions) {
        if (const auto output = writer.write_to_output(selection)) stage.results.push_back(*output);
    }
    passes.add_selection();
}

}  // namespace fw::runtime
