// From a Python object to an array.
#include <bit>
#include <map>
#include <utility>

#include "array_object.h"

namespace fw::python {
namespace {

/// The function in flopwise._tensors that describes objects of that type, once one has been seen.
nb::handle viewer_of(nb::handle object) {
    // The GIL guards it. A static's own lock could deadlock with that.
    static constinit PyObject* viewers = nullptr;
    if (viewers == nullptr) viewers = nb::object(inputs_module().attr("VIEWERS")).release().ptr();
    return PyDict_GetItem(viewers, object.type().ptr());
}

const Device& cuda_device(int number) {
    static constinit std::map<int, Device>* known = nullptr;
    if (known == nullptr) known = new std::map<int, Device>();
    if (!known->contains(number))
        known->emplace(number, unlocked([&] { return Device("cuda:" + std::to_string(number)); }));
    return known->at(number);
}

std::int64_t whole_at(PyObject* tuple, Py_ssize_t place) {
    return nb::cast<std::int64_t>(nb::handle(PyTuple_GET_ITEM(tuple, place)));
}

}  // namespace

void Given::take_other(nb::handle object, bool is_written, std::uintptr_t* stream) {
    if (const Array* own = as_array(object)) {
        own_ = own;
        origin = Origin::flopwise;
        return;
    }
    if (is_bare(object)) {
        view_numpy(object, is_written);
        return;
    }
    const nb::handle viewer = stream != nullptr ? viewer_of(object) : nb::handle();
    if (viewer.is_valid() && view_tensor(viewer, object, *stream)) return;
    const nb::object plain = ask_inputs(is_written ? "writable" : "plain", object);
    if (!is_ndarray(plain)) shared_ = from_dlpack(plain, is_written);
    if (!shared_) view_numpy(plain, is_written);
    if (shared_ && shared_->device().is_gpu()) origin = Origin::dlpack;
}

bool Given::view_tensor(nb::handle viewer, nb::handle object, std::uintptr_t& stream) {
    const nb::object view =
        checked(into_python([&] { return PyObject_CallOneArg(viewer.ptr(), object.ptr()); }));
    if (view.is_none()) return false;
    enum Field : std::uint8_t { address, dtype, shape, strides, device, own_stream };
    const auto own = static_cast<std::uintptr_t>(whole_at(view.ptr(), own_stream));
    if (stream != 0 && stream != own) return false;
    stream = own;
    origin = Origin::tensor;
    elements_ = {.data = std::bit_cast<const void*>(whole_at(view.ptr(), address)),
                 .dtype = static_cast<DType>(whole_at(view.ptr(), dtype)),
                 .is_writable = true,
                 .device = &cuda_device(static_cast<int>(whole_at(view.ptr(), device)))};
    set_rank(PyTuple_GET_SIZE(PyTuple_GET_ITEM(view.ptr(), shape)));
    for (Py_ssize_t axis = 0; std::cmp_less(axis, rank_); ++axis) {
        shape_[axis] = whole_at(PyTuple_GET_ITEM(view.ptr(), shape), axis);
        strides_[axis] = whole_at(PyTuple_GET_ITEM(view.ptr(), strides), axis);
    }
    return true;
}

void Given::refuse_rank() const {
    refuse("an array can have up to " + std::to_string(shape_.size()) + " axes");
}

Array Given::array() const {
    if (own_ != nullptr) return *own_;
    if (shared_) return *shared_;
    ArrayRef elements = elements_;
    point(elements);
    return Array::view(elements);
}

bool is_special(nb::handle object) {
    // The quickest tests come first.
    return !is_exact_ndarray(object) && !PyFloat_CheckExact(object.ptr()) &&
           !PyLong_Check(object.ptr()) && ArrayObject::in(object) == nullptr &&
           !nb::isinstance<nb::tuple>(object) && !object.is_none() &&
           !nb::isinstance<nb::list>(object) && !viewer_of(object).is_valid() &&
           !is_ndarray(object) && !is_numpy_scalar(object) &&
           nb::cast<bool>(ask_inputs("is_special", object));
}

}  // namespace fw::python
