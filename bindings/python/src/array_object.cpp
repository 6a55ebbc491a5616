#include "array_object.h"

#include <structmember.h>

namespace fw::python {
namespace {

/// The latest mirrors' memory, as long as nothing has touched it. Mapping a large one afresh takes
/// longer than most kernels do. The GIL guards them.
constinit std::array<PyObject*, 16> untouched{};

nb::object untouched_memory(std::int64_t bytes) {
    const auto found = std::ranges::find_if(untouched, [&](PyObject* memory) {
        return memory != nullptr && Py_REFCNT(memory) == 1 && Ndarray(memory).size() >= bytes &&
               Ndarray(memory).size() / 2 <= bytes;
    });
    if (found != untouched.end()) return nb::borrow(*found);
    const nb::object made =
        call_python(nb::module_::import_("numpy").attr("empty"), nb::make_tuple(bytes, "u1"));
    std::ranges::rotate(untouched, untouched.begin() + 1);
    nb::steal(std::exchange(untouched.back(), made.inc_ref().ptr()));
    return made;
}

void note_touched(nb::handle mirror) {
    const char* const first = Ndarray(mirror).data;
    for (PyObject*& memory : untouched) {
        if (memory != nullptr && Ndarray(memory).data <= first &&
            first < Ndarray(memory).data + Ndarray(memory).size())
            Py_CLEAR(memory);
    }
}

}  // namespace

nb::object ArrayObject::make() {
    nb::object made = checked(PyType_GenericAlloc(type, 0));
    std::construct_at(&in(made)->array_);
    return made;
}

void ArrayObject::destroy(PyObject* self) {
    ArrayObject& own = *in(self);
    if (own.weak_references_ != nullptr) PyObject_ClearWeakRefs(self);
    std::destroy_at(&own.array_);
    Py_XDECREF(own.host_);
    Py_XDECREF(reinterpret_cast<PyObject*>(own.owner_));
    PyObject_Free(self);
    Py_DECREF(type);
}

nb::object ArrayObject::of(const Array& array, bool may_be_scalar) {
    nb::object made = make();
    ArrayObject& own = *in(made);
    own.array_ = array;
    own.is_remote_ = array.device().id() != "cpu";
    own.is_scalar_ = may_be_scalar && array.size() == 1 && array.shape().empty();
    return made;
}

nb::object ArrayObject::adopting(nb::object ndarray, bool is_scalar) {
    nb::object made = make();
    in(made)->host_ = ndarray.release().ptr();
    in(made)->is_scalar_ = is_scalar;
    return made;
}

nb::object ArrayObject::view(nb::object ndarray) {
    nb::object made = adopting(std::move(ndarray));
    in(made)->owner_ = &owner();
    in(made)->is_remote_ = is_remote_;
    Py_INCREF(&owner().base_);
    return made;
}

bool ArrayObject::owner_holds(const Ndarray& other) {
    const auto [begin, end] = Ndarray(owner().host()).extent();
    const auto [first, last] = other.extent();
    return begin <= first && last <= end && (first < last || begin < end);
}

const Array& ArrayObject::array() {
    if (array_) return *array_;
    Given given(host_, true);
    if (given.is_copy()) refuse("this view's elements are not aligned; copy it");
    const ArrayRef& own = given.elements();
    if (owner_ != nullptr) {
        const Array& whole = owner_->array();
        return array_.emplace(
            view_within(whole, Ndarray(host_).data - Ndarray(owner_->host()).data, own));
    }
    const std::shared_ptr<void> kept(nb::handle(host_).inc_ref().ptr(), [](void* ndarray) {
        const Locked locked;
        Py_DECREF(static_cast<PyObject*>(ndarray));
    });
    // The GIL guards it. A static's own lock could deadlock with that.
    static constinit const Device* cpu = nullptr;
    if (cpu == nullptr) cpu = new Device("cpu");
    return array_.emplace(borrow(*cpu, {const_cast<void*>(own.data),
                                        own.dtype,
                                        {own.shape.begin(), own.shape.end()},
                                        {own.strides.begin(), own.strides.end()},
                                        own.is_writable,
                                        kept,
                                        own.element,
                                        !is_exposed_}));
}

nb::object ArrayObject::new_mirror() {
    ForeignArray elements = peek(*array_);
    const nb::object dtype = numpy_dtype(*array_);
    // Only its arithmetic is used.
    std::int64_t stand_in = 0;
    elements.data = &stand_in;
    const auto [begin, end] =
        Ndarray(ndarray_over(elements, dtype, nb::capsule(&stand_in))).extent();
    nb::object memory = untouched_memory(end - begin + 1);
    elements.data = Ndarray(memory).data + (reinterpret_cast<char*>(&stand_in) - begin);
    return ndarray_over(std::move(elements), dtype, std::move(memory));
}

nb::handle ArrayObject::host() {
    if (host_ != nullptr) return host_;
    if (is_pending()) unlocked([&] { materialize({&*array_, 1}); });
    nb::object made = is_remote_
                          ? new_mirror()
                          : ndarray_over(peek(*array_), numpy_dtype(*array_), keeper_of(*array_));
    // Another thread may have come first.
    if (host_ == nullptr) host_ = made.release().ptr();
    return host_;
}

Shape ArrayObject::shape() const {
    if (host_ == nullptr) return array_->shape();
    const Ndarray own(host_);
    return {own.shape.begin(), own.shape.end()};
}

bool ArrayObject::become(ArrayObject& other) {
    const bool may = host_ == nullptr && !is_exposed_ && other.is_pending() &&
                     is_unshared(*array_) && array_->dtype() == other.array_->dtype() &&
                     shape() == other.shape() &&
                     array_->device().id() == other.array_->device().id();
    if (may) array_.swap(other.array_);
    return may;
}

void ArrayObject::prepare_to_write() {
    if (!is_any_pending() || !owner().array_) return;
    const Array& own = Ndarray(host()).is_plain ? array() : owner().array();
    unlocked([&] { fw::prepare_to_write(own); });
}

void ArrayObject::expose() {
    if (owner().array_) unlocked([&] { fw::expose(*owner().array_); });
    owner().is_exposed_ = true;
}

void ArrayObject::fill_mirror() {
    note_touched(host());
    Given given(host(), false);
    ArrayRef elements = given.elements();
    elements.is_writable = true;
    // Its caller sees to it that no derivative is lost.
    unlocked([&, &own = array()] {
        (fw::is_traced(own) ? stop_gradient(own) : own).download(Array::view(elements));
    });
}

nb::object ArrayObject::make_class() {
    static std::array members{PyMemberDef{"__weaklistoffset__", T_PYSSIZET,
                                          sizeof(PyObject) + sizeof(PyObject*), READONLY, nullptr},
                              PyMemberDef()};
    std::string summary = "Elements on a device, which behave as a numpy.ndarray does.";
    std::array slots{PyType_Slot{Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                     PyType_Slot{Py_tp_members, members.data()},
                     PyType_Slot{Py_tp_doc, summary.data()},
                     subscript_slots()[0],
                     subscript_slots()[1],
                     PyType_Slot()};
    PyType_Spec spec{"flopwise._core.Array", sizeof(ArrayObject), 0,
                     Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data()};
    nb::object made = checked(PyType_FromSpec(&spec));
    type = reinterpret_cast<PyTypeObject*>(made.inc_ref().ptr());
    return made;
}

const Array* as_array(nb::handle object) {
    ArrayObject* own = ArrayObject::in(object);
    return own != nullptr ? &own->array() : nullptr;
}

nb::object object_for(const Array& array) {
    return ArrayObject::of(array, false);
}

}  // namespace fw::python
