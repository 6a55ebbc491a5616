// Arrays, and their products.
#include <nanobind/stl/pair.h>

#include "binding.h"

namespace fw::python {
namespace {

constinit PyObject* array_class = nullptr;

nb::object copy_to_numpy(const Array& array) {
    return to_numpy(unlocked([&] { return Device("cpu").upload(array); }));
}

nb::tuple shape_tuple(const Array& array) {
    return nb::tuple(nb::cast(array.shape()));
}

Array sliced(Array array, nb::handle key) {
    if (nb::isinstance<nb::str>(key)) return array.field(nb::cast<std::string_view>(key));
    const nb::tuple parts =
        nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
    const Shape shape = array.shape();
    if (parts.size() > shape.size()) refuse("there are more slices than the array has axes");
    for (std::size_t axis = 0; axis < parts.size(); ++axis) {
        if (!nb::isinstance<nb::slice>(parts[axis]))
            refuse("an Array takes only slices, as in a[1:2]; .numpy() gives its elements");
        const auto [first, last, step, count] =
            nb::borrow<nb::slice>(parts[axis]).compute(shape[axis]);
        array = array.slice(static_cast<int>(axis), first, static_cast<std::int64_t>(count), step);
    }
    return array;
}

Method method_named(std::string_view name) {
    constexpr std::array<std::string_view, 6> names{"auto",  "naive",  "transposed",
                                                    "tiled", "vendor", "split"};
    const auto* found = std::ranges::find(names, name);
    if (found == names.end())
        refuse("unknown method '" + std::string(name) +
               "'; the methods are auto, naive, transposed, tiled, vendor and split");
    return static_cast<Method>(found - names.begin());
}

nb::object multiply(nb::handle left, nb::handle right, std::string device, std::string_view method,
                    std::string_view precision, double alpha, double beta, nb::handle out,
                    std::string variant) {
    if (is_special(left) || is_special(right))
        return ask_inputs("matmul", left, right, out,
                          nb::make_tuple(device, method, precision, alpha, beta), variant);
    MatmulOptions options{
        std::move(device), precision_named(precision), method_named(method), alpha, beta,
        std::move(variant)};
    const Given a(left, false, &options.stream);
    const Given b(right, false, &options.stream);
    if (out.is_none()) {
        const Array product =
            unlocked([&] { return matmul(a.array(), b.array(), options, interruption_check()); });
        return a.origin == Given::Origin::host && b.origin == a.origin ? to_numpy_result(product)
                                                                       : nb::cast(product);
    }
    const Given c(out, true, &options.stream);
    unlocked([&] {
        const Event event = matmul(a.array(), b.array(), c.array(), options, interruption_check());
        if (!c.can_stay_queued()) event.wait();
    });
    c.write_back();
    return nb::borrow(out);
}

void bind_array_class(nb::module_& module) {
    nb::class_<Array> array(module, "Array", "Elements on a device. Views share them.");
    array_class = array.ptr();
    array.def_prop_ro("shape", shape_tuple)
        .def_prop_ro("dtype", [](const Array& self) { return numpy_dtype(self); })
        .def_prop_ro("ndim", [](const Array& self) { return self.shape().size(); })
        .def_prop_ro("size", &Array::size)
        .def_prop_ro("device", [](const Array& self) { return self.device().id(); })
        .def_prop_ro("T", [](const Array& self) { return self.transposed(); })
        .def_prop_ro("real", [](const Array& self) { return self.field("real"); })
        .def_prop_ro("imag", [](const Array& self) { return self.field("imag"); })
        .def("swapaxes",
             [](const Array& self, int axis, int other) { return self.transposed(axis, other); })
        .def("reshape",
             [](const Array& self, const nb::args& shape) {
                 return self.reshaped(
                     shape_of(shape.size() == 1 ? nb::handle(shape[0]) : nb::handle(shape)));
             })
        .def("__getitem__", sliced)
        .def("numpy", copy_to_numpy,
             "Waits, and copies it to the host. Raises the failure of any launch that it comes "
             "from.")
        .def(
            "__array__",
            [](const Array& self, nb::handle dtype, std::optional<bool> copy) {
                if (copy == false && self.device().is_gpu())
                    refuse("an array on a GPU reaches NumPy only as a copy");
                const nb::object values =
                    copy == true || self.device().is_gpu() ? copy_to_numpy(self) : to_numpy(self);
                return dtype.is_none() ? values
                                       : call_python(nb::module_::import_("numpy").attr("asarray"),
                                                     nb::make_tuple(values, dtype));
            },
            "dtype"_a = nb::none(), "copy"_a = nb::none())
        .def("__float__",
             [](const Array& self) { return nb::float_(copy_to_numpy(self).attr("item")()); })
        .def("__bool__",
             [](const Array& self) { return nb::bool_(nb::handle(copy_to_numpy(self))); })
        .def("__reduce__",
             [](const Array& self) {
                 return nb::make_tuple(nb::module_::import_("flopwise").attr("array"),
                                       nb::make_tuple(copy_to_numpy(self), self.device().id()));
             })
        .def("__repr__", [](const Array& self) {
            return nb::str("flopwise.Array(shape={}, dtype={}, device='{}')")
                .format(shape_tuple(self), name_of(self.dtype()), self.device().id());
        });
    bind_dlpack(module, array);
}

}  // namespace

const Array* as_array(nb::handle object) {
    const bool is_one =
        PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(array_class));
    return is_one && nb::inst_ready(object) ? nb::inst_ptr<Array>(object) : nullptr;
}

Shape shape_of(nb::handle lengths) {
    Shape shape;
    if (std::int64_t length = 0; nb::try_cast(lengths, length)) return {length};
    if (!nb::try_cast(lengths, shape))
        refuse(std::string("a shape is whole numbers, unlike ") + nb::repr(lengths).c_str());
    return shape;
}

void bind_arrays(nb::module_& module) {
    bind_array_class(module);
    module.def("upload", [](nb::handle values, const std::string& device) {
        const Given given(values, false);
        return unlocked([&, array = given.array()] {
            return (device == "auto" && array.device().is_gpu() ? array.device() : Device(device))
                .upload(array);
        });
    });
    module.def(
        "empty",
        [](nb::handle lengths, nb::handle dtype, const std::string& device) {
            return empty_array(unlocked([&] { return Device(device); }), shape_of(lengths), dtype);
        },
        "shape"_a, "dtype"_a = "float32", "device"_a = "auto",
        "An Array whose elements have no value yet.");
    module.def(
        "shared",
        [](nb::handle lengths, nb::handle dtype, const std::string& device) {
            return to_numpy(unlocked([&, shape = shape_of(lengths), type = dtype_of_object(dtype)] {
                return Device(device).shared(shape, type);
            }));
        },
        "shape"_a, "dtype"_a = "float32", "device"_a = "auto",
        "An empty NumPy array in memory that the device reaches without the host's help.");
    module.def("matmul", multiply, "a"_a, "b"_a, "device"_a = "auto", "method"_a = "auto",
               "precision"_a = "precise", "alpha"_a = 1, "beta"_a = 0, "out"_a = nb::none(),
               nb::kw_only(), "variant"_a = "auto", "alpha * a @ b + beta * out.");
}

}  // namespace fw::python
