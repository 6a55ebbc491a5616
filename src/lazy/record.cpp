#include "lazy/record.h"

#include "lang/syntax/tree.h"
#include "lang/types/promotion.h"
#include "lazy/evaluate.h"
#include "lazy/kernels.h"
#include "lazy/trace.h"
#include "runtime/call/overlap.h"
#include "runtime/memory/structs.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::lazy {
namespace {

/// In operations. A formula that has this many is cut where it starts to repeat itself, so that a
/// loop meets the same kernels on every trip.
constexpr int least_to_cut = 12;
constexpr int heaviest = 88;
/// So few on one number cost less for each element than a launch of their own.
constexpr int heaviest_repeated_number = 3;
constexpr std::size_t most_pending = 256;
/// Up to this, a copy of memory that others can reach is cheaper than a launch.
constexpr std::size_t most_copied_bytes = 1 << 14;

bool is_number(const Given& given) {
    return !given.value && given.other->number;
}

DType real_part_of(DType type) {
    return is_complex(type) ? runtime::struct_for(type)->fields[0].dtype : type;
}

DType complex_for(DType part) {
    return part == DType::float64 ? DType::complex128 : DType::complex64;
}

/// A weak number takes the type of what it meets, if that is of its own kind or a higher one.
Operand number_beside(const runtime::Argument& given, std::optional<DType> other) {
    DType type = given.number->type;
    if (given.is_weak) {
        const std::array<lang::NumberType, 2> both{
            {{type, true}, {real_part_of(other.value_or(type)), !other}}};
        type =
            lang::promotion_of(ast::Rules::numpy).result_type(lang::Operation::closed, both).dtype;
    }
    if (given.imag) type = std::max(type, DType::float32);
    const std::optional<Scalar> number = given.number->to(type);
    if (!number)
        fail(ErrorKind::argument, "{} cannot hold {}", name_of(type), given.number->text());
    return {nullptr, given.imag ? complex_for(type) : type, *number,
            given.imag ? given.imag->to(type) : std::nullopt};
}

/// NumPy has short ways to these powers, and gives them the base's type.
void settle_exponent(Operand& exponent, const Given& given, DType base) {
    const double value = exponent.number.as_double();
    const bool is_weak = is_number(given) && given.other->is_weak && !exponent.imag;
    if (base == DType::boolean)
        fail(ErrorKind::argument, "a bool has no powers; convert it to a number");
    exponent.is_literal = is_weak && real_part_of(base) == exponent.dtype &&
                          (value == 2 || value == 3 || value == 4 ||
                           (is_float(base) && (value == 0.5 || value == -1)));
    if (!is_float(base) && is_signed_integer(exponent.dtype) && (exponent.value || value < 0))
        fail(ErrorKind::argument, "an integer's power needs an exponent that cannot be negative");
}

/// The first GPU among them, or else any other device that is not the CPU.
runtime::Queue& home_of(std::span<const Given> all, runtime::Queue* home) {
    for (const Given& given : all) {
        if (given.value && (home == nullptr || home->is_host) &&
            &given.value->home != &runtime::cpu_queue())
            home = &given.value->home;
    }
    return home != nullptr ? *home : runtime::cpu_queue();
}

/// Stores those that would be computed again for each place that they broadcast to, or that
/// have grown enough.
void cut_operands(Recipe& recipe) {
    Axes shape;
    for (const Operand& operand : recipe.operands) {
        if (operand.value) broadcast_into(shape, operand.value->shape.all());
    }
    const std::int64_t count = count_elements(shape.all());
    std::vector<Handle> repeated;
    std::vector<Handle> fused;
    {
        const BriefLock lock;
        for (const Operand& operand : recipe.operands) {
            if (!operand.value || operand.value->is_stored()) continue;
            const Recipe& own = operand.value->recipe;
            const std::int64_t own_count = count_elements(operand.value->shape.all());
            const bool is_repeated = !own.follows_reduction && own_count < count &&
                                     (own_count > 1 || own.weight > heaviest_repeated_number);
            (is_repeated || own.precision != recipe.precision ? repeated : fused)
                .push_back(operand.value);
            recipe.weight += own.weight;
            recipe.follows_reduction = recipe.follows_reduction || own.follows_reduction;
        }
        if (recipe.weight > least_to_cut) {
            const std::vector<Value*> ancestry = ancestry_of(fused);
            const auto has_the_site = [&](const Value* value) {
                return value->recipe.site == recipe.site && recipe.site != 0;
            };
            recipe.weight = static_cast<int>(ancestry.size()) + 1;
            if (recipe.weight > heaviest ||
                (recipe.weight > least_to_cut && std::ranges::any_of(ancestry, has_the_site))) {
                repeated.insert(repeated.end(), fused.begin(), fused.end());
                recipe.weight = 1;
                recipe.follows_reduction = recipe.reduces;
            }
        }
    }
    if (!repeated.empty()) evaluate(std::move(repeated));
}

/// Gathers one operation's operands.
class Recorder {
public:
    Recorder(std::string_view function, std::span<const Given> all, runtime::Queue* home = nullptr)
        : recipe{std::string(function), std::vector<Operand>(all.size())},
          home_(&home_of(all, home)) {
        // A condition has no say in the type.
        const std::size_t first = function == "where" ? 1 : 0;
        std::optional<DType> strong;
        for (std::size_t i = 0; i < all.size(); ++i) {
            if (is_number(all[i]) && all[i].other->is_weak) continue;
            recipe.operands[i] =
                is_number(all[i]) ? number_beside(*all[i].other, {}) : array_operand(all[i]);
            if (i >= first) strong = recipe.operands[i].dtype;
        }
        for (std::size_t i = 0; i < all.size(); ++i) {
            if (is_number(all[i]) && all[i].other->is_weak)
                recipe.operands[i] =
                    number_beside(*all[i].other, i >= first ? strong : std::nullopt);
        }
        const auto is_bool = [](const Operand& operand) { return operand.dtype == DType::boolean; };
        if (std::ranges::all_of(recipe.operands, is_bool) &&
            lang::is_one_of(function, "subtract negative positive sign conjugate"))
            fail(ErrorKind::argument, "'{}' takes no bools; convert them to numbers", function);
        if (function == "power" && all.size() == 2)
            settle_exponent(recipe.operands[1], all[1], recipe.operands[0].dtype);
    }

    Handle finish(const Axes& result) && {
        const DType type = type_of(recipe);
        const Recording& now = recording();
        recipe.precision = now.precision;
        recipe.site = now.site;
        Handle value = record(std::move(recipe), type, result, *home_);
        if (reads_exposed_ && !is_assigned) evaluate({value});
        return value;
    }

    Recipe recipe;
    Axes shape;
    /// It will run before anything else can.
    bool is_assigned = false;

private:
    Operand array_operand(const Given& given) {
        Handle value = given.value ? given.value->shared_from_this()
                                   : std::make_shared<Value>(given.other->array);
        if (value->dtype == DType::structure || value->dtype == DType::bfloat16)
            fail(ErrorKind::argument, "arrays of {} have no arithmetic; use a kernel",
                 name_of(value->dtype));
        if (!broadcast_into(shape, value->shape.all()))
            fail(ErrorKind::argument, "the shapes {} and {} do not broadcast together",
                 shape_text(shape.all()), shape_text(value->shape.all()));
        const bool is_shared = value->is_stored() && is_exposed(value->stored());
        if (&value->home != home_ || (is_shared && value->stored().bytes() <= most_copied_bytes)) {
            require_untraced(elements_of(value), "a move to another device");
            value = std::make_shared<Value>(upload(*home_, elements_of(value)));
        } else if (is_shared) {
            reads_exposed_ = true;
        }
        return {value, value->dtype};
    }

    runtime::Queue* home_;
    bool reads_exposed_ = false;
};

/// From now on it is a copy of the array that it was assigned to.
void redirect(Value& value, const Handle& target) {
    Recipe copy{std::string(name_of(target->dtype)), {{target->shared_from_this(), target->dtype}}};
    const BriefLock lock;
    copy.precision = value.recipe.precision;
    copy.site = value.recipe.site;
    if (!value.is_stored()) std::swap(value.recipe, copy);
}

void require_fit(const Axes& source, const Axes& target) {
    if (Axes both = target; !broadcast_into(both, source.all()) || both != target)
        fail(ErrorKind::argument, "the shape {} cannot be assigned to {}", shape_text(source.all()),
             shape_text(target.all()));
}

void write(const Handle& target, const Given& source) {
    const runtime::Array& place = target->stored();
    const Handle& value = source.value;
    if (value && !value->is_stored() && value->dtype == target->dtype &&
        value->shape == target->shape && &value->home == &target->home && !is_exposed(place)) {
        evaluate_readers(place, {value.get()});
        if (evaluate_into(value, place, [&] { redirect(*value, target); })) return;
    }
    if (value && value->shape != target->shape) elements_of(value);
    Recorder recorder(name_of(target->dtype), {&source, 1}, &target->home);
    recorder.is_assigned = true;
    require_fit(recorder.shape, target->shape);
    overwrite(place, std::move(recorder).finish(target->shape));
}

}  // namespace

Handle record(Recipe recipe, DType type, const Axes& shape, runtime::Queue& home) {
    evaluate_own(most_pending);
    recipe.weight = 1;
    recipe.follows_reduction = recipe.reduces;
    cut_operands(recipe);
    if (!is_any_traced(recipe.operands))
        return Value::pending(type, shape, home, std::move(recipe));
    Handle value = Value::pending(type, shape, home, recipe);
    trace_recipe(value, std::move(recipe));
    return value;
}

Handle map(std::string_view function, std::span<const Given> operands) {
    Recorder recorder(function, operands);
    const Axes shape = recorder.shape;
    return std::move(recorder).finish(shape);
}

Handle roll(const Handle& value, std::int64_t shift, int axis) {
    const int rank = value->shape.size();
    if (axis < -rank || axis >= rank)
        fail(ErrorKind::argument, "'roll' cannot take the axis {} of an array of {}", axis,
             count_of(rank, "dimension"));
    Operand source{.value = value, .shifts = Shifts(rank)};
    if (const BriefLock lock;
        !value->is_stored() && !value->recipe.operands[0].shifts.empty() && !is_any_trace()) {
        source.shifts = value->recipe.operands[0].shifts;
        // The caller's handle keeps the one that this drops.
        source.value = value->recipe.operands[0].value;
    }
    elements_of(source.value);
    const int own = (axis + rank) % rank;
    const std::int64_t length = std::max<std::int64_t>(value->shape[own], 1);
    source.shifts[own] = (source.shifts[own] + shift % length + length) % length;
    Recorder recorder(name_of(value->dtype), std::array{Given{source.value}});
    recorder.recipe.operands[0].shifts = source.shifts;
    return std::move(recorder).finish(value->shape);
}

Handle reduce(std::string_view function, const Handle& terms, const Along& along, int ddof) {
    const int rank = terms->shape.size();
    AxisSet axes;
    for (const int axis : along.axes) {
        if (axis < -rank || axis >= rank || axes.test((axis + rank) % rank))
            fail(ErrorKind::argument, "'{}' cannot take the axis {} of an array of {}", function,
                 axis, count_of(rank, "dimension"));
        axes.set((axis + rank) % rank);
    }
    for (int axis = 0; along.axes.empty() && axis < rank; ++axis) axes.set(axis);
    if (count_along(terms->shape, axes) == 0 &&
        !lang::is_one_of(function, "sum prod nansum any all count_nonzero"))
        fail(ErrorKind::argument, "'{}' needs at least one element", function);

    Recorder recorder(function, std::array{Given{terms}});
    std::string& keywords = recorder.recipe.keywords;
    for (const int axis : along.axes)
        keywords += fmt::format("{}{},", keywords.empty() ? ", axis=(" : " ", axis);
    if (!along.axes.empty()) keywords += ')';
    if (along.keeps_axes) keywords += ", keepdims=True";
    if (ddof != 0) keywords += fmt::format(", ddof={}", ddof);
    recorder.recipe.reduces = true;
    recorder.recipe.axes = axes;
    return std::move(recorder).finish(reduced_shape(terms->shape, axes, along.keeps_axes));
}

Handle along(std::string_view function, const Handle& value, std::optional<int> axis) {
    const int rank = value->shape.size();
    if (axis && (*axis < -rank || *axis >= rank))
        fail(ErrorKind::argument, "'{}' cannot take the axis {} of an array of {}", function, *axis,
             count_of(rank, "dimension"));
    Recorder recorder(function, std::array{Given{value}});
    recorder.recipe.keywords = axis ? fmt::format(", axis={}", *axis) : ", axis=None";
    recorder.recipe.reduces = true;
    recorder.recipe.axes = axis ? 1U << (*axis + rank) % rank : 0;
    return std::move(recorder).finish(axis ? value->shape
                                           : Axes(std::array{count_elements(value->shape.all())}));
}

Finale finale_for(std::span<const std::string> expressions, std::span<const Given> operands) {
    Finale finale{expressions, {}, home_of(operands, nullptr)};
    for (const Given& given : operands) {
        if (is_number(given)) {
            finale.operands.push_back(number_beside(*given.other, {}));
            finale.operands.back().is_weak = given.other->is_weak;
            continue;
        }
        Handle value = given.value ? given.value->shared_from_this()
                                   : std::make_shared<Value>(given.other->array);
        if (&value->home != &finale.home) {
            require_untraced(elements_of(value), "a move to another device");
            value = std::make_shared<Value>(upload(finale.home, elements_of(value)));
        }
        finale.operands.push_back({value, value->dtype});
    }
    return finale;
}

void assign(const Handle& target, const Given& source) {
    const runtime::Array& place = elements_of(target);
    if (!place.is_writable || overlaps_itself(place))
        fail(ErrorKind::argument, "the array is read-only, or its elements share memory");
    const Handle& value = source.value;
    // As `a[1:] += b` ends.
    if (value && value->is_stored() && value->stored().storage == place.storage &&
        value->dtype == target->dtype && static_cast<const Layout&>(value->stored()) == place)
        return;
    if (!is_traced(place) && !(value && is_traced(*value))) return write(target, source);
    const Operand operand =
        Recorder(name_of(target->dtype), {&source, 1}, &target->home).recipe.operands[0];
    require_fit(operand.value ? operand.value->shape : Axes(), target->shape);
    trace_write(place, operand, [&] { write(target, source); });
}

void overwrite(const runtime::Array& place, const Handle& value, const Value* spared) {
    evaluate_readers(place, {value.get(), spared});
    if (evaluate_into(value, place)) return;
    const Handle copy =
        map(name_of(value->dtype), std::array{Given{std::make_shared<Value>(elements_of(value))}});
    if (!evaluate_into(copy, place)) internal_error("a new array overlaps an old one");
}

}  // namespace fw::lazy
