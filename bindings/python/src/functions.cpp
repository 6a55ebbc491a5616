// The class Function: one of NumPy's functions, operators or methods, which flopwise takes over
// where that pays.
#include <structmember.h>

#include <numeric>
#include <utility>

#include "numpy_call.h"

namespace fw::python {
namespace {

constexpr std::size_t most_operands = 5;

/// How many elements a function works on, from its arguments.
enum class Work : std::uint8_t { largest, broadcast, outer, all_but_first };

struct FunctionObject {
    PyObject base;
    vectorcallfunc call;
    PyObject* dict;
    PyObject* numpy;
    /// A callable that may return NotImplemented, or None.
    PyObject* native;
    /// The name of what a call with only its inputs records, or None.
    PyObject* ufunc;
    /// With no more positional arguments than this, and no out=, it changes none.
    Py_ssize_t inputs;
    Work work;
    bool views;
    bool is_reflected;
};

/// How many operations the native function that is running has recorded, or -1 outside one.
constinit thread_local int operations_within = -1;

/// What a call's arrays are like, as far as the choice of who runs it goes.
struct Survey {
    void add(nb::handle value, bool is_nested = false) {
        ArrayObject* array = ArrayObject::in(value);
        const nb::handle ndarray = array != nullptr ? array->known_host() : value;
        is_remote = is_remote || (array != nullptr && array->is_remote());
        is_traced = is_traced || (array != nullptr && array->is_traced());
        if (array != nullptr && !ndarray.is_valid()) {
            add_size(array->size());
            if (array->is_pending()) largest_pending = std::max(largest_pending, array->size());
        } else if (is_exact_ndarray(ndarray)) {
            add_shape(Ndarray(ndarray).shape);
        } else if (!is_nested &&
                   (PyTuple_CheckExact(value.ptr()) || PyList_CheckExact(value.ptr()))) {
            for (const nb::handle item : value) add(item, true);
        }
    }

    void add_shape(std::span<const std::int64_t> shape) {
        std::int64_t size = 1;
        for (std::size_t i = 0; i < shape.size(); ++i) {
            size *= shape[shape.size() - 1 - i];
            if (i < lengths.size()) lengths[i] = std::max(lengths[i], shape[shape.size() - 1 - i]);
        }
        add_size(size);
    }

    void add_size(std::int64_t size) {
        largest = std::max(largest, size);
        product *= static_cast<double>(size);
    }

    /// Of the result, roughly.
    std::int64_t size(const FunctionObject& function) const {
        double all = function.work == Work::outer ? product : 0;
        if (function.work == Work::broadcast)
            all = std::accumulate(lengths.begin(), lengths.end(), 1.0, std::multiplies());
        return std::max(largest, static_cast<std::int64_t>(std::min(all, 0x1p60)));
    }

    /// From the last axis.
    std::array<std::int64_t, 4> lengths{1, 1, 1, 1};
    double product = 1;
    std::int64_t largest = 0;
    std::int64_t largest_pending = 0;
    bool is_remote = false;
    bool is_traced = false;
};

bool is_operand(nb::handle value) {
    int overflow = 0;
    if (PyLong_Check(value.ptr())) PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    return overflow == 0 && (ArrayObject::in(value) != nullptr || is_bare(value));
}

/// NotImplemented for what flopwise refuses, which NumPy then computes, or refuses in its own
/// words.
template <class Action>
nb::object recorded(std::span<PyObject* const> operands, const Action& action) try {
    if (operands.size() > most_operands || !std::ranges::all_of(operands, is_operand))
        return nb::not_implemented();
    std::array<std::optional<Given>, most_operands> arrays;
    std::array args{Arg(0), Arg(0), Arg(0), Arg(0), Arg(0)};
    for (std::size_t i = 0; i < operands.size(); ++i) {
        const std::optional<Arg> number =
            ArrayObject::in(operands[i]) != nullptr ? std::nullopt : number_of(operands[i]);
        args.at(i) = number ? *number : arrays.at(i).emplace(operands[i], false).arg();
    }
    if (operations_within >= 0)
        recording().site = (recording().site & ~std::uint64_t{0xff}) | (++operations_within & 0xff);
    return action(std::span<const Arg>(args).first(operands.size()));
} catch (const Error& error) {
    if (error.kind() != ErrorKind::kernel && error.kind() != ErrorKind::argument) throw;
    return nb::not_implemented();
}

nb::object record_ufunc(nb::handle name, std::span<PyObject* const> operands) {
    return recorded(
        operands, [&, function = nb::cast<std::string_view>(name)](std::span<const Arg> args) {
            return ArrayObject::of(unlocked([&] { return ufunc(function, args); }), true);
        });
}

nb::object call_native(const FunctionObject& function, const Arguments& arguments) {
    if (function.ufunc != Py_None && arguments.names == nullptr &&
        std::ssize(arguments.values) == function.inputs)
        return record_ufunc(function.ufunc, arguments.values);
    if (function.native == Py_None) return nb::not_implemented();
    const bool is_outermost = operations_within < 0;
    operations_within = std::max(operations_within, 0);
    PyObject* result = into_python([&] {
        return PyObject_Vectorcall(function.native, arguments.values.data(),
                                   arguments.by_position().size(), arguments.names);
    });
    if (is_outermost) operations_within = -1;
    return checked(result);
}

Effect effect_of(const FunctionObject& function, const Arguments& arguments) {
    bool writes = std::ssize(arguments.by_position()) > function.inputs;
    for (Py_ssize_t i = 0; std::cmp_less(i, arguments.named()); ++i)
        writes = writes ||
                 PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(arguments.names, i), "out") == 0;
    return writes ? Effect::writes : (function.views ? Effect::views : Effect::reads);
}

bool is_worth_recording(const FunctionObject& function, const Survey& survey, std::int64_t size) {
    // One that is written in Python costs more to record.
    const bool may_pay = function.ufunc != Py_None || size >= 8 * scope.least_size;
    const std::uint64_t site = recording().site = current_site();
    if (scope.observer != nullptr) tell_observer("site", nb::int_(site));
    return (may_pay && has_earned_compiling(site, size)) || survey.is_remote || survey.is_traced ||
           scope.compiles_at_once || survey.largest_pending >= scope.least_size;
}

nb::object dispatch(nb::handle self, const Arguments& arguments) {
    const auto& function = *reinterpret_cast<FunctionObject*>(self.ptr());
    Survey survey;
    for (PyObject* const& value : arguments.values) {
        survey.add(value);
        if (function.work == Work::all_but_first && &value == arguments.values.data() &&
            !survey.is_remote && !survey.is_traced)
            survey = {};
    }
    const std::int64_t size = survey.size(function);
    const bool is_large = size >= scope.least_size || survey.is_remote || survey.is_traced;
    scope.has_met_large = scope.has_met_large || is_large;
    const bool is_within = operations_within >= 0;
    const bool has_native = function.native != Py_None || function.ufunc != Py_None;
    if (has_native && (is_large || is_within) && survey.largest > 0 && !are_errors_trapped()) {
        if (!is_within && !is_worth_recording(function, survey, size))
            return call_numpy(function.numpy, arguments, effect_of(function, arguments), self);
        for (PyObject* value : arguments.values) {
            // Only the interpreter's stack has it.
            ArrayObject* array = Py_REFCNT(value) == 1 ? ArrayObject::in(value) : nullptr;
            if (array != nullptr && array->is_pending()) mark_temporary(array->array());
        }
        if (nb::object result = call_native(function, arguments); !result.is(nb::not_implemented()))
            return result;
    }
    if (is_large && !function.views && survey.largest > 0) tell_observer("fallback", self);
    return call_numpy(function.numpy, arguments, effect_of(function, arguments), self);
}

PyObject* call_function(PyObject* self, PyObject* const* values, std::size_t count,
                        PyObject* names) try {
    const std::size_t all =
        PyVectorcall_NARGS(count) + (names != nullptr ? PyTuple_GET_SIZE(names) : 0);
    if (!reinterpret_cast<FunctionObject*>(self)->is_reflected || all != 2)
        return dispatch(self, {{values, all}, names}).release().ptr();
    const std::array swapped{values[1], values[0]};
    return dispatch(self, {swapped, names}).release().ptr();
} catch (...) {
    raise_current();
    return nullptr;
}

nb::object make_function_class() {
    static std::array members{PyMemberDef{"__vectorcalloffset__", T_PYSSIZET,
                                          offsetof(FunctionObject, call), READONLY, nullptr},
                              PyMemberDef{"__dictoffset__", T_PYSSIZET,
                                          offsetof(FunctionObject, dict), READONLY, nullptr},
                              PyMemberDef()};
    static std::array properties{
        PyGetSetDef{"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr}, PyGetSetDef()};
    const auto bind = +[](PyObject* self, PyObject* owner, PyObject* /*type*/) {
        return owner != nullptr && owner != Py_None ? PyMethod_New(self, owner) : Py_NewRef(self);
    };
    const auto destroy = +[](PyObject* self) {
        const auto& own = *reinterpret_cast<FunctionObject*>(self);
        for (PyObject* part : {own.dict, own.numpy, own.native, own.ufunc,
                               reinterpret_cast<PyObject*>(Py_TYPE(self))})
            Py_XDECREF(part);
        PyObject_Free(self);
    };
    std::array slots{PyType_Slot{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                     PyType_Slot{Py_tp_descr_get, reinterpret_cast<void*>(bind)},
                     PyType_Slot{Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                     PyType_Slot{Py_tp_getset, properties.data()},
                     PyType_Slot{Py_tp_members, members.data()},
                     PyType_Slot()};
    PyType_Spec spec{"flopwise._core.Function", sizeof(FunctionObject), 0,
                     Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR |
                         Py_TPFLAGS_DISALLOW_INSTANTIATION,
                     slots.data()};
    return checked(PyType_FromSpec(&spec));
}

}  // namespace

void bind_functions(nb::module_& module) {
    const nb::handle type = make_function_class().release();
    module.attr("Function") = type;
    nb::enum_<Work>(module, "Work")
        .value("largest", Work::largest)
        .value("broadcast", Work::broadcast)
        .value("outer", Work::outer)
        .value("all_but_first", Work::all_but_first);
    module.def(
        "function",
        [type](nb::object numpy, nb::object native, nb::object ufunc, Py_ssize_t inputs, Work work,
               bool views, bool is_reflected) {
            nb::object made =
                checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0));
            auto& own = *reinterpret_cast<FunctionObject*>(made.ptr());
            own = {own.base,
                   call_function,
                   nullptr,
                   numpy.release().ptr(),
                   native.release().ptr(),
                   ufunc.release().ptr(),
                   inputs,
                   work,
                   views,
                   is_reflected};
            return made;
        },
        "numpy"_a, "native"_a.none() = nb::none(), nb::kw_only(), "ufunc"_a.none() = nb::none(),
        "inputs"_a = -1, "work"_a = Work::largest, "views"_a = false, "is_reflected"_a = false);
    module.def("ufunc", [](nb::handle name, const nb::args& operands) {
        return record_ufunc(name, {PySequence_Fast_ITEMS(operands.ptr()), operands.size()});
    });
    module.def("reduction", [](std::string_view name, nb::handle terms, std::vector<int> axes,
                               bool keeps_axes, int ddof) {
        return recorded(std::array{terms.ptr()}, [&](std::span<const Arg> /*args*/) {
            const Array array = Given(terms, false).array();
            return ArrayObject::of(
                unlocked([&] { return reduction(name, array, {axes, keeps_axes}, ddof); }), true);
        });
    });
    module.def(
        "along_axis",
        [](std::string_view name, nb::handle values, std::optional<int> axis) {
            return recorded(std::array{values.ptr()}, [&](std::span<const Arg> /*args*/) {
                const Array array = Given(values, false).array();
                return ArrayObject::of(unlocked([&] { return along_axis(name, array, axis); }),
                                       false);
            });
        },
        "name"_a, "values"_a, "axis"_a.none());
    module.def("compute", [](const std::vector<std::string>& formulas, const nb::args& operands) {
        return recorded(
            {PySequence_Fast_ITEMS(operands.ptr()), operands.size()},
            [&](std::span<const Arg> args) -> nb::object {
                nb::list results;
                for (const Array& result : unlocked([&] { return compute(formulas, args); }))
                    results.append(ArrayObject::of(result, true));
                return results;
            });
    });
    module.def("roll", [](nb::handle values, std::int64_t shift, int axis) {
        return recorded(std::array{values.ptr()}, [&](std::span<const Arg> /*args*/) {
            const Array array = Given(values, false).array();
            return ArrayObject::of(unlocked([&] { return roll(array, shift, axis); }), false);
        });
    });
    module.def("assign", [](const Array& target, nb::handle value) {
        return recorded(std::array{value.ptr()}, [&](std::span<const Arg> args) {
            unlocked([&] { assign(target, args[0]); });
            return nb::none();
        });
    });
    module.def(
        "is_pending",
        [](nb::handle value) {
            return ArrayObject::in(value) != nullptr && ArrayObject::in(value)->is_pending();
        },
        "value"_a.none());
    module.def("become", [](nb::handle target, nb::handle result) {
        return ArrayObject::in(target) != nullptr && ArrayObject::in(result) != nullptr &&
               ArrayObject::in(target)->become(*ArrayObject::in(result));
    });
    module.def("select_later", [](const Array& array, const Array& mask) {
        const std::optional<Array> kept = unlocked([&] { return select_later(array, mask); });
        return kept ? ArrayObject::of(*kept, false) : nb::none();
    });
    module.def("assign_selected", [](const Array& target, const Array& mask, const Array& value) {
        return unlocked([&] { return assign_selected(target, mask, value); });
    });
    bind_gradients(module);
    bind_scope(module);
    bind_subscripts(module);
}

}  // namespace fw::python
