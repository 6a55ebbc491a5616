// What the parts of the module share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <atomic>
#include <flopwise/flopwise.hpp>
#include <numeric>

#include "interpreter.h"

namespace fw::python {

using namespace nb::literals;

[[noreturn]] inline void refuse(const std::string& message) {
    throw Error(ErrorKind::argument, message);
}

inline constinit PyTypeObject* ndarray_class = nullptr;

/// Of no subclass.
inline bool is_exact_ndarray(nb::handle object) {
    return Py_IS_TYPE(object.ptr(), ndarray_class) != 0;
}

/// Whatever a Python object stands for as an array, for as long as that object lasts.
class Given {
public:
    /// A tensor is on CUDA, and its library has told us its stream. Others there come by DLPack.
    enum class Origin : std::uint8_t { host, flopwise, tensor, dlpack };

    /// `is_written` refuses what could only be copied, such as a list. The first tensor sets a
    /// `stream` that is 0. Without one, or on another, a tensor is shared by DLPack.
    Given(nb::handle object, bool is_written, std::uintptr_t* stream = nullptr) {
        is_exact_ndarray(object) ? view_numpy(object, is_written)
                                 : take_other(object, is_written, stream);
    }

    Origin origin = Origin::host;

    /// It points into this.
    Arg arg() {
        if (own_ != nullptr) return *own_;
        if (shared_) return *shared_;
        point(elements_);
        return elements_;
    }
    Array array() const;
    /// Of an ndarray. It points into this.
    const ArrayRef& elements() {
        point(elements_);
        return elements_;
    }
    bool is_copy() const { return original_.is_valid(); }
    /// Whether a call may return before the device has finished with it.
    bool can_stay_queued() const {
        return origin == Origin::tensor || (origin == Origin::flopwise && own_->device().is_gpu());
    }
    /// Copies what has been written back to the original, if there is one.
    void write_back() const {
        if (original_.is_valid()) copy_back();
    }

private:
    void take_other(nb::handle object, bool is_written, std::uintptr_t* stream);
    void make_usable(nb::handle object, bool is_written);
    void view_numpy(nb::handle object, bool is_written);
    bool view_tensor(nb::handle viewer, nb::handle object, std::uintptr_t& stream);
    void copy_back() const;
    void point(ArrayRef& elements) const {
        elements.shape = {shape_.data(), rank_};
        elements.strides = {strides_.data(), rank_};
    }
    void set_rank(std::size_t rank) {
        if (rank > shape_.size()) refuse_rank();
        rank_ = rank;
    }
    [[noreturn]] void refuse_rank() const;

    const Array* own_ = nullptr;
    std::optional<Array> shared_;
    /// If it is neither of those. Another thread could reshape the object while the GIL is free, so
    /// the lengths and strides are copies.
    ArrayRef elements_;
    std::size_t rank_ = 0;
    std::array<std::int64_t, 16> shape_;
    std::array<std::int64_t, 16> strides_;
    nb::object kept_;
    /// A NumPy array that flopwise could not use where it was, so that `kept_` is a copy.
    nb::object original_;
};

/// Whether it is of Dask, pandas, xarray, Polars or Arrow, so that flopwise._inputs takes the call.
bool is_special(nb::handle object);

/// Null unless it is a flopwise.Array.
const Array* as_array(nb::handle object);
/// As a flopwise.Array.
nb::object object_for(const Array& array);

// numpy.cpp
/// What an ndarray is like, while it is not changed.
struct Ndarray {
    explicit Ndarray(nb::handle object);

    std::int64_t size() const {
        return std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
    }
    /// The bytes that its elements lie between.
    std::pair<const char*, const char*> extent() const {
        std::pair<const char*, const char*> ends{data, data + (size() > 0 ? item_size : 0)};
        for (std::size_t axis = 0; axis < shape.size() && size() > 0; ++axis)
            (strides[axis] < 0 ? ends.first : ends.second) += (shape[axis] - 1) * strides[axis];
        return ends;
    }

    char* data;
    std::span<const std::int64_t> shape;
    /// In bytes.
    std::span<const std::int64_t> strides;
    std::int64_t item_size;
    nb::handle base;
    nb::handle dtype;
    bool is_writable;
    /// Numbers that flopwise can compute on where they lie.
    bool is_plain = false;
};

void import_numpy();
bool is_ndarray(nb::handle object);
/// Whether it is a number or an ndarray of no subclass, or lists and tuples of those, and so has
/// nothing to lose in becoming an ndarray.
bool is_bare(nb::handle object, int depth = 0);
bool is_numpy_scalar(nb::handle object);
/// Python's numbers, and NumPy's.
std::optional<Arg> number_of(nb::handle object);
/// A host array, with no copy. Throws if it holds the outcome of a failed launch.
nb::object to_numpy(const Array& array);
nb::object copy_to_numpy(const Array& array);
/// `base` keeps the elements.
nb::object ndarray_over(ForeignArray elements, nb::handle dtype, nb::object base);
nb::object keeper_of(const Array& array);
nb::object ndarray_of_scalar(nb::handle scalar);
/// Of one that has no axes.
nb::object scalar_of(nb::handle ndarray);
/// A number, if it has no axes.
nb::object to_numpy_result(const Array& array);
DType dtype_of_object(nb::handle dtype);
nb::object numpy_dtype(DType type);
nb::object numpy_dtype(const Array& array);
Array empty_array(const Device& device, const Shape& shape, nb::handle dtype);

// dlpack.cpp
/// Nothing unless it is on a GPU, or `takes_host`.
std::optional<Array> from_dlpack(nb::handle object, bool takes_host);
void bind_dlpack(nb::module_& module);

/// A number, or a sequence of them.
Shape shape_of(nb::handle lengths);
Precision precision_named(std::string_view name);

/// Raises those that the library has given since the last time.
void issue_warnings();
inline constinit std::atomic<bool> has_warnings = false;

/// Does that at the end of a scope, unless an error is on its way.
struct WarningsRaised {
    ~WarningsRaised() noexcept(false) {
        if (has_warnings && std::uncaught_exceptions() == 0) issue_warnings();
    }
};

/// Runs it without the GIL.
template <class Action>
auto unlocked(const Action& action) {
    const WarningsRaised at_the_end;
    const Unlocked released;
    return action();
}

/// Sets Python's error from the exception that is being handled.
void raise_current();

/// From flopwise._syntax's nested tuples.
ast::Module module_of(nb::handle tree);

void bind_arrays(nb::module_& module);
void bind_functions(nb::module_& module);
void bind_subscripts(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_events(nb::module_& module);

}  // namespace fw::python

// NOLINTBEGIN(readability-identifier-naming): nanobind's names
template <>
struct nanobind::detail::type_caster<fw::Array> {
    using Value = fw::Array;
    static constexpr auto Name = const_name("Array");
    template <class T>
    using Cast = const fw::Array&;
    template <class T>
    static constexpr bool can_cast() {
        return true;
    }

    bool from_python(handle object, std::uint32_t /*flags*/, cleanup_list* /*list*/) noexcept try {
        return (array = fw::python::as_array(object)) != nullptr;
    } catch (const std::exception&) {
        return false;
    }
    static handle from_cpp(const fw::Array& own, rv_policy /*policy*/,
                           cleanup_list* /*list*/) noexcept try {
        return fw::python::object_for(own).release();
    } catch (const std::exception&) {
        return {};
    }
    explicit operator const fw::Array&() const { return *array; }

    const fw::Array* array = nullptr;
};
// NOLINTEND(readability-identifier-naming)
