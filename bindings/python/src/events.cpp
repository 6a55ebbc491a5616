// Events, and native kernels, which give only those.
#include "binding.h"

namespace fw::python {
namespace {

/// Holds a callback for a thread of flopwise's, which may come after the interpreter has gone.
void call_back_later(const Event& event, const nb::callable& callback) {
    const nb::handle kept = callback.inc_ref();
    const Unlocked released;
    event.then([kept, event](const std::exception_ptr&) {
        if (Py_IsInitialized() == 0) return;
        const Locked locked;
        nb::object error = nb::none();
        try {
            nb::cast(event).attr("wait")();
        } catch (const nb::python_error& failure) {
            error = nb::borrow(failure.value());
        }
        try {
            call_python(nb::steal(kept), nb::make_tuple(error));
        } catch (nb::python_error& failure) {
            failure.discard_as_unraisable("an event's callback");
        }
    });
}

Dim3 dim_of(nb::handle lengths) {
    Shape shape = shape_of(lengths);
    const auto fits = [](std::int64_t length) { return length >= 0 && length <= UINT32_MAX; };
    if (shape.size() > 3 || !std::ranges::all_of(shape, fits))
        refuse("a grid has up to three lengths, each from 0 to 2^32 - 1");
    shape.resize(3, 1);
    return {static_cast<std::uint32_t>(shape[0]), static_cast<std::uint32_t>(shape[1]),
            static_cast<std::uint32_t>(shape[2])};
}

Event launch_native(const NativeKernel& self, nb::handle groups, nb::handle group_size,
                    const nb::iterable& objects, nb::handle parameters) {
    std::vector<Array> arrays;
    for (const nb::handle object : objects) arrays.push_back(Given(object, true).array());
    const nb::bytes block(
        nb::module_::import_("builtins").attr("memoryview")(parameters).attr("tobytes")());
    const std::span bytes(static_cast<const std::byte*>(block.data()), block.size());
    return unlocked([&, grid = dim_of(groups), group = dim_of(group_size)] {
        return self.launch(grid, group, arrays, bytes);
    });
}

}  // namespace

void bind_events(nb::module_& module) {
    nb::class_<Event>(module, "Event", "The end of a launch.")
        .def(
            "wait", [](const Event& self) { unlocked([&] { self.wait(); }); },
            "Blocks until it ends, and raises its failure.")
        .def(
            "poll", [](const Event& self) { return unlocked([&] { return self.poll(); }); },
            "Whether it has ended, well or not.")
        .def("then", call_back_later,
             "Calls back when it ends, with None or its failure, perhaps on another thread.");
    nb::class_<NativeKernel>(module, "NativeKernel", "A kernel in a GPU's own language.")
        .def(
            "__init__",
            [](NativeKernel* self, const std::string& source, const std::string& name,
               const std::string& device) {
                new (self) NativeKernel(
                    unlocked([&] { return NativeKernel(Device(device), source, name); }));
            },
            "source"_a, "name"_a, "device"_a)
        .def("launch", launch_native, "groups"_a, "group_size"_a, "arrays"_a,
             "parameters"_a = nb::bytes(""));
}

}  // namespace fw::python
