#include "runtime/shortcut.h"

#include <utility>

#include "runtime/operands.h"
#include "runtime/registry.h"
#include "support/fp_mode.h"

namespace fw::runtime {
namespace {

constexpr std::size_t most_held_bytes = 32 << 10;
/// The pairs among more would cost more to check than they save.
constexpr std::size_t most_slots = 32;

const Queue* home_of(const Array& array) {
    return array.storage ? &array.storage->queue : nullptr;
}

}  // namespace

void Shortcut::begin(const Call& call, const Slots& slots) {
    owner_.reset();
    argument_count_ = call.arguments.size();
    shape_ = call.shape;
    prelude_ = nullptr;
    steps_.clear();
    operands_.clear();
    ties_.clear();
    held_.clear();
    held_bytes_ = 0;
    slots_.resize(slots.size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
        Slot& slot = slots_[i];
        const Argument* given = slots[i];
        slot.argument.reset();
        slot.is_pinned = false;
        slot.is_number = given != nullptr && given->number;
        if (given == nullptr) continue;
        const Array& array = given->array;
        slot.argument = given - call.arguments.data();
        slot.name = given->name;
        if (given->number) slot.given = lang::Given::number(*given->number, given->is_weak);
        slot.is_writable = array.is_writable;
        slot.home = home_of(array);
        slot.layout = {array.type, array.shape, array.strides};
        slot.origin = array.origin;
    }
}

void Shortcut::follow(Prelude& prelude, const Axes& launch) {
    prelude_ = &prelude;
    launch_ = launch;
    Slot number{};
    number.is_number = true;
    slots_.insert(slots_.end(), prelude.size(), number);
}

void Shortcut::pin(std::span<const std::uint32_t> parameters) {
    for (const std::uint32_t i : parameters) {
        if (i < slots_.size()) slots_[i].is_pinned = true;
    }
}

void Shortcut::hold(const Array& array) {
    held_bytes_ += array.bytes();
    if (held_bytes_ <= most_held_bytes) held_.push_back(array.storage);
}

void Shortcut::add(const Executable& executable, const Launch& launch, const Variant& variant) {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
        const Access access = variant.bindings[i].access;
        if (slots_[i].is_number || access != Access::scalar)
            ties_.push_back({operands_.size() + i, i, access});
    }
    steps_.push_back({&executable, launch, operands_.size(), launch.operands.size()});
    operands_.insert(operands_.end(), launch.operands.begin(), launch.operands.end());
}

void Shortcut::finish(Owner owner, Parameters parameters, const Call& call, const Slots& slots) {
    if (held_bytes_ > most_held_bytes || slots.size() > most_slots) return;
    origins_.resize(slots.size());
    pairs_.clear();
    for (std::size_t i = 0; i < slots.size(); ++i) {
        Slot& slot = slots_[i];
        if (slot.is_number) {
            slot.number_type = slots[i]->number->type;
            slot.origin = slots[i]->number->as_signed();
            continue;
        }
        const Array& array = slots[i]->array;
        // An input that had to be copied.
        if (slot.argument && array.origin != slot.origin) return;
        if (!slot.argument) slot.layout = {array.type, array.shape, array.strides};
        slot.reads = parameters[i].is_input();
        slot.writes = parameters[i].is_output();
        slot.origin = origins_[i] = array.origin;
        const auto [begin, end] = array.extent();
        slot.extent = {begin - array.origin, end - array.origin};
        for (std::size_t j = 0; j < i && slot.argument; ++j) {
            if (!slots_[j].is_number && (slot.writes || slots_[j].writes))
                pairs_.push_back({j, i, distance(j, i)});
        }
    }
    results_.clear();
    for (std::size_t i = 0; call.results != nullptr && i < call.results->size(); ++i) {
        const Array& result = (*call.results)[i];
        const auto is_its_slot = [&](const Slot& slot) {
            return !slot.is_number && slot.writes && slot.origin == result.origin;
        };
        // Empty ones may not be told apart.
        if (std::ranges::count_if(slots_, is_its_slot) != 1) return;
        const std::size_t slot = std::ranges::find_if(slots_, is_its_slot) - slots_.begin();
        results_.push_back({slot, {result.type, result.shape, result.strides}});
    }
    owner_ = owner;
}

bool Shortcut::suits(Owner owner, const Call& call) const {
    const auto is_alike = [&](const Slot& slot) {
        if (!slot.argument) return true;
        const auto& [name, number, array, is_weak] = call.arguments[*slot.argument];
        if (name != slot.name || number.has_value() != slot.is_number) return false;
        if (number) return lang::Given::number(*number, is_weak) == slot.given;
        return array.type == slot.layout.type && array.is_writable == slot.is_writable &&
               home_of(array) == slot.home && array.shape == slot.layout.shape &&
               array.strides == slot.layout.strides &&
               (array.origin - slot.origin) % vector_alignment == 0;
    };
    return owner == owner_ && call.arguments.size() == argument_count_ && call.shape == shape_ &&
           (call.results == nullptr) == results_.empty() && std::ranges::all_of(slots_, is_alike);
}

std::optional<std::int64_t> Shortcut::distance(std::size_t first, std::size_t second) const {
    const std::int64_t apart = origins_[second] - origins_[first];
    const Extent& a = slots_[first].extent;
    const Extent& b = slots_[second].extent;
    const bool meet = std::max(a.begin, b.begin + apart) < std::min(a.end, b.end + apart);
    return meet ? std::optional(apart) : std::nullopt;
}

bool Shortcut::find_origins(const Call& call) {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
        const Slot& slot = slots_[i];
        if (!slot.argument) continue;
        const Argument& argument = call.arguments[*slot.argument];
        origins_[i] = argument.array.origin;
        if (!slot.is_number) continue;
        const IeeeMode mode;
        const std::optional<Scalar> number = argument.number->to(slot.number_type);
        if (!number || (slot.is_pinned && number->as_signed() != slot.origin)) return false;
        origins_[i] = number->as_signed();
    }
    if (prelude_ != nullptr) prelude_->fill(origins_, launch_);
    return std::ranges::all_of(pairs_, [&](const Pair& pair) {
        return distance(pair.first, pair.second) == pair.distance;
    });
}

void Shortcut::make_results(const Call& call) {
    call.results->clear();
    call.results->reserve(results_.size());
    for (const auto& [i, layout] : results_) {
        const Slot& slot = slots_[i];
        Array& result = call.results->emplace_back(
            slot.argument ? call.arguments[*slot.argument].array
                          : Array::allocate(cpu_queue(), slot.layout.type, slot.layout.shape));
        result.shape = layout.shape;
        result.strides = layout.strides;
        origins_[i] = result.origin;
    }
}

const Array& Shortcut::array_of(std::size_t slot, const Call& call) const {
    if (const auto argument = slots_[slot].argument) return call.arguments[*argument].array;
    return (*call.results)[std::ranges::find(results_, slot, &Result::slot) - results_.begin()];
}

std::optional<Event> Shortcut::take(Owner owner, const Call& call) {
    if (!suits(owner, call) || !find_origins(call)) return std::nullopt;
    if (call.results != nullptr) make_results(call);
    for (const auto [operand, slot, access] : ties_) {
        if (access == Access::scalar) {
            operands_[operand].origin = origins_[slot];
        } else {
            relocate(operands_[operand], slots_[slot].origin, array_of(slot, call));
        }
    }
    uses_.clear();
    bool borrows = false;
    for (std::size_t i = 0; i < slots_.size(); ++i) {
        Slot& slot = slots_[i];
        slot.origin = origins_[i];
        if (slot.is_number) continue;
        const Array& array = array_of(i, call);
        note_use(uses_, array, slot.reads, slot.writes);
        borrows = borrows || !array.storage;
    }

    // A progress callback that throws leaves the operands part way through.
    owner_.reset();
    Event failure;
    for (auto step = steps_.begin(); step != steps_.end() && !failure; ++step) {
        step->launch.operands =
            std::span(operands_).subspan(step->first_operand, step->operand_count);
        failure = cpu_queue().submit(*step->executable, step->launch, uses_, call.progress);
    }
    owner_ = owner;
    // Borrowed memory cannot remember a failure until it is read.
    if (borrows) wait(failure);
    return failure;
}

Shortcut* Shortcuts::place_for(Shortcut::Owner owner, const Call& call) {
    std::uint64_t hash = owner;
    for (const Argument& argument : call.arguments)
        hash = 3 * hash + argument.array.shape[0] + argument.array.origin % vector_alignment;
    Place& place = places_[hash % places_.size()];
    return std::exchange(place.last_hash, hash) == hash ? &place.shortcut : nullptr;
}

}  // namespace fw::runtime
