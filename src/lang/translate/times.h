// NumPy's arithmetic on datetime64 and timedelta64, built of a formula's on their ticks.
#pragma once

#include "lang/translate/numpy_operators.h"
#include "lang/types/time_type.h"

namespace fw::lang {

std::optional<TimeType> time_type_of(const Rvalue& value);
bool has_time(Rvalues args);
Rvalue time_of(const TimeType& type, Rvalue ticks);

/// One operation, with a time among its operands. Where NumPy's would wrap, it fails the run.
class Times {
public:
    Times(NumpyOperators& numbers, const Source& source, ir::Builder& builder, Span span)
        : numbers_(numbers), source_(source), b_(builder), span_(span) {}

    Rvalue binary(std::string_view symbol, const Rvalue& left, const Rvalue& right);
    Rvalue call(std::string_view name, Rvalues args);
    Rvalue choose(const Rvalue& test, const Rvalue& if_true, const Rvalue& if_false);
    /// `total` applies the reduction of that name to numbers.
    Rvalue reduce(std::string_view name, const Rvalue& x,
                  FunctionRef<Rvalue(std::string, const Rvalue&)> total);
    /// Of a call such as timedelta64(count, 'D').
    Rvalue construct(const Expr& call, FunctionRef<Rvalue(const Expr&)> translate);

private:
    Rvalue on(std::string_view symbol, const Rvalue& a, const Rvalue& b);
    Rvalue apply(std::string_view name, std::vector<Rvalue> args);
    Rvalue number(Int128 value);
    Rvalue is_nat(const Rvalue& x);
    /// `value`, or NaT where the test holds.
    Rvalue unless(const Rvalue& test, const TimeType& type, Operators::Side value);
    /// An integer counts as so many of the other's ticks.
    TimeType finer(const Rvalue& a, const Rvalue& b) const;
    Rvalue ticks(const Rvalue& x, const TimeType& type);
    Rvalue scaled(std::string_view symbol, const Rvalue& duration, const Rvalue& factor);
    Rvalue extreme(std::string_view name, const Rvalue& a, const Rvalue& b);
    /// The operands as numbers, after a check that fails, if one is a float. Otherwise it throws.
    std::vector<Rvalue> refused(std::string_view operation, std::vector<Rvalue> args);

    NumpyOperators& numbers_;
    const Source& source_;
    ir::Builder& b_;
    Span span_;
};

}  // namespace fw::lang
