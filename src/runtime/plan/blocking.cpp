#include "runtime/plan/blocking.h"

#include <cmath>

#include "runtime/plan/launch_axes.h"
#include "support/arithmetic.h"

namespace fw::runtime {
namespace {

/// Each choice but the plainest is more code to compile, so it must save at least this share.
constexpr double worthwhile = 0.85;
/// Among such choices, an earlier one is plainer too.
constexpr double worth_a_tie = 0.95;
/// Of all the copies of a body together, by ir::cost_of: in all, and for each term of the nest.
constexpr double most_code = 3000;
constexpr double most_code_per_term = 1.0 / 32;
constexpr int most_copies = 64;
/// The totals that a loop carries must stay in registers, or near enough.
constexpr int most_registers_of_totals = 12;
/// Enough to spare most of the loads of an operand that the copies share.
constexpr int places_for_reuse = 4;

/// The order of a sum must not depend on the true number.
constexpr double usual_cores = 4;

// In cycles.
constexpr double per_operation = 0.35;
constexpr double per_chunk = 3;
constexpr double per_row = 12;
constexpr double per_team = 25;
constexpr double per_partial = 0.6 / usual_cores;
constexpr double per_launch = 500;
/// Less is not worth handing to another core.
constexpr double per_task = 10'000;
/// Unrolling saves none of these, and so matters less where they are many.
constexpr double per_byte = 1.0 / 16;

/// The runs of memory that a core's prefetchers follow at once. Each further one slows them all.
constexpr double most_runs = 8;
/// Lanes that are further apart each start a run.
constexpr int longest_near_step = 256;
/// A walk down the rows asks early for each, which makes up for some of them.
constexpr double rows_per_run = 8;
/// A larger array is fetched again whenever it is read again.
constexpr double cached_bytes = 256 << 10;

int lanes_of_register(const LoopNest& nest, int vector_bytes) {
    return vector_bytes / (nest.stage->profile.has_doubles ? 8 : 4);
}

/// An array as the estimate sees it. Its strides count numbers, and are not negative.
struct Stream {
    PerAxis strides;
    std::int64_t walk_stride;
    int width;
    bool is_written;
    double bytes = 0;
};

class CycleModel {
public:
    CycleModel(const LoopNest& nest, int vector_bytes)
        : nest_(nest), lanes_(lanes_of_register(nest, vector_bytes)), domain_(nest.domain) {
        AxisSet kept = ~AxisSet();
        if (walks_) kept.reset(tiling_.axis);
        merge_axes(domain_, kept, nest.operands);
        const auto terms = static_cast<double>(count_elements(domain_.all()));
        most_code_ = profile_.is_straight ? std::min(most_code, terms * most_code_per_term) : 0;
        for (std::uint32_t i = 0; i < nest.operands.size(); ++i) add_stream(i);
    }

    Blocking best() const {
        Blocking plain{domain_, std::nullopt, domain_};
        for (int axis = 0; axis < domain_.size(); ++axis) plain.places[axis] = 1;
        plain.lane_axis = usual_lane_axis_;
        Blocking best = improved(plain);
        const double to_beat = worthwhile * best.cycles;
        for (int axis = 0; usual_lane_axis_ && axis < domain_.size(); ++axis) {
            if (axis == usual_lane_axis_ || length(axis) == 1) continue;
            plain.lane_axis = axis;
            const Blocking other = improved(plain);
            if (other.cycles < std::min(to_beat, best.cycles)) best = other;
        }
        return best;
    }

    bool has_room_for(int copies) const {
        if (copies == 1 && tiling_.copies() == 1) return true;
        const bool loops = walks_ && !tiling_.is_unrolled_whole;
        return copies <= (loops ? most_registers_of_totals / registers_for(copies) : most_copies) &&
               copies * steps_ * profile_.cost <= most_code_;
    }

    /// The shortest stride of an array that the lanes follow by default.
    void lead_with(const PerAxis& strides) {
        const auto rank = [&](int axis) {
            return std::abs(strides[axis]) * (is_parts(axis) ? tiling_.stretch : 1);
        };
        for (int axis = 0; tiling_.lanes == 1 && axis < domain_.size(); ++axis) {
            if (length(axis) > 1 && (!usual_lane_axis_ || rank(axis) <= rank(*usual_lane_axis_)))
                usual_lane_axis_ = axis;
        }
    }

private:
    struct Work {
        double cycles;
        /// That cores can share out.
        double chunks;
    };

    bool is_parts(int axis) const { return walks_ && axis == tiling_.axis; }
    std::int64_t length(int axis) const { return is_parts(axis) ? tiling_.parts : domain_[axis]; }

    void add_stream(std::uint32_t i) {
        const ir::Parameter& parameter = nest_.parameters()[i];
        const Binding& binding = nest_.variant.bindings[i];
        if (binding.access != Access::strided || parameter.is_counter()) return;
        Stream& stream = streams_.emplace_back(
            Stream{{}, 0, parameter.width, nest_.is_result(i) || nest_.is_written_in_walk(i)});
        for (int axis = 0; axis < domain_.size(); ++axis)
            stream.strides[axis] =
                std::abs(nest_.operands[i].strides[axis]) / size_of(binding.storage);
        if (walks_ && !nest_.is_result(i)) {
            stream.walk_stride = stream.strides[tiling_.axis];
            stream.strides[tiling_.axis] *= tiling_.stretch;
        }
        double numbers = parameter.width;
        for (int axis = 0; axis < domain_.size(); ++axis) {
            if (nest_.operands[i].strides[axis] != 0)
                numbers *= static_cast<double>(nest_.is_result(i) ? length(axis) : domain_[axis]);
        }
        stream.bytes = numbers * size_of(binding.storage);
        may_repeat_ = may_repeat_ && parameter.role != ir::Role::inout;
    }

    /// Unrolls the axis that gains most, for as long as one does.
    Blocking improved(Blocking blocking) const {
        blocking.cycles = cycles(blocking);
        Blocking best = blocking;
        for (int axis = 0; axis < domain_.size(); ++axis) {
            if (axis == blocking.lane_axis || is_parts(axis) || blocking.places[axis] > 1) continue;
            const std::int64_t whole = domain_[axis];
            for (const std::int64_t places : {whole, std::int64_t{lanes_}, lanes_ / std::int64_t{2},
                                              std::int64_t{places_for_reuse}, std::int64_t{2}}) {
                if (places < 2 || places > std::min<std::int64_t>(whole, longest_step) ||
                    (whole % places != 0 && (!may_repeat_ || whole > INT32_MAX)))
                    continue;
                Blocking other = blocking;
                other.places[axis] = places;
                if (!has_room_for(copies_of(other))) continue;
                other.cycles = cycles(other);
                if (other.cycles <
                    std::min(worthwhile * blocking.cycles, worth_a_tie * best.cycles))
                    best = other;
            }
        }
        return best.places == blocking.places ? best : improved(best);
    }

    int registers_for(int copies) const {
        return tiling_.lanes > 1 ? std::max(tiling_.lanes / lanes_, 1)
                                 : registers_together(copies * tiling_.copies());
    }

    static int copies_of(const Blocking& blocking) {
        return static_cast<int>(count_elements(blocking.places.all()));
    }

    /// Of moving all that a register of lanes needs of one array, for that many steps of the walk.
    double moving(const Stream& stream, const Blocking& blocking, int steps) const {
        std::int64_t step = stream.walk_stride;
        if (tiling_.lanes == 1) step = blocking.lane_axis ? stream.strides[*blocking.lane_axis] : 0;
        // As in codegen/llvm/interleaved: the numbers in one window move together.
        const bool is_short = step <= longest_step;
        const std::int64_t window = is_short ? step : lanes_;
        double vectors = 1;
        double together = 1;
        const auto add_axis = [&](std::int64_t places, std::int64_t stride) {
            if (stride == 0) return;
            vectors *= static_cast<double>(places);
            if (stride < window)
                together *= static_cast<double>(std::min(places, pieces(window, stride)));
        };
        add_axis(stream.width, 1);
        add_axis(steps, stream.walk_stride * tiling_.lanes);
        for (int axis = 0; axis < domain_.size(); ++axis)
            add_axis(blocking.places[axis], stream.strides[axis]);
        if (step <= 1) return vectors * (step == 0 ? 0.4 : 1);
        together = std::min(together, static_cast<double>(window));
        const bool is_by_lane =
            !is_short || (stream.is_written && together < static_cast<double>(step));
        const double accesses =
            static_cast<double>(is_by_lane ? lanes_ : step) * vectors / together;
        return accesses * ((is_by_lane ? 2 : 1) + 0.5 * std::log2(together));
    }

    /// Of the traffic beyond a core's own caches.
    double waiting(const Blocking& blocking) const {
        double bytes = 0;
        double runs = 0;
        for (const Stream& stream : streams_) {
            double rows = 1;
            double readings = 1;
            for (int axis = 0; axis < domain_.size(); ++axis) {
                const std::int64_t places = blocking.places[axis];
                if (stream.strides[axis] > longest_step) rows *= static_cast<double>(places);
                // Neighbours in memory share their lines.
                if (stream.strides[axis] < longest_step / 2 && axis != blocking.lane_axis &&
                    stream.bytes > cached_bytes)
                    readings *= static_cast<double>(pieces(
                        stream.strides[axis] == 0 ? length(axis)
                                                  : std::min<std::int64_t>(length(axis), lanes_),
                        places));
            }
            if (stream.walk_stride > longest_step)
                rows *= std::max(static_cast<double>(tiling_.stretch) / rows_per_run, 1.0);
            if (blocking.lane_axis && stream.strides[*blocking.lane_axis] > longest_near_step)
                rows *= lanes_;
            runs += rows;
            bytes += stream.bytes * (1 + readings) / 2;
        }
        return per_byte * bytes * std::sqrt(std::max(runs / most_runs, 1.0));
    }

    double cycles(const Blocking& blocking) const {
        const Work work = computing(blocking);
        const double all = work.cycles + waiting(blocking);
        const double cores = std::clamp(std::min(work.chunks, all / per_task), 1.0, usual_cores);
        return all / work.chunks * std::ceil(work.chunks / cores);
    }

    Work computing(const Blocking& blocking) const {
        const int copies = copies_of(blocking);
        const int registers = registers_for(copies);
        // Offsets are ramps only along the usual axis, and stretches' loops can end apart.
        const bool gathers = blocking.lane_axis != usual_lane_axis_;
        const double body =
            per_operation * profile_.cost + (gathers ? 2 * lanes_ : 0) * profile_.gathers;
        const bool diverges = blocking.lane_axis && is_parts(*blocking.lane_axis);
        const auto trip = [&](int steps) {
            double sum = per_chunk / registers + copies * steps * body;
            for (const Stream& stream : streams_) {
                if (!walks_ || stream.walk_stride != 0)
                    sum +=
                        diverges ? 3.0 * lanes_ * copies * steps : moving(stream, blocking, steps);
            }
            return sum;
        };
        double each = trip(1);
        if (walks_) {
            const std::int64_t whole = std::int64_t{steps_} * tiling_.lanes;
            const std::int64_t trips = tiling_.stretch / whole;
            const std::int64_t rest = pieces(tiling_.stretch % whole, tiling_.lanes);
            // A loop pays to keep its sums' errors.
            const double carrying = tiling_.is_unrolled_whole ? 0 : 2.0 * copies;
            each = static_cast<double>(trips) * (trip(steps_) + carrying) +
                   static_cast<double>(rest) * (each + carrying) + 2 * carrying;
            for (const Stream& stream : streams_) {
                if (stream.walk_stride == 0 && tiling_.lanes == 1)
                    each += moving(stream, blocking, 1);
            }
        }
        double rows = 1;
        for (int axis = 0; axis < domain_.size(); ++axis) {
            if (axis != blocking.lane_axis)
                rows *= static_cast<double>(pieces(length(axis), blocking.places[axis]));
        }
        if (!blocking.lane_axis) {
            const double merging = per_team + 4 * std::log2(tiling_.lanes) * (1 + body);
            return {rows * (per_row + each * registers + copies * merging), rows};
        }
        const int chunk = lanes_ * registers;
        const std::int64_t chunks = pieces(length(*blocking.lane_axis), chunk);
        // The end of a row moves by slower means.
        const int parts = length(*blocking.lane_axis) % chunk != 0 ? 1 : 0;
        return {rows * (per_row + static_cast<double>((chunks + parts) * registers) * each),
                rows * static_cast<double>(chunks)};
    }

    const LoopNest& nest_;
    const ReductionTiling& tiling_ = nest_.tiling;
    const TermProfile& profile_ = nest_.stage->profile;
    const bool walks_ = !nest_.sweep.phases.empty();
    const int steps_ = std::max(tiling_.unrolled, 1);
    const int lanes_;
    Axes domain_;
    std::vector<Stream> streams_;
    std::optional<int> usual_lane_axis_;
    double most_code_ = 0;
    /// Whether computing an element twice does no harm.
    bool may_repeat_ = !nest_.variant.in_place;
};

}  // namespace

Blocking choose_blocking(const LoopNest& nest, int vector_bytes) {
    CycleModel model(nest, vector_bytes);
    model.lead_with(nest.operands[nest.leader()].strides);
    Blocking blocking = model.best();
    if (!model.has_room_for(1)) blocking.cycles = INFINITY;
    return blocking;
}

void improve_tiling(LoopNest& nest, AxisSet reduced, const TermProfile& profile,
                    const Limits& limits) {
    const auto cycles = [&] {
        Axes partials = nest.domain;
        partials[nest.tiling.axis] = nest.tiling.results();
        const double own = choose_blocking(nest, limits.vector_bytes).cycles;
        if (count_along(partials, reduced) == 1) return own;
        // Later phases would have to read it all again.
        return (nest.sweep.phases.size() > 1 ? 1.5 : 1) *
               (own + per_launch +
                per_partial * static_cast<double>(count_elements(partials.all())));
    };
    ReductionTiling best = nest.tiling;
    double least = worthwhile * cycles();
    for (const ReductionTiling& rival :
         rival_tilings(nest.domain, reduced, profile, limits.sweeps,
                       lanes_of_register(nest, limits.vector_bytes))) {
        nest.tiling = rival;
        if (const double own = cycles(); own < least)
            std::tie(best, least) = std::pair(rival, own * worth_a_tie);
    }
    nest.tiling = best;
}

}  // namespace fw::runtime
