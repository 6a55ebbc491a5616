#include "runtime/prelude.h"

#include <utility>

#include "lower/lower.h"
#include "runtime/map.h"
#include "runtime/operands.h"
#include "runtime/registry.h"
#include "support/fp_mode.h"

namespace fw::runtime {
namespace {

ir::Hoisted for_interpreter(ir::Hoisted hoisted, bool is_reproducible) {
    std::vector<Binding> bindings;
    for (const ir::Parameter& parameter : hoisted.function.parameters)
        bindings.push_back({parameter.type, Access::scalar});
    hoisted.function = lower::bind_storage(hoisted.function, bindings);
    if (is_reproducible)
        hoisted.function = lower::make_reproducible(hoisted.function, {.has_fma = true});
    return hoisted;
}

}  // namespace

Prelude::Memo::Memo(const ir::Function& function)
    : interpreter(function), values(function.parameters.size()) {}

Prelude::Prelude(ir::Hoisted numbers, ir::Hoisted arrays, Precision precision)
    : is_reproducible_(precision == Precision::reproducible),
      numbers_(for_interpreter(std::move(numbers), is_reproducible_)),
      arrays_(std::move(arrays)),
      array_routine_(arrays_.function),
      memo_(numbers_.function) {}

void Prelude::fill(const Slots& slots, const Axes& shape) {
    compute_numbers(
        shape, [&](std::uint32_t slot) { return slots[slot]->number->as_signed(); },
        [&](std::uint32_t slot, Scalar value) { slots[slot]->number = value; });
    if (!arrays_.targets.empty()) compute_arrays(slots, shape);
}

void Prelude::fill(std::span<std::int64_t> bits, const Axes& shape) {
    compute_numbers(
        shape, [&](std::uint32_t slot) { return bits[slot]; },
        [&](std::uint32_t slot, Scalar value) { bits[slot] = value.as_signed(); });
}

void Prelude::compute_numbers(const Axes& shape, Reader read, Writer write) {
    if (is_memo_taken_.test_and_set(std::memory_order_acquire)) {
        Memo own(numbers_.function);
        return compute_in(own, shape, read, write);
    }
    const auto give_back = [](std::atomic_flag* flag) { flag->clear(std::memory_order_release); };
    const std::unique_ptr<std::atomic_flag, decltype(give_back)> taken(&is_memo_taken_);
    compute_in(memo_, shape, read, write);
}

void Prelude::compute_in(Memo& memo, const Axes& shape, Reader read, Writer write) const {
    const Parameters parameters = numbers_.function.parameters;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        if (parameters[i].is_output()) continue;
        const std::int64_t value = parameters[i].is_input() ? read(numbers_.sources[i])
                                                            : size_asked_by(parameters[i], shape);
        if (std::exchange(memo.values[i], value) != value) memo.is_valid = false;
    }
    if (!memo.is_valid) {
        const IeeeMode mode;
        const std::uint32_t status = memo.interpreter.run(
            [&](const ir::Inst& inst, int, std::span<const std::uint64_t> args) {
                std::int64_t& value = memo.values[inst.ref];
                if (inst.op == ir::Op::output) value = static_cast<std::int64_t>(args[0]);
                return Scalar::load(parameters[inst.ref].type, &value).bits;
            });
        if (status != 0) numbers_.function.faults[status - 1].raise();
        memo.is_valid = true;
    }
    for (std::size_t i = 0; i < numbers_.targets.size(); ++i) {
        const std::size_t output = numbers_.sources.size() + i;
        write(numbers_.targets[i], Scalar::load(parameters[output].type, &memo.values[output]));
    }
}

void Prelude::compute_arrays(const Slots& slots, const Axes& shape) {
    Slots own;
    for (const std::uint32_t source : arrays_.sources) own.push_back(slots[source]);
    for (const std::uint32_t target : arrays_.targets) {
        const DType type = arrays_.function.parameters[own.size()].type;
        *slots[target] = {.array = Array::allocate(cpu_queue(), type, shape)};
        own.push_back(slots[target]);
    }
    if (count_elements(shape.all()) == 0) return;
    wait(run_map({cpu_queue(), "auto", nullptr, is_reproducible_}, array_routine_, own, shape));
}

}  // namespace fw::runtime
