// a[key] and a[key] = value, where the key has only integers, slices, None and `...`. A loop over
// scalars does little else, so these are the class's own slots.
#include "numpy_call.h"

namespace fw::python {
namespace {

/// Functions, for any other key.
constinit PyObject* get_field = nullptr;
constinit PyObject* get_by_arrays = nullptr;
constinit PyObject* set_by_arrays = nullptr;

bool is_basic_item(PyObject* item) {
    return PyLong_CheckExact(item) || PySlice_Check(item) || item == Py_None ||
           item == Py_Ellipsis || (is_numpy_scalar(item) && PyIndex_Check(item) != 0);
}

std::span<PyObject* const> items_of(PyObject* const& key) {
    return PyTuple_CheckExact(key)
               ? std::span<PyObject* const>(PySequence_Fast_ITEMS(key), PyTuple_GET_SIZE(key))
               : std::span(&key, 1);
}

template <class... Object>
nb::object call_with(PyObject* function, Object*... arguments) {
    const std::array all{arguments...};
    return checked(into_python(
        [&] { return PyObject_Vectorcall(function, all.data(), all.size(), nullptr); }));
}

/// The key must be basic.
bool is_of_one_element(ArrayObject& array, PyObject* key) {
    const std::span<PyObject* const> items = items_of(key);
    return items.size() == Ndarray(array.host()).shape.size() &&
           std::ranges::all_of(items, PyIndex_Check);
}

/// Even of one element.
nb::object view_at(ArrayObject& array, PyObject* key) {
    nb::object whole = nb::borrow(key);
    if (is_of_one_element(array, key)) {
        nb::list items;
        for (PyObject* item : items_of(key)) items.append(nb::handle(item));
        items.append(nb::ellipsis());
        whole = nb::tuple(items);
    }
    return array.view(checked(PyObject_GetItem(array.host().ptr(), whole.ptr())));
}

/// A scalar is a copy, as NumPy's is, but stays flopwise's.
nb::object view_or_scalar(ArrayObject& array, PyObject* key) {
    nb::object view = view_at(array, key);
    if (!is_of_one_element(array, key)) return view;
    const Array& element = ArrayObject::in(view)->array();
    recording().site = current_site();
    return ArrayObject::of(
        unlocked([&] { return ufunc(name_of(element.dtype()), std::array{Arg(element)}); }), true);
}

PyObject* get_item(PyObject* self, PyObject* key) try {
    ArrayObject& array = *ArrayObject::in(self);
    const bool is_basic = std::ranges::all_of(items_of(key), is_basic_item);
    // A float is mostly wanted for arithmetic, which need not wait for the GPU.
    const auto stays = [&] {
        return array.is_remote() && !array.is_scalar() && is_of_one_element(array, key) &&
               Ndarray(array.host()).is_plain &&
               (array.array().dtype() == DType::float32 || array.array().dtype() == DType::float64);
    };
    if (is_basic && (array.is_traced() || stays()))
        return view_or_scalar(array, key).release().ptr();
    if (!is_basic || array.is_scalar())
        return call_with(is_basic || PyUnicode_Check(key) ? get_field : get_by_arrays, self, key)
            .release()
            .ptr();
    // Even reading one element of a mirror may have the system clear a huge page.
    nb::object found = array.is_remote() && is_of_one_element(array, key)
                           ? scalar_of(copy_to_numpy(ArrayObject::in(view_at(array, key))->array()))
                           : checked(PyObject_GetItem(array.host().ptr(), key));
    if (is_exact_ndarray(found)) return array.view(std::move(found)).release().ptr();
    // One of NumPy's structs is a view.
    if (!Ndarray(array.host()).is_plain && !array.is_remote()) array.expose();
    if (!scope.is_in_jit || array.is_remote())
        found = returned_scalar(std::move(found), array.is_remote() ? &array : nullptr);
    return found.release().ptr();
} catch (...) {
    raise_current();
    return nullptr;
}

int set_item(PyObject* self, PyObject* key, PyObject* value) try {
    ArrayObject& array = *ArrayObject::in(self);
    if (value == nullptr) throw nb::value_error("cannot delete array elements");
    ArrayObject* source = ArrayObject::in(value);
    const bool is_basic = std::ranges::all_of(items_of(key), is_basic_item) && !array.is_scalar();
    if (is_basic && source != nullptr && Ndarray(array.host()).is_plain &&
        ((source->is_pending() && source->size() >= scope.least_size) ||
         (source->is_remote() && array.is_remote() && !source->is_scalar()))) {
        const nb::object place = view_at(array, key);
        const Array& target = ArrayObject::in(place)->array();
        if (target.dtype() == source->array().dtype() && target.shape() == source->shape() &&
            Ndarray(array.host()).is_writable) {
            unlocked([&, &given = source->array()] { assign(target, given); });
            return 0;
        }
    }
    if (!is_basic || array.is_remote() || array.is_traced() ||
        (source != nullptr &&
         (source->is_remote() || source->is_traced() || source->is_pending()))) {
        call_with(set_by_arrays, self, key, value);
        return 0;
    }
    if (is_any_pending()) ArrayObject::in(view_at(array, key))->prepare_to_write();
    const nb::object given = source != nullptr ? source->for_numpy() : nb::borrow(value);
    return into_python(
        [&, host = array.host()] { return PyObject_SetItem(host.ptr(), key, given.ptr()); });
} catch (...) {
    raise_current();
    return -1;
}

}  // namespace

std::array<PyType_Slot, 2> subscript_slots() {
    return {{{Py_mp_subscript, reinterpret_cast<void*>(get_item)},
             {Py_mp_ass_subscript, reinterpret_cast<void*>(set_item)}}};
}

void bind_subscripts(nb::module_& module) {
    module.def("subscript_by", [](nb::object field, nb::object get, nb::object set) {
        get_field = field.release().ptr();
        get_by_arrays = get.release().ptr();
        set_by_arrays = set.release().ptr();
    });
    module.def(
        "view_at",
        [](nb::handle array, nb::handle key) {
            PyObject* const own = key.ptr();
            const bool is_basic = ArrayObject::in(array) != nullptr &&
                                  std::ranges::all_of(items_of(own), is_basic_item);
            return is_basic && !ArrayObject::in(array)->is_scalar()
                       ? view_at(*ArrayObject::in(array), key.ptr())
                       : nb::none();
        },
        "array"_a, "key"_a.none());
}

}  // namespace fw::python
