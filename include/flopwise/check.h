// How far a kernel's results are from the truth, and why. docs/accuracy.md defines each figure.
#pragma once

#include <flopwise/kernel.h>

#include <initializer_list>

namespace fw {

struct CheckOptions {
    /// The id of a device to compare with. By default, the interpreter in a wider type.
    std::string against = {};  // NOLINT(readability-redundant-member-init): may be left out
    /// How many elements of a larger output to compare. By default, a few seconds' worth.
    std::optional<std::int64_t> samples = std::nullopt;
};

struct OutputAccuracy {
    /// Over the elements where both numbers are finite. A wrong infinity or NaN makes `max`
    /// infinite.
    struct Errors {
        double avg = 0;
        double max = 0;
        double min = 0;
    };

    /// The elements with more error than the bin before holds, and at most `up_to` ULP.
    struct Bin {
        double up_to;
        std::int64_t count = 0;
    };

    struct Worst {
        Shape index;
        double got = 0;
        double expected = 0;
        /// Each input's name, and its value there in digits that read back exactly.
        std::vector<std::pair<std::string, std::string>> inputs;
    };

    /// The operation that lost the most bits on the way to the worst element.
    struct Cause {
        std::string operation;
        /// From 1, or 0 in a traced lambda.
        int line = 0;
        double bits_lost = 0;
        /// A sentence, and the line with a caret.
        std::string text;
    };

    std::string name;
    /// The type whose last place is the unit. For integers, the unit is 1.
    DType dtype = DType::float32;
    std::int64_t elements = 0;
    /// Fewer, if they were sampled. All that follows is of these.
    std::int64_t checked = 0;
    /// Those that are the expected number, correctly rounded, down to the sign of a zero.
    std::int64_t identical = 0;

    Errors ulp;
    Errors relative;
    Errors absolute;
    std::vector<Bin> histogram;

    /// Of the expected numbers.
    std::int64_t zeros = 0;
    std::int64_t infinities = 0;
    std::int64_t nans = 0;
    std::int64_t opposite_signs = 0;
    /// An infinity or a NaN on one side that the other lacks.
    std::int64_t wrong_specials = 0;
    /// Those under 1/1,024 of the mean size, where ULP overstate an error, and their largest
    /// absolute one.
    std::int64_t near_zero = 0;
    double near_zero_error = 0;

    /// Neither is there if nothing is wrong.
    std::optional<Worst> worst;
    std::optional<Cause> cause;
    /// If one element reads a place in it that another writes: which they are, and the line with a
    /// caret. The figures above are then of one order among many.
    std::optional<std::string> race;
};

struct FLOPWISE_API Accuracy {
    /// The ids of the devices. The second is empty for the truth.
    std::string device;
    std::string against;
    std::vector<OutputAccuracy> outputs;

    /// The largest of any output, and infinite if one has a race.
    double max_ulp() const;
    /// The report that `flopwise check` prints.
    std::string text() const;
    /// And what it prints with `--json`.
    std::string json() const;
};

/// Runs the kernel on the inputs, as `evaluate` would, and measures each output. It changes no
/// array.
FLOPWISE_API Accuracy check(const Kernel& kernel, std::span<const Arg> inputs,
                            const CheckOptions& options = {});

inline Accuracy check(const Kernel& kernel, std::initializer_list<Arg> inputs,
                      const CheckOptions& options = {}) {
    return check(kernel, std::span(inputs), options);
}

}  // namespace fw
