#pragma once

#include "lang/types/typing.h"
#include "runtime/call/call.h"

namespace fw::runtime {

/// A call, less its addresses and its values.
class CallForm {
public:
    explicit CallForm(const Call& call)
        : arguments_(call.arguments.begin(), call.arguments.end()),
          shape_(call.shape),
          makes_results_(call.results != nullptr),
          queue_(call.queue) {}

    /// For a number that a subscript depends on.
    void fix_value(std::size_t argument, Scalar number) {
        arguments_[argument].bits = number.as_signed();
    }
    const Layout& layout_of(std::size_t argument) const { return arguments_[argument].layout; }

    bool fits(const Call& call) const {
        if (call.arguments.size() != arguments_.size() ||
            (call.results != nullptr) != makes_results_ || call.queue != queue_ ||
            call.shape != shape_)
            return false;
        for (std::size_t i = 0; i < arguments_.size(); ++i) {
            if (!arguments_[i].fits(call.arguments[i])) return false;
        }
        return true;
    }

private:
    static const Queue* home_of(const Array& array) {
        return array.storage ? &array.storage->queue : nullptr;
    }

    struct ArgumentForm {
        explicit ArgumentForm(const Argument& argument)
            : name(argument.name),
              has_imag(argument.imag.has_value()),
              layout(argument.array),
              is_writable(argument.array.is_writable),
              element(argument.array.element),
              home(home_of(argument.array)) {
            if (argument.number) number = lang::Given::number(*argument.number, argument.is_weak);
        }

        bool fits(const Argument& argument) const {
            if (argument.name != name || argument.number.has_value() != number.has_value())
                return false;
            if (number) {
                return lang::Given::number(*argument.number, argument.is_weak) == *number &&
                       argument.imag.has_value() == has_imag &&
                       (!bits || argument.number->as_signed() == *bits);
            }
            const Array& array = argument.array;
            return layout.is_like(array, vector_alignment) && array.is_writable == is_writable &&
                   array.element == element && home_of(array) == home;
        }

        std::string name;
        std::optional<lang::Given> number;
        bool has_imag;
        std::optional<std::int64_t> bits;
        Layout layout;
        bool is_writable;
        const Struct* element;
        /// Null if the array is borrowed.
        const Queue* home;
    };

    std::vector<ArgumentForm> arguments_;
    std::optional<Axes> shape_;
    bool makes_results_;
    const Queue* queue_;
};

}  // namespace fw::runtime
