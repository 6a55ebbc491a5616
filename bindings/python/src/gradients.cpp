// What flopwise._gradients is made of.
#include "array_object.h"

namespace fw::python {
namespace {

std::vector<Array> arrays_in(const nb::list& objects) {
    std::vector<Array> arrays;
    for (const nb::handle object : objects) arrays.push_back(nb::cast<Array>(object));
    return arrays;
}

}  // namespace

void bind_gradients(nb::module_& module) {
    nb::class_<Tape>(module, "Tape")
        .def(nb::init<>())
        .def("watch",
             [](Tape& tape, const Array& primal) {
                 return ArrayObject::of(unlocked([&] { return tape.watch(primal); }), true);
             })
        .def("stop",
             [](Tape& tape, const nb::list& outputs) {
                 unlocked([&, arrays = arrays_in(outputs)] { tape.stop(arrays); });
             })
        .def("pull_back", [](const Tape& tape, const nb::list& cotangents) {
            nb::list gradients;
            for (const Array& own :
                 unlocked([&, arrays = arrays_in(cotangents)] { return tape.pull_back(arrays); }))
                gradients.append(ArrayObject::of(own, true));
            return gradients;
        });
    module.def(
        "is_traced",
        [](nb::handle value) {
            return ArrayObject::in(value) != nullptr && ArrayObject::in(value)->is_traced();
        },
        "value"_a.none());
    module.def("stop_gradient", [](const Array& array) {
        return ArrayObject::of(unlocked([&] { return stop_gradient(array); }), true);
    });
}

}  // namespace fw::python
