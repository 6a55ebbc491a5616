// Arrays, and their products.
#include <nanobind/stl/pair.h>

#include "array_object.h"

namespace fw::python {

nb::object copy_to_numpy(const Array& array) {
    return to_numpy(unlocked([&] { return Device("cpu").upload(array); }));
}

namespace {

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

ArrayObject& array_object(nb::handle self) {
    if (ArrayObject::in(self) == nullptr) refuse("this needs a flopwise.Array");
    return *ArrayObject::in(self);
}

/// The class's other methods are in flopwise._array.
void bind_array_class(nb::module_& module) {
    module.attr("Array") = ArrayObject::make_class();
    module.def("shape_of",
               [](nb::handle self) { return nb::tuple(nb::cast(array_object(self).shape())); });
    module.def("rank_of", [](nb::handle self) { return array_object(self).shape().size(); });
    module.def("size_of", [](nb::handle self) { return array_object(self).size(); });
    module.def("dtype_of", [](nb::handle self) {
        ArrayObject& own = array_object(self);
        return own.known_host().is_valid() ? nb::borrow(Ndarray(own.known_host()).dtype)
                                           : numpy_dtype(own.array());
    });
    module.def("device_of", [](nb::handle self) {
        return array_object(self).is_remote() ? array_object(self).array().device().id() : "cpu";
    });
    module.def("is_scalar", [](nb::handle self) { return array_object(self).is_scalar(); });
    module.def("copy_to_numpy",
               [](nb::handle self) { return copy_to_numpy(array_object(self).array()); });
    module.def("share_with_numpy", [](nb::handle self) {
        ArrayObject& own = array_object(self);
        if (own.is_remote())
            return own.array().device().is_gpu() ? nb::none() : to_numpy(own.array());
        own.expose();
        return own.for_numpy();
    });
    module.def("materialize", [](const nb::list& all) {
        std::vector<Array> pending;
        for (const nb::handle one : all) {
            if (array_object(one).is_pending()) pending.push_back(array_object(one).array());
        }
        if (!pending.empty()) unlocked([&] { materialize(pending); });
    });
    module.def("adopt", [](nb::handle ndarray) {
        const bool is_taken = is_exact_ndarray(ndarray) && Ndarray(ndarray).is_plain;
        return is_taken ? ArrayObject::adopting(nb::borrow(ndarray)) : nb::borrow(ndarray);
    });
    bind_dlpack(module);
}

}  // namespace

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
