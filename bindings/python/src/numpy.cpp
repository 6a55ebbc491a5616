#include <bit>

#include "binding.h"

#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#include <numpy/arrayobject.h>

namespace fw::python {
namespace {

/// In the order of DType. NumPy has no bfloat16 but that of the package ml_dtypes.
constexpr std::array<int, 15> type_numbers{
    NPY_BOOL,   NPY_INT8, NPY_UINT8,  NPY_INT16, NPY_UINT16, NPY_INT32,  NPY_UINT32, NPY_INT64,
    NPY_UINT64, NPY_HALF, NPY_NOTYPE, NPY_FLOAT, NPY_DOUBLE, NPY_CFLOAT, NPY_CDOUBLE};

PyArrayObject* as_ndarray(nb::handle object) {
    return reinterpret_cast<PyArrayObject*>(object.ptr());
}

/// By NumPy's number.
constexpr auto own_types = [] {
    std::array<std::optional<DType>, NPY_HALF + 1> types;
    for (std::size_t i = 0; i < type_numbers.size(); ++i) {
        if (type_numbers.at(i) != NPY_NOTYPE) types.at(type_numbers.at(i)) = static_cast<DType>(i);
    }
    types[NPY_LONGLONG] = DType::int64;
    types[NPY_ULONGLONG] = DType::uint64;
    return types;
}();

[[noreturn]] void refuse_type(PyArray_Descr* descriptor) {
    refuse(std::string("flopwise computes on bools, integers, floats of up to 64 bits, complex "
                       "numbers, times and structs of those, not on ") +
           nb::str(nb::handle(reinterpret_cast<PyObject*>(descriptor))).c_str());
}

DType type_of(PyArray_Descr* descriptor) {
    const auto number = static_cast<std::size_t>(descriptor->type_num);
    if (number < own_types.size() && own_types[number]) return *own_types[number];
    if (std::string_view(descriptor->typeobj->tp_name) != "ml_dtypes.bfloat16")
        refuse_type(descriptor);
    return DType::bfloat16;
}

/// NumPy counts an array as aligned only if its strides are too.
bool is_usable(PyArrayObject* array) {
    return PyArray_ISALIGNED(array) && PyArray_ISNOTSWAPPED(array);
}

Arg typed_number_of(nb::handle scalar) {
    if (PyArray_IsScalar(scalar.ptr(), LongDouble)) return Arg::typed(nb::cast<double>(scalar));
    const nb::object descriptor = checked(PyArray_DescrFromScalar(scalar.ptr()));
    const DType type = type_of(reinterpret_cast<PyArray_Descr*>(descriptor.ptr()));
    if (type == DType::bfloat16)
        return Arg::typed(
            PyArray_DATA(as_ndarray(checked(PyArray_FromScalar(scalar.ptr(), nullptr)))), type);
    std::array<std::uint64_t, 2> bits{};
    PyArray_ScalarAsCtype(scalar.ptr(), bits.data());
    return Arg::typed(bits.data(), type);
}

nb::object structs_module() {
    return nb::module_::import_("flopwise._structs");
}

struct Element {
    Struct fields;
    /// 0 if some field is out of place, or has its bytes swapped.
    std::int64_t alignment;
};

/// For a dtype that is complex, is a time or has fields.
const Element& element_of(nb::handle dtype) {
    // The GIL guards it.
    static constinit PyObject* known = nullptr;
    if (known == nullptr) known = PyDict_New();
    if (PyObject* kept = PyDict_GetItem(known, dtype.ptr()))
        return *static_cast<const Element*>(nb::borrow<nb::capsule>(kept).data());
    const auto ask = [&](const char* name) {
        return call_python(structs_module().attr(name), nb::make_tuple(dtype));
    };
    auto made =
        std::make_unique<Element>(Element{{{}, nb::cast<std::int64_t>(dtype.attr("itemsize"))},
                                          nb::cast<std::int64_t>(ask("alignment_of"))});
    for (const nb::handle field : ask("fields_of")) {
        made->fields.fields.push_back({nb::cast<std::string>(field[0]), dtype_of_object(field[1]),
                                       nb::cast<std::int64_t>(field[2]), nb::cast<Shape>(field[3]),
                                       nb::cast<Shape>(field[4])});
    }
    nb::borrow<nb::dict>(known)[dtype] = nb::capsule(made.get());
    return *made.release();
}

const Element& element_of(PyArrayObject* array) {
    return element_of(reinterpret_cast<PyObject*>(PyArray_DESCR(array)));
}

/// NumPy knows that only of a struct that was made with align=True.
bool has_fields_in_place(PyArrayObject* array) {
    auto low_bits = reinterpret_cast<std::intptr_t>(PyArray_DATA(array));
    for (int axis = 0; axis < PyArray_NDIM(array); ++axis) low_bits |= PyArray_STRIDE(array, axis);
    const std::int64_t alignment = element_of(array).alignment;
    return alignment != 0 && low_bits % alignment == 0;
}

bool is_composite(PyArrayObject* array) {
    return PyArray_ISCOMPLEX(array) || PyArray_ISDATETIME(array) || PyArray_TYPE(array) == NPY_VOID;
}

}  // namespace

void import_numpy() {
    if (_import_array() < 0) throw nb::python_error();
    ndarray_class = &PyArray_Type;
}

bool is_ndarray(nb::handle object) {
    return PyArray_Check(object.ptr());
}

bool is_numpy_scalar(nb::handle object) {
    return PyArray_IsScalar(object.ptr(), Generic);
}

bool is_bare(nb::handle object, int depth) {
    PyObject* pointer = object.ptr();
    if (PyFloat_CheckExact(pointer) || PyLong_Check(pointer) || PyArray_CheckExact(pointer) ||
        PyComplex_CheckExact(pointer))
        return true;
    if (!PyList_CheckExact(pointer) && !PyTuple_CheckExact(pointer)) return is_numpy_scalar(object);
    // A list may hold itself.
    return depth < NPY_MAXDIMS &&
           std::ranges::all_of(
               std::span(PySequence_Fast_ITEMS(pointer), PySequence_Fast_GET_SIZE(pointer)),
               [&](PyObject* item) { return is_bare(item, depth + 1); });
}

/// Converts or copies what is not an ndarray that can be used where it lies.
void Given::make_usable(nb::handle object, bool is_written) {
    if (!is_ndarray(object)) {
        if (is_written)
            refuse(std::string("an output must be an array, not ") +
                   nb::type_name(object.type()).c_str());
        kept_ = checked(
            into_python([&] { return PyArray_FromAny(object.ptr(), nullptr, 0, 0, 0, nullptr); }));
        // Its __array__ may have given a masked array.
        if (!is_exact_ndarray(kept_)) kept_ = ask_inputs("plain", kept_);
    }
    elements_.is_writable = PyArray_ISWRITEABLE(as_ndarray(kept_));
    if (PyDataType_HASFIELDS(PyArray_DESCR(as_ndarray(kept_))) ||
        PyArray_ISDATETIME(as_ndarray(kept_))) {
        if (has_fields_in_place(as_ndarray(kept_))) return;
        if (is_written) original_ = kept_;
        kept_ = call_python(structs_module().attr("aligned_copy"), nb::make_tuple(kept_));
        return;
    }
    const DType type = type_of(PyArray_DESCR(as_ndarray(kept_)));
    if (!is_usable(as_ndarray(kept_))) {
        const nb::object original = kept_;
        kept_ = checked(into_python([&] {
            return PyArray_FromArray(
                as_ndarray(original),
                reinterpret_cast<PyArray_Descr*>(numpy_dtype(type).release().ptr()),
                NPY_ARRAY_ENSURECOPY);
        }));
        if (is_written) original_ = original;
    }
}

void Given::view_numpy(nb::handle object, bool is_written) {
    kept_ = nb::borrow(object);
    if (is_exact_ndarray(object) && is_usable(as_ndarray(object)) &&
        PyArray_TYPE(as_ndarray(object)) != NPY_VOID) {
        elements_.is_writable = PyArray_ISWRITEABLE(as_ndarray(object));
    } else {
        make_usable(object, is_written);
    }
    PyArrayObject* array = as_ndarray(kept_);
    // Its strides then count bytes.
    if (is_composite(array)) elements_.element = &element_of(array).fields;
    const DType type = elements_.dtype =
        is_composite(array) ? DType::uint8 : type_of(PyArray_DESCR(array));
    elements_.data = PyArray_DATA(array);
    set_rank(PyArray_NDIM(array));
    const int shift = std::countr_zero(static_cast<unsigned>(size_of(type)));
    for (int axis = 0; axis < PyArray_NDIM(array); ++axis) {
        shape_[axis] = PyArray_DIM(array, axis);
        strides_[axis] = PyArray_STRIDE(array, axis) >> shift;
    }
}

void Given::copy_back() const {
    if (into_python([&] { return PyArray_CopyInto(as_ndarray(original_), as_ndarray(kept_)); }) < 0)
        throw nb::python_error();
}

std::optional<Arg> number_of(nb::handle object) {
    PyObject* pointer = object.ptr();
    if (PyArray_CheckExact(pointer)) return std::nullopt;
    if (PyBool_Check(pointer)) return Arg(pointer == Py_True);
    if (PyLong_Check(pointer)) {
        if (std::int64_t whole = 0; nb::try_cast(object, whole)) return Arg(whole);
        if (std::uint64_t whole = 0; nb::try_cast(object, whole)) return Arg(whole);
        return Arg(nb::cast<double>(checked(PyNumber_Float(pointer))));
    }
    if (!PyFloat_CheckExact(pointer) && PyArray_IsScalar(pointer, Generic)) {
        const bool has_fields = PyArray_IsScalar(pointer, Void) ||
                                PyArray_IsScalar(pointer, Datetime) ||
                                PyArray_IsScalar(pointer, Timedelta);
        return has_fields ? std::nullopt : std::optional(typed_number_of(object));
    }
    if (PyFloat_Check(pointer)) return Arg(PyFloat_AS_DOUBLE(pointer));
    if (PyComplex_Check(pointer))
        return Arg(std::complex(PyComplex_RealAsDouble(pointer), PyComplex_ImagAsDouble(pointer)));
    return std::nullopt;
}

nb::object ndarray_over(ForeignArray elements, nb::handle dtype, nb::object base) {
    for (std::int64_t& stride : elements.strides)
        stride *= elements.element != nullptr ? 1 : size_of(elements.dtype);
    static_assert(sizeof(npy_intp) == sizeof(std::int64_t));
    nb::object view = checked(PyArray_NewFromDescr(
        &PyArray_Type, reinterpret_cast<PyArray_Descr*>(dtype.inc_ref().ptr()),
        static_cast<int>(elements.shape.size()), reinterpret_cast<npy_intp*>(elements.shape.data()),
        reinterpret_cast<npy_intp*>(elements.strides.data()), elements.data,
        elements.is_writable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
    if (PyArray_SetBaseObject(as_ndarray(view), base.release().ptr()) < 0) throw nb::python_error();
    return view;
}

nb::object keeper_of(const Array& array) {
    return nb::capsule(new Array(array),
                       [](void* kept) noexcept { delete static_cast<Array*>(kept); });
}

nb::object to_numpy(const Array& array) {
    return ndarray_over(lend(array), numpy_dtype(array), keeper_of(array));
}

Ndarray::Ndarray(nb::handle object)
    : data(PyArray_BYTES(as_ndarray(object))),
      shape(reinterpret_cast<const std::int64_t*>(PyArray_DIMS(as_ndarray(object))),
            PyArray_NDIM(as_ndarray(object))),
      strides(reinterpret_cast<const std::int64_t*>(PyArray_STRIDES(as_ndarray(object))),
              shape.size()),
      item_size(PyArray_ITEMSIZE(as_ndarray(object))),
      base(PyArray_BASE(as_ndarray(object))),
      dtype(reinterpret_cast<PyObject*>(PyArray_DESCR(as_ndarray(object)))),
      is_writable(PyArray_ISWRITEABLE(as_ndarray(object))) {
    const auto number = static_cast<std::size_t>(PyArray_TYPE(as_ndarray(object)));
    is_plain = number < own_types.size() && own_types[number] && is_usable(as_ndarray(object)) &&
               shape.size() < 16;
}

nb::object ndarray_of_scalar(nb::handle scalar) {
    return checked(PyArray_FromScalar(scalar.ptr(), nullptr));
}

nb::object scalar_of(nb::handle ndarray) {
    return checked(PyArray_Return(as_ndarray(ndarray.inc_ref())));
}

nb::object to_numpy_result(const Array& array) {
    return checked(PyArray_Return(as_ndarray(to_numpy(array).release())));
}

DType dtype_of_object(nb::handle dtype) {
    if (nb::isinstance<nb::str>(dtype) && dtype.equal(nb::str("bfloat16"))) return DType::bfloat16;
    PyArray_Descr* descriptor = nullptr;
    if (PyArray_DescrConverter(dtype.ptr(), &descriptor) == 0) {
        PyErr_Clear();
        refuse(std::string("unknown dtype ") + nb::repr(dtype).c_str());
    }
    const nb::object kept = checked(descriptor);
    return type_of(descriptor);
}

nb::object numpy_dtype(const Array& array) {
    const Struct* element = array.element();
    if (element == nullptr) return numpy_dtype(array.dtype());
    nb::list fields;
    for (const auto& [name, type, offset, shape, strides] : element->fields) {
        fields.append(nb::make_tuple(name, numpy_dtype(type), offset, nb::tuple(nb::cast(shape)),
                                     nb::tuple(nb::cast(strides))));
    }
    return call_python(structs_module().attr("dtype_of"),
                       nb::make_tuple(nb::tuple(fields), element->size));
}

Array empty_array(const Device& device, const Shape& shape, nb::handle dtype) {
    const nb::object own = call_python(structs_module().attr("native"), nb::make_tuple(dtype));
    if (own.is_none())
        return unlocked([&, type = dtype_of_object(dtype)] { return device.empty(shape, type); });
    return unlocked(
        [&, &element = element_of(own).fields] { return device.empty(shape, element); });
}

nb::object numpy_dtype(DType type) {
    if (type == DType::bfloat16) return call_python(structs_module().attr("bfloat16"), nb::tuple());
    return checked(PyArray_DescrFromType(type_numbers.at(static_cast<int>(type))));
}

}  // namespace fw::python
