// What the parts of the module share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <flopwise/flopwise.hpp>

#include "interpreter.h"

namespace fw::python {

using namespace nb::literals;

[[noreturn]] inline void refuse(const std::string& message) {
    throw Error(ErrorKind::argument, message);
}

/// Whatever a Python object stands for as an array.
struct Given {
    enum class Origin : std::uint8_t { host, flopwise, other_gpu_library };

    Array array;
    Origin origin;
    nb::object kept = {};
    /// A NumPy array that flopwise could not use where it was, so that `kept` is a copy.
    nb::object original = {};

    /// Copies what has been written back to the original, if there is one.
    void write_back() const;
};

/// `is_written` refuses what could only be copied, such as a list.
Given array_of(nb::handle object, bool is_written);

/// Whether it is of Dask, pandas, xarray, Polars or Arrow, so that flopwise._inputs takes the call.
bool is_special(nb::handle object);

// numpy.cpp
void import_numpy();
bool is_ndarray(nb::handle object);
/// Whether it is a number or an ndarray of no subclass, or lists and tuples of those, and so has
/// nothing to lose in becoming an ndarray.
bool is_bare(nb::handle object, int depth = 0);
bool is_numpy_scalar(nb::handle object);
Given view_of_numpy(nb::handle object, bool is_written);
/// Python's numbers, and NumPy's.
std::optional<Arg> number_of(nb::handle object);
/// A host array, with no copy. Throws if it holds the outcome of a failed launch.
nb::object to_numpy(const Array& array);
/// A number, if it has no axes.
nb::object to_numpy_result(const Array& array);
DType dtype_of_object(nb::handle dtype);
nb::object numpy_dtype(DType type);

// dlpack.cpp
/// Nothing unless it is on a GPU, or `takes_host`.
std::optional<Array> from_dlpack(nb::handle object, bool takes_host);
void bind_dlpack(nb::module_& module, nb::class_<Array>& array);

/// A number, or a sequence of them.
Shape shape_of(nb::handle lengths);
Precision precision_named(std::string_view name);

/// Raises those that the library has given since the last time.
void issue_warnings();

/// Runs it without the GIL.
template <class Action>
auto unlocked(const Action& action) {
    struct Epilogue {
        ~Epilogue() noexcept(false) {
            if (std::uncaught_exceptions() == 0) issue_warnings();
        }
    } const epilogue;
    const Unlocked released;
    return action();
}

void bind_arrays(nb::module_& module);
void bind_kernels(nb::module_& module);

}  // namespace fw::python
