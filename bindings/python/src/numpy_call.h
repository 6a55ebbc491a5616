// One of NumPy's own functions, run on the ndarrays of flopwise's arrays.
#pragma once

#include "array_object.h"
#include "call.h"
#include "scope.h"

namespace fw::python {

enum class Effect : std::uint8_t {
    views,  ///< It mostly gives a view, and then reads no element.
    reads,
    writes,  ///< It may change any of its arguments.
};

nb::object call_numpy(nb::handle function, const Arguments& arguments, Effect effect,
                      nb::handle named);

/// A result of NumPy's that has no axes, as the caller should have it.
nb::object returned_scalar(nb::object scalar, ArrayObject* remote);

}  // namespace fw::python
