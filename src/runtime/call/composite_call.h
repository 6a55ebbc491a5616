#pragma once

#include <deque>

#include "runtime/call/call.h"

namespace fw::runtime {

class Kernel;

/// The parameters as the caller passes them: one for all the fields of a struct, and one for both
/// parts of a complex number.
std::vector<ir::Parameter> signature_of(Parameters parameters);

/// A call with structs, complex numbers or matrices, as one on their fields and rows.
class CompositeCall {
public:
    /// Throws if the arguments do not fit. They must outlast it.
    CompositeCall(Kernel& kernel, const Call& call);

    /// The one that was called, or else its version for these inputs being complex or times.
    Kernel& kernel() const { return *kernel_; }
    /// Its arguments go by position, and include any outputs that were given.
    Call call();

    /// Allocates each new output whole, and runs the call.
    Event run();

private:
    Argument* given_for(const ir::Parameter& parameter) const;
    Argument part_for(const ir::Parameter& parameter, const Argument& whole);
    Array as_row(const ir::Parameter& parameter, Array array);
    Array new_output(Parameters fields, const Axes& shape, Queue& home) const;
    void add_outputs();

    const Call& original_;
    Parameters signature_;
    /// For each of those.
    Slots slots_;
    Kernel* kernel_;
    std::vector<Argument> arguments_;
    std::deque<Argument> made_;
};

}  // namespace fw::runtime
