// The class Array has two faces, each of which is made when it is first needed: flopwise's array,
// and an ndarray of the same elements. So views, small work and all that flopwise lacks are NumPy's
// own, errors included.
//
// For an array on another device, the ndarray is a mirror in memory that nothing has touched. It
// has the right layout, and has the elements only while NumPy is working on it.
#pragma once

#include "binding.h"

namespace fw::python {

class ArrayObject {
public:
    /// Null unless it is one.
    static ArrayObject* in(nb::handle object) {
        return Py_IS_TYPE(object.ptr(), type) ? reinterpret_cast<ArrayObject*>(object.ptr())
                                              : nullptr;
    }
    /// What has no axes stands for one of NumPy's scalars, if it `may_be_scalar`.
    static nb::object of(const Array& array, bool may_be_scalar);
    /// Of an ndarray that nobody else will change.
    static nb::object adopting(nb::object ndarray, bool is_scalar = false);
    /// The same, for an ndarray that lies within this one's owner's.
    nb::object view(nb::object ndarray);

    const Array& array();
    nb::handle host();
    /// That, or a scalar.
    nb::object for_numpy() {
        return is_scalar_ && !is_traced() ? scalar_of(host()) : nb::borrow(host());
    }
    bool is_host(nb::handle ndarray) const { return ndarray.ptr() == host_; }
    bool owner_holds(const Ndarray& other);

    bool is_pending() const { return host_ == nullptr && fw::is_pending(*array_); }
    /// Whether it is being differentiated.
    bool is_traced() { return is_any_tape() && owner().array_ && fw::is_traced(*owner().array_); }
    /// On a device other than the CPU.
    bool is_remote() const { return is_remote_; }
    bool is_scalar() const { return is_scalar_; }
    Shape shape() const;
    std::int64_t size() const { return host_ != nullptr ? Ndarray(host_).size() : array_->size(); }
    /// Null unless it has been made.
    nb::handle known_host() const { return host_; }

    /// Takes another's elements for its own, unless someone could tell that from an assignment.
    bool become(ArrayObject& other);
    /// Before NumPy writes to its ndarray.
    void prepare_to_write();
    /// Before anyone else gets its ndarray.
    void expose();
    void fill_mirror();

    static nb::object make_class();

private:
    static nb::object make();
    static void destroy(PyObject* self);
    ArrayObject& owner() { return owner_ != nullptr ? *owner_ : *this; }
    nb::object new_mirror();

    static inline constinit PyTypeObject* type = nullptr;

    PyObject base_;
    PyObject* host_;
    PyObject* weak_references_;
    /// Null unless it is a view.
    ArrayObject* owner_;
    bool is_remote_;
    bool is_scalar_;
    bool is_exposed_;
    std::optional<Array> array_;
};

std::array<PyType_Slot, 2> subscript_slots();
void bind_gradients(nb::module_& module);

}  // namespace fw::python
