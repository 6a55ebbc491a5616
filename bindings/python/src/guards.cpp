#include "guards.h"

namespace fw::python {

Guards::Guards(nb::handle guards) {
    for (const nb::handle guard : guards)
        guards_.push_back(
            {guard[0], guard[1], nb::len(guard) > 2 ? nb::object(guard[2]) : nb::object()});
}

bool Guards::Guard::holds() const {
    PyObject* from = owner.ptr();
    if (PyDict_Check(from)) return PyDict_GetItem(from, key.ptr()) == value.ptr();
    if (PyCell_Check(from)) return PyCell_GET(from) == value.ptr();
    if (PyFunction_Check(from) && key.is_none()) return PyFunction_GET_CODE(from) == value.ptr();
    if (PyList_Check(from)) {
        return std::ranges::equal(
            std::span(PySequence_Fast_ITEMS(from), PyList_GET_SIZE(from)),
            std::span(PySequence_Fast_ITEMS(value.ptr()), PyTuple_GET_SIZE(value.ptr())));
    }
    const nb::object now =
        nb::steal(into_python([&] { return PyObject_GetAttr(from, key.ptr()); }));
    if (!now.is_valid()) PyErr_Clear();
    return now.is(value);
}

int Guards::traverse(visitproc visit, void* arg) const {
    for (const Guard& guard : guards_) {
        for (const nb::object* own : {&guard.owner, &guard.key, &guard.value}) Py_VISIT(own->ptr());
    }
    return 0;
}

}  // namespace fw::python
