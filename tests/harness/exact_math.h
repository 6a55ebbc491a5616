// The true values of the math functions, from MPFR.
#pragma once

#include <flopwise/types.h>
#include <string>
#include <string_view>
#include <vector>

namespace fw::test {

struct MathFunction {
    std::string_view name;
    int arity;
    /// Where the first argument's values are most varied. Half the samples come from here.
    double low;
    double high;
    /// The most error allowed in `precise`, in ULP.
    double bound = 4;
    /// In `fast` it may instead be `bound` + growth |x| ULP, or (absolute + absolute_growth |x|)
    /// epsilons.
    struct Loosening {
        double growth = 0;
        double absolute = 0;
        double absolute_growth = 0;
    } in_fast = {};
    /// Near a zero, the unit is the last place of this, if it is larger than the value.
    struct Scale {
        double (*of)(double x) = nullptr;
        /// The same in the kernel language.
        std::string_view text = "0";
    } scale = {};

    /// One that takes x and y.
    std::string kernel(DType type) const;
};

const std::vector<MathFunction>& math_functions();

/// To 64 bits.
long double exact_value(std::string_view function, double x, double y);

struct MathSamples {
    std::vector<double> x, y;
};

/// Special values, then a seeded sample. Each is exactly a T.
template <class T>
MathSamples math_samples(const MathFunction& function, std::size_t count);

/// The error in units in the last place of T. Infinite for a wrong NaN, infinity or sign of zero.
template <class T>
double ulp_error(T got, long double exact);

struct Verdict {
    double ulps = 0;
    /// Of what docs/accuracy.md allows. Above 1 is a fault.
    double share = 0;
};

/// A device that `flushes` subnormals is excused wherever one could matter.
template <class T>
Verdict judge(const MathFunction& function, Precision precision, bool flushes, double x, double y,
              T got, long double exact);

}  // namespace fw::test
