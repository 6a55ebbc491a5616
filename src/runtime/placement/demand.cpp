#include "runtime/placement/demand.h"

#include <fmt/format.h>

#include "ir/analysis.h"
#include "ir/loops.h"

namespace fw::runtime {
namespace {

constexpr double compile_guess = 0.15;

/// The value of a parameter that is one whole number for the whole call.
std::optional<double> whole_number(Parameters parameters, std::uint32_t i, const Slots& slots) {
    const ir::Parameter& parameter = parameters[i];
    if (i < slots.size()) {
        const std::optional<Scalar>& number = slots[i]->number;
        return number && is_integer(number->type) ? std::optional(number->as_double())
                                                  : std::nullopt;
    }
    if (parameter.role != ir::Role::size || !parameter.of || !parameter.axis ||
        *parameter.of >= slots.size())
        return std::nullopt;
    const Array& whole = slots[*parameter.of]->array;
    return static_cast<double>(whole.shape[std::min(*parameter.axis, whole.rank() - 1)]);
}

}  // namespace

Appetite::Appetite(const ir::Function& function, Precision precision)
    : function_(function),
      precision_(precision),
      cost_(cost_of(function, function.body)),
      loop_bounds_(loop_bounds(function)) {}

Demand Appetite::demand_of(const Slots& slots, const LaunchShape& shape) const {
    std::int64_t elements = count_elements(shape.axes.all());
    for (const Axes& own : shape.own) elements = std::max(elements, count_elements(own.all()));
    // The cost takes each loop to make the usual number of trips. Loops may or may not be nested,
    // so only the longest corrects it.
    std::optional<double> trips;
    for (const std::uint32_t bound : loop_bounds_)
        trips = std::max(trips, whole_number(function_.parameters, bound, slots));
    Demand demand{static_cast<double>(elements) * cost_};
    if (trips && cost_ > ir::assumed_trips)
        demand.work *= std::max(*trips, 1.0) / ir::assumed_trips;
    for (std::size_t i = 0; i < slots.size(); ++i) {
        if (slots[i]->number) continue;
        const Array& array = slots[i]->array;
        const int crossings = function_.parameters[i].role == ir::Role::inout ? 2 : 1;
        demand.bytes +=
            crossings * static_cast<double>(std::min(array.bytes(), array.extent().bytes()));
    }
    return demand;
}

History& Appetite::history() {
    return *history_.find_or_add(
        [](const auto&) { return true; },
        [&] {
            std::string key(name_of(precision_));
            for (const ir::Parameter& parameter : function_.parameters)
                key += fmt::format(" {}x{}", name_of(parameter.type), parameter.width);
            return History::of(key + "\n" + to_text(function_), compile_guess);
        });
}

}  // namespace fw::runtime
