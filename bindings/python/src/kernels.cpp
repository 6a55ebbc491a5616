// The class Kernel. nanobind's classes cannot have vectorcall, so it is written to Python's own
// API.
#include "call.h"

#include <structmember.h>

namespace fw::python {
namespace {

struct KernelObject {
    PyObject base;
    vectorcallfunc call;
    BoundKernel* bound;
};

constinit PyTypeObject* kernel_class = nullptr;

const BoundKernel& bound(nb::handle self) {
    if (!Py_IS_TYPE(self.ptr(), kernel_class)) refuse("a Kernel comes from flopwise.kernel");
    return *reinterpret_cast<KernelObject*>(self.ptr())->bound;
}

bool has_special(const Arguments& arguments) {
    return std::ranges::any_of(arguments.values, [](nb::handle value) {
        return !is_exact_ndarray(value) && is_special(value);
    });
}

/// Gives a call that has another library's labels or blocks to a function of flopwise._inputs.
nb::object delegated(const char* function, nb::handle self, const Arguments& arguments) {
    nb::list by_position;
    for (const nb::handle value : arguments.by_position()) by_position.append(value);
    const nb::dict by_name;
    for (Py_ssize_t i = 0; const nb::handle value : arguments.by_name())
        by_name[nb::handle(PyTuple_GET_ITEM(arguments.names, i++))] = value;
    return ask_inputs(function, self, nb::tuple(by_position), by_name);
}

nb::object run(nb::handle self, const Arguments& arguments) {
    return has_special(arguments) ? delegated("call", self, arguments)
                                  : Call(bound(self), arguments, true).run();
}

nb::object launch(nb::handle self, const Arguments& arguments) {
    return has_special(arguments) ? delegated("launch", self, arguments)
                                  : nb::cast(Call(bound(self), arguments, true).launch());
}

template <nb::object (*method)(nb::handle, const Arguments&)>
PyObject* vectorcall(PyObject* self, PyObject* const* values, std::size_t count,
                     PyObject* names) try {
    const std::size_t all =
        PyVectorcall_NARGS(count) + (names != nullptr ? PyTuple_GET_SIZE(names) : 0);
    return method(self, {{values, all}, names}).release().ptr();
} catch (...) {
    // Only a bound function has its exceptions translated.
    const nb::object thrower =
        nb::cpp_function([error = std::current_exception()] { std::rethrow_exception(error); });
    return PyObject_CallNoArgs(thrower.ptr());
}

template <nb::object (*method)(nb::handle, const Arguments&)>
PyMethodDef method_named(const char* name, const char* summary = nullptr) {
    const auto call =
        +[](PyObject* self, PyObject* const* values, Py_ssize_t count, PyObject* names) {
            return vectorcall<method>(self, values, count, names);
        };
    return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(call)),
            METH_FASTCALL | METH_KEYWORDS, summary};
}

nb::object wrap(const Kernel& kernel, nb::object recipe) {
    auto own = std::make_unique<BoundKernel>(kernel, std::move(recipe));
    nb::object made = checked(PyType_GenericAlloc(kernel_class, 0));
    auto* object = reinterpret_cast<KernelObject*>(made.ptr());
    object->call = vectorcall<run>;
    object->bound = own.release();
    return made;
}

void destroy(PyObject* self) {
    delete reinterpret_cast<KernelObject*>(self)->bound;
    PyObject_Free(self);
    Py_DECREF(kernel_class);
}

nb::tuple fields_of(const Step::Input& input) {
    nb::list view;
    for (const auto [first, step, axis] : input.view)
        view.append(nb::make_tuple(first, step, axis));
    return nb::make_tuple(input.is_step, input.number, input.rank, input.is_whole, view);
}

nb::object steps_of(nb::handle self, const Arguments& arguments) {
    const Call call(bound(self), arguments, false);
    nb::list steps;
    for (const Step& step :
         call.make([&](auto args) { return split_into_steps(bound(self).kernel, args); })) {
        constexpr std::array combines{"", "sum", "min", "max"};
        nb::list inputs;
        for (const Step::Input& input : step.inputs) inputs.append(fields_of(input));
        nb::list outputs;
        for (const auto [number, type, row] : step.outputs)
            outputs.append(nb::make_tuple(number, numpy_dtype(type), row));
        steps.append(nb::make_tuple(wrap(step.kernel, nb::none()), inputs, step.shape,
                                    combines.at(static_cast<int>(step.combine)), step.axes,
                                    outputs));
    }
    return steps;
}

nb::object flow_nodes_of(nb::handle self, const Arguments& /*none*/) {
    constexpr std::array kinds{"input", "reduction", "output", "view"};
    nb::list nodes;
    for (const FlowNode& node : flow_of(bound(self).kernel))
        nodes.append(nb::make_tuple(kinds.at(static_cast<int>(node.kind)), node.name, node.row,
                                    node.is_whole, node.shaped_by, node.reads, node.axes,
                                    node.keeps_axes, node.uses_places));
    return nodes;
}

/// The inputs follow the two options.
nb::object accuracy_of(nb::handle self, const Arguments& arguments) {
    if (arguments.by_position().size() < 2) refuse("a check comes from flopwise.check");
    const CheckOptions options{
        nb::cast<std::string>(nb::handle(arguments.values[0])),
        nb::cast<std::optional<std::int64_t>>(nb::handle(arguments.values[1]))};
    const Call call(bound(self), {arguments.values.subspan(2), arguments.names}, false);
    const Accuracy found =
        call.make([&](auto args) { return check(bound(self).kernel, args, options); });
    return nb::make_tuple(found.max_ulp(), found.text(), found.json());
}

nb::object reduce(nb::handle self, const Arguments& /*none*/) {
    return nb::make_tuple(nb::module_::import_("flopwise").attr("_compiled"), bound(self).recipe);
}

nb::object compile(std::string text, std::string device, std::string_view precision,
                   nb::handle dtype, std::string entry, std::string variant, std::string name,
                   nb::object recipe) {
    const Options options{std::move(device),
                          precision_named(precision),
                          dtype.is_none() ? std::nullopt : std::optional(dtype_of_object(dtype)),
                          std::move(entry),
                          std::move(variant),
                          std::move(name)};
    return wrap(unlocked([&] { return Kernel(std::move(text), options); }), std::move(recipe));
}

nb::object make_kernel_class() {
    static std::array methods{
        method_named<launch>("launch",
                             "Queues it, with out= for its outputs, and returns an Event."),
        method_named<reduce>("__reduce__"),
        method_named<steps_of>("_steps"),
        method_named<flow_nodes_of>("_flow"),
        method_named<accuracy_of>("_check"),
        PyMethodDef()};
    static std::array members{PyMemberDef{"__vectorcalloffset__", T_PYSSIZET,
                                          offsetof(KernelObject, call), READONLY, nullptr},
                              PyMemberDef()};
    std::string summary =
        "A function of one element. Call it with its inputs, and out= or shape= if need be.";
    std::array slots{PyType_Slot{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                     PyType_Slot{Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                     PyType_Slot{Py_tp_methods, methods.data()},
                     PyType_Slot{Py_tp_members, members.data()},
                     PyType_Slot{Py_tp_doc, summary.data()},
                     PyType_Slot()};
    PyType_Spec spec{"flopwise._core.Kernel", sizeof(KernelObject), 0,
                     Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data()};
    return checked(PyType_FromSpec(&spec));
}

}  // namespace

Precision precision_named(std::string_view name) {
    for (const Precision known : {Precision::precise, Precision::fast, Precision::reproducible}) {
        if (name == name_of(known)) return known;
    }
    refuse("unknown precision '" + std::string(name) +
           "'; the precisions are precise, fast and reproducible");
}

void bind_kernels(nb::module_& module) {
    const nb::handle type = make_kernel_class().release();
    kernel_class = reinterpret_cast<PyTypeObject*>(type.ptr());
    module.attr("Kernel") = type;
    const nb::object property = nb::module_::import_("builtins").attr("property");
    for (const auto& [name, names] :
         {std::pair("inputs", &BoundKernel::inputs), std::pair("outputs", &BoundKernel::outputs),
          std::pair("inouts", &BoundKernel::inouts)})
        type.attr(name) = property(
            nb::cpp_function([member = names](nb::handle self) { return bound(self).*member; }));
    module.def("compile", compile, "text"_a, "device"_a, "precision"_a, "dtype"_a.none(), "entry"_a,
               "variant"_a, "name"_a, "recipe"_a);
}

}  // namespace fw::python
