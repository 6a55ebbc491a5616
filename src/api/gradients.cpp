#include <flopwise/gradients.h>

#include "api/internals.h"
#include "gradients/tape.h"

namespace fw {
namespace {

Kernel derived(const Kernel& kernel, std::vector<std::string> inputs, bool keeps_value) {
    if (inputs.empty() && !kernel.inputs().empty()) inputs = {kernel.inputs()[0]};
    return Internals::wrap(std::make_shared<runtime::Kernel>(
        Internals::unwrap(kernel), lang::Gradient{std::move(inputs), keeps_value}));
}

std::vector<lazy::Handle> values_of(std::span<const Array> arrays) {
    std::vector<lazy::Handle> values;
    for (const Array& array : arrays) values.push_back(Internals::value_of(array));
    return values;
}

}  // namespace

Kernel grad(const Kernel& kernel, std::vector<std::string> inputs) {
    return derived(kernel, std::move(inputs), false);
}

Kernel value_and_grad(const Kernel& kernel, std::vector<std::string> inputs) {
    return derived(kernel, std::move(inputs), true);
}

Tape::Tape() : tape_(std::make_shared<gradients::Tape>()) {}

Array Tape::watch(const Array& primal) {
    return Internals::wrap(tape_->watch(Internals::value_of(primal)));
}

void Tape::stop(std::span<const Array> outputs) {
    tape_->stop(values_of(outputs));
}

std::vector<Array> Tape::pull_back(std::span<const Array> cotangents) const {
    std::vector<Array> arrays;
    for (lazy::Handle& value : tape_->pull_back(values_of(cotangents)))
        arrays.push_back(Internals::wrap(std::move(value)));
    return arrays;
}

bool is_traced(const Array& array) {
    return lazy::is_traced(*Internals::value_of(array));
}

bool is_any_tape() {
    return lazy::is_any_trace();
}

Array stop_gradient(const Array& array) {
    const lazy::Untraced untraced;
    const lazy::Handle& value = Internals::value_of(array);
    return Internals::wrap(gradients::copied(value, value->shape));
}

Array full_like(const Array& model, double number) {
    const lazy::Value& value = *Internals::value_of(model);
    return Internals::wrap(gradients::filled(value.home, value.dtype, value.shape, number));
}

}  // namespace fw
