#include "lazy/masked.h"

#include <map>

#include "lazy/evaluate.h"
#include "lazy/record.h"
#include "lazy/trace.h"
#include "runtime/call/overlap.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/queue.h"

namespace fw::lazy {
namespace {

bool is_selection_by(const Value& value, const Value& mask) {
    return value.recipe.selects && value.recipe.operands[1].value.get() == &mask;
}

Recipe selection_of(const Handle& values, const Handle& mask) {
    return {.operands = {{values->shared_from_this(), values->dtype},
                         {mask->shared_from_this(), mask->dtype}},
            .reduces = true,
            .selects = true,
            .precision = recording().precision,
            .site = recording().site};
}

std::int64_t count_kept(const Handle& mask) {
    {
        // Any change to the mask would have run that selection.
        const BriefLock lock;
        for (const Value* value : pending_values()) {
            if (is_selection_by(*value, *mask)) return value->shape[0];
        }
    }
    const Handle total = reduce("count_nonzero", mask, {}, 0);
    evaluate({mask, total});
    std::int64_t count = 0;
    download(total->stored(), runtime::Array::borrow(&count, DType::int64, {}));
    return count;
}

bool is_private(const Value& value) {
    return !value.is_stored() || !is_exposed(value.stored());
}

/// The same value for every element, whether the mask keeps it or not. Null if there is none.
Handle unselected(const Handle& root, const Handle& mask) {
    std::vector<std::pair<Handle, Recipe>> steps;
    std::map<const Value*, Handle> whole;
    const auto follow = [&](const auto& self, const Handle& value) -> bool {
        const auto is_met = [&](const auto& step) { return step.first == value; };
        if (!value || value->shape.size() == 0 || std::ranges::any_of(steps, is_met)) return true;
        if (value->is_stored() || value->shape != root->shape) return false;
        const Recipe& recipe = value->recipe;
        const auto is_whole = [&](const Operand& operand) {
            return operand.shifts.empty() && self(self, operand.value);
        };
        if (!is_selection_by(*value, *mask) &&
            (recipe.reduces || !std::ranges::all_of(recipe.operands, is_whole)))
            return false;
        steps.emplace_back(value, recipe);
        return true;
    };
    if (const BriefLock lock; !follow(follow, root)) return nullptr;
    for (auto& [value, recipe] : steps) {
        for (Operand& operand : recipe.operands) {
            if (whole.contains(operand.value.get()) && !recipe.selects)
                operand.value = whole[operand.value.get()];
        }
        whole[value.get()] = recipe.selects ? recipe.operands[0].value
                                            : Value::pending(value->dtype, mask->shape, value->home,
                                                             std::move(recipe))
                                                  ->shared_from_this();
    }
    return whole[root.get()];
}

}  // namespace

Handle select_later(const Handle& values, const Handle& mask) {
    // A mask that is dropped cannot be assigned through, and is better fused with the selection.
    if (mask->is_temporary || is_traced(*values) || mask->dtype != DType::boolean ||
        mask->shape != values->shape || mask->shape.size() == 0 ||
        count_elements(mask->shape.all()) == 0 || &mask->home != &values->home ||
        values->dtype == DType::structure || size_of(values->dtype) < 4 ||
        !mask->home.device.features.can_scatter || !mask->home.device.features.has_int64 ||
        !is_private(*mask) || !is_private(*values))
        return nullptr;
    if (const BriefLock lock;
        !values->is_stored() && values->recipe.precision != recording().precision)
        return nullptr;
    const std::int64_t count = count_kept(mask);
    return Value::pending(values->dtype, Axes(std::array{count}), values->home,
                          selection_of(values, mask));
}

bool assign_selected(const Handle& target, const Handle& mask, const Handle& value) {
    const runtime::Array& place = elements_of(target);
    if (!mask->is_stored() || is_traced(*target) || is_traced(*value) || value->shape.size() != 1 ||
        value->dtype != target->dtype || mask->shape != target->shape ||
        &value->home != &target->home || !place.is_writable || overlaps_itself(place) ||
        is_exposed(place) || may_overlap(mask->stored(), place))
        return false;
    const Handle whole = unselected(value, mask);
    if (!whole) return false;
    overwrite(place, map("where", std::array{Given{mask}, Given{whole}, Given{target}}),
              value.get());
    // What it was made from has changed, but the target now has its elements.
    Recipe again = selection_of(target, mask);
    const BriefLock lock;
    if (!value->is_stored()) std::swap(value->recipe, again);
    return true;
}

}  // namespace fw::lazy
