// Derivatives of kernels, and of functions of arrays. docs/gradients.md is their manual.
#pragma once

#include <flopwise/operators.h>

#include <tuple>

namespace fw {

namespace gradients {
class Tape;
}

/// A kernel for the derivative of each element's one output by those of its inputs, or by the
/// first.
FLOPWISE_API Kernel grad(const Kernel& kernel, std::vector<std::string> inputs = {});
/// The same, after the output itself.
FLOPWISE_API Kernel value_and_grad(const Kernel& kernel, std::vector<std::string> inputs = {});

/// Notes what this thread computes from the arrays that it watches. Tapes nest.
class FLOPWISE_API Tape {
public:
    Tape();

    /// A copy to compute with.
    Array watch(const Array& primal);
    void stop(std::span<const Array> outputs);
    /// For each array that it watched, the gradient of the outputs' products with these.
    std::vector<Array> pull_back(std::span<const Array> cotangents) const;

private:
    std::shared_ptr<gradients::Tape> tape_;
};

/// Whether it depends on an array that a tape is watching.
FLOPWISE_API bool is_traced(const Array& array);
/// Whether any tape exists.
FLOPWISE_API bool is_any_tape();
/// Its values, as a constant.
FLOPWISE_API Array stop_gradient(const Array& array);
/// That number, in an array of its type and shape and on its device.
FLOPWISE_API Array full_like(const Array& model, double number);

template <class Function, class... Arrays>
concept ArrayFunction = (std::same_as<Arrays, Array> && ...) &&
                        std::is_invocable_r_v<Array, Function, const Arrays&...>;

/// The function's value, and a function from a cotangent to the gradient by each array.
template <class... Arrays, ArrayFunction<Arrays...> Function>
auto vjp(const Function& function, const Arrays&... primals) {
    Tape tape;
    const Array value = std::apply(function, std::tuple{tape.watch(primals)...});
    tape.stop({&value, 1});
    return std::pair(value,
                     [tape](const Array& cotangent) { return tape.pull_back({&cotangent, 1}); });
}

/// The value of a function that gives one number, and its gradient by each array.
template <class... Arrays, ArrayFunction<Arrays...> Function>
std::pair<Array, std::vector<Array>> value_and_grad(const Function& function,
                                                    const Arrays&... primals) {
    const auto [value, pull_back] = vjp(function, primals...);
    if (!value.shape().empty())
        throw Error(ErrorKind::argument, "a gradient is of one number; sum the array, or use vjp");
    return {value, pull_back(full_like(value, 1))};
}

template <class... Arrays, ArrayFunction<Arrays...> Function>
std::vector<Array> grad(const Function& function, const Arrays&... primals) {
    return value_and_grad(function, primals...).second;
}

/// The function's value, and its derivative along the tangent.
template <ArrayFunction<Array> Function>
std::pair<Array, Array> jvp(const Function& function, const Array& primal, const Array& tangent) {
    const auto forward = vjp(function, primal);
    // A pullback is linear, so its own is its transpose.
    const auto transposed =
        vjp([&](const Array& cotangent) { return forward.second(cotangent)[0]; },
            full_like(forward.first, 1));
    return {forward.first, transposed.second(tangent)[0]};
}

}  // namespace fw
