// What decides, on this thread, whether NumPy or flopwise runs an operation.
#pragma once

#include "binding.h"

namespace fw::python {

/// What flopwise.jit has set.
struct Scope {
    /// NumPy's scalars are then left as they are.
    bool is_in_jit = false;
    /// Of new arrays, unless it is the CPU.
    const Device* device = nullptr;
    /// Fewer elements are NumPy's to compute, on the CPU.
    std::int64_t least_size = 4096;
    /// Otherwise a place in a program is compiled only once it has done enough work.
    bool compiles_at_once = false;
    /// Is told of each function that NumPy runs on large arrays, and of each site.
    PyObject* observer = nullptr;
    /// Whether any operation has had `least_size` elements.
    bool has_met_large = false;
};

inline constinit thread_local Scope scope;

void tell_observer(const char* event, nb::handle what);

/// The instruction of the user's Python that is running. Its lowest byte is free.
std::uint64_t current_site();
/// Counts that many more elements for the site.
bool has_earned_compiling(std::uint64_t site, std::int64_t size);
/// Whether `numpy.errstate` asks for an overflow or the like to be raised, as only NumPy can.
bool are_errors_trapped();

void bind_scope(nb::module_& module);

}  // namespace fw::python
