#include "numpy_call.h"

namespace fw::python {
namespace {

constexpr int deepest = 8;

bool is_container(nb::handle object) {
    return PyTuple_CheckExact(object.ptr()) || PyList_CheckExact(object.ptr());
}

nb::object uploaded(const Device& device, nb::handle ndarray, bool is_scalar) {
    const Array host = Given(ndarray, false).array();
    return ArrayObject::of(unlocked([&] { return device.upload(host); }), is_scalar);
}

/// Most calls have few arguments, which then need no allocation.
template <class T>
class Few {
public:
    void add(T item) {
        if (count_ == near_.size()) far_.assign(near_.begin(), near_.end());
        count_ < near_.size() ? void(near_[count_] = item) : far_.push_back(item);
        ++count_;
    }
    std::span<T> all() {
        return count_ <= near_.size() ? std::span(near_).first(count_) : std::span(far_);
    }

private:
    std::array<T, 6> near_{};
    std::vector<T> far_;
    std::size_t count_ = 0;
};

class NumpyCall {
public:
    NumpyCall(nb::handle function, const Arguments& arguments, nb::handle named)
        : function_(function), arguments_(arguments), named_(named) {}

    nb::object run(Effect effect) {
        for (PyObject* value : arguments_.values) find_arrays(value, 0);
        if (is_traced_ && effect == Effect::writes) refuse_derivative();
        if (remote_ != nullptr) return run_on_mirrors(effect);
        if (effect == Effect::writes) {
            for (PyObject* array : arrays_.all()) ArrayObject::in(array)->prepare_to_write();
        }
        return wrapped(call(), effect, 0);
    }

private:
    [[noreturn]] void refuse_derivative() const {
        refuse("'" + nb::cast<std::string>(named_.attr("__name__")) +
               "' would run in NumPy here, and so has no derivative");
    }

    /// Whether it is, or may be, numbers that vary smoothly with the arguments.
    bool has_floats(nb::handle result) {
        if (is_container(result) || PyTuple_Check(result.ptr()))
            return std::any_of(result.begin(), result.end(),
                               [&](nb::handle item) { return has_floats(item); });
        if (is_exact_ndarray(result) && owner_of(result) != nullptr) return false;
        if (is_ndarray(result) || is_numpy_scalar(result))
            return !is_one_of_kinds(result, "biu") &&
                   nb::cast<std::int64_t>(result.attr("size")) > 0;
        return PyFloat_Check(result.ptr()) || PyComplex_Check(result.ptr()) ||
               PyBytes_Check(result.ptr());
    }

    static bool is_one_of_kinds(nb::handle array, std::string_view kinds) {
        return kinds.find(nb::cast<std::string_view>(array.attr("dtype").attr("kind"))) !=
               kinds.npos;
    }

    void find_arrays(nb::handle value, int depth) {
        if (ArrayObject* array = ArrayObject::in(value)) {
            arrays_.add(value.ptr());
            if (array->is_remote()) remote_ = array;
            is_traced_ = is_traced_ || array->is_traced();
        } else if (is_ndarray(value)) {
            others_.add(value.ptr());
        } else if (is_container(value) && depth < deepest) {
            for (const nb::handle item : value) find_arrays(item, depth + 1);
        }
    }

    static nb::object unwrapped(nb::handle value, int depth) {
        if (ArrayObject* array = ArrayObject::in(value)) return array->for_numpy();
        if (!is_container(value) || depth == deepest) return nb::borrow(value);
        const auto may_hold_one = [](PyObject* item) {
            return ArrayObject::in(item) != nullptr || is_container(item);
        };
        if (std::ranges::none_of(std::span(PySequence_Fast_ITEMS(value.ptr()),
                                           PySequence_Fast_GET_SIZE(value.ptr())),
                                 may_hold_one))
            return nb::borrow(value);
        nb::list items;
        for (const nb::handle item : value) items.append(unwrapped(item, depth + 1));
        return PyTuple_CheckExact(value.ptr()) ? nb::object(nb::tuple(items)) : items;
    }

    nb::object call() {
        struct Held {
            ~Held() {
                for (PyObject* value : values.all()) Py_DECREF(value);
            }
            Few<PyObject*> values;
        } held;
        for (PyObject* value : arguments_.values)
            held.values.add(unwrapped(value, 0).release().ptr());
        return checked(into_python([&] {
            return PyObject_Vectorcall(function_.ptr(), held.values.all().data(),
                                       arguments_.by_position().size(), arguments_.names);
        }));
    }

    ArrayObject* owner_of(nb::handle ndarray) {
        for (PyObject* array : arrays_.all()) {
            if ((!ArrayObject::in(array)->is_scalar() || is_traced_) &&
                ArrayObject::in(array)->owner_holds(Ndarray(ndarray)))
                return ArrayObject::in(array);
        }
        return nullptr;
    }

    bool are_views(nb::handle result) {
        if (is_exact_ndarray(result)) return owner_of(result) != nullptr;
        if (!is_container(result)) return false;
        return std::all_of(result.begin(), result.end(),
                           [&](nb::handle item) { return are_views(item); });
    }

    nb::object run_on_mirrors(Effect effect) {
        if (effect == Effect::views) {
            if (nb::object result = call(); are_views(result))
                return wrapped(std::move(result), effect, 0);
        }
        std::vector<std::pair<ArrayObject*, nb::object>> watched;
        const auto bytes_of = [](ArrayObject* array) {
            return call_python(array->host().attr("tobytes"), nb::tuple());
        };
        for (PyObject* object : arrays_.all()) {
            ArrayObject* array = ArrayObject::in(object);
            array->is_remote() ? array->fill_mirror() : array->prepare_to_write();
            if (array->is_remote() && effect == Effect::writes)
                watched.emplace_back(array, bytes_of(array));
        }
        nb::object result = call();
        for (const auto& [array, before] : watched) {
            if (bytes_of(array).equal(before)) continue;
            Given changed(array->host(), false);
            unlocked(
                [&, &target = array->array(), value = changed.arg()] { assign(target, value); });
        }
        return wrapped(std::move(result), effect, 0);
    }

    /// Whether somebody else may have its elements.
    bool is_foreign(const Ndarray& own) {
        nb::handle base = own.base;
        while (base.is_valid() && is_ndarray(base)) base = Ndarray(base).base;
        return base.is_valid() || std::ranges::any_of(others_.all(), [&](PyObject* other) {
                   const auto [begin, end] = Ndarray(other).extent();
                   return own.extent().first < end && begin < own.extent().second;
               });
    }

    nb::object wrapped_ndarray(nb::object result, Effect effect) {
        for (PyObject* array : arrays_.all()) {
            if (ArrayObject::in(array)->is_host(result)) return nb::borrow(array);
        }
        const Ndarray own(result);
        if (ArrayObject* owner = own.base.is_valid() ? owner_of(result) : nullptr)
            return owner->view(std::move(result));
        const bool is_given = std::ranges::count(others_.all(), result.ptr()) > 0;
        if (is_given || (own.base.is_valid() && is_foreign(own))) {
            for (PyObject* array : is_given ? std::span<PyObject*>() : arrays_.all())
                ArrayObject::in(array)->expose();
            if (!own.is_plain || scope.is_in_jit || (is_given && effect != Effect::views))
                return result;
            nb::object shared = ArrayObject::adopting(std::move(result));
            ArrayObject::in(shared)->expose();
            return shared;
        }
        if (!own.is_plain) return result;
        if (remote_ != nullptr) return uploaded(remote_->array().device(), result, false);
        return scope.device != nullptr ? uploaded(*scope.device, result, false)
                                       : ArrayObject::adopting(std::move(result));
    }

    nb::object wrapped(nb::object result, Effect effect, int depth) {
        if (is_traced_ && depth == 0 && has_floats(result)) refuse_derivative();
        if (is_exact_ndarray(result)) return wrapped_ndarray(std::move(result), effect);
        if (is_numpy_scalar(result)) return returned_scalar(std::move(result), remote_);
        // A subclass's array, such as a masked one, may be a view.
        if (ArrayObject* owner = is_ndarray(result) ? owner_of(result) : nullptr) owner->expose();
        const bool is_tuple = PyTuple_Check(result.ptr());
        if ((!is_tuple && !PyList_CheckExact(result.ptr())) || depth == deepest) return result;
        const auto is_array = [](PyObject* item) {
            return is_ndarray(item) || is_numpy_scalar(item);
        };
        const std::span items(PySequence_Fast_ITEMS(result.ptr()),
                              PySequence_Fast_GET_SIZE(result.ptr()));
        if (std::ranges::none_of(items, is_array)) return result;
        nb::list all;
        for (PyObject* item : items) all.append(wrapped(nb::borrow(item), effect, depth + 1));
        if (!is_tuple) return all;
        return PyTuple_CheckExact(result.ptr()) ? nb::tuple(all)
                                                : call_python(result.type(), nb::tuple(all));
    }

    nb::handle function_;
    const Arguments& arguments_;
    nb::handle named_;
    bool is_traced_ = false;
    Few<PyObject*> arrays_;
    /// The ndarrays among the arguments.
    Few<PyObject*> others_;
    ArrayObject* remote_ = nullptr;
};

}  // namespace

nb::object returned_scalar(nb::object scalar, ArrayObject* remote) {
    if (scope.is_in_jit) return scalar;
    nb::object ndarray = ndarray_of_scalar(scalar);
    if (!Ndarray(ndarray).is_plain) return scalar;
    return remote != nullptr ? uploaded(remote->array().device(), ndarray, true)
                             : ArrayObject::adopting(std::move(ndarray), true);
}

nb::object call_numpy(nb::handle function, const Arguments& arguments, Effect effect,
                      nb::handle named) {
    return NumpyCall(function, arguments, named).run(effect);
}

}  // namespace fw::python
