// The class Kernel. nanobind's classes cannot have vectorcall, so it is written to Python's own
// API.
#include "call.h"

#include <structmember.h>

#include <utility>

#include "guards.h"

namespace fw::python {
namespace {

/// What a Python function last compiled to, which serves a call that gives all its inputs.
struct Compiled {
    nb::object kernel;
    Guards guards;
    bool has_defaults;
};

/// It is bound, or else stands for a Python function, and is bound anew when that changes.
struct KernelObject {
    PyObject base;
    vectorcallfunc call;
    PyObject* dict;
    BoundKernel* bound;
    /// A flopwise._function.Function.
    PyObject* function;
    std::shared_ptr<const Compiled>* compiled;
};

constinit PyTypeObject* kernel_class = nullptr;

KernelObject& object_of(nb::handle self) {
    if (!Py_IS_TYPE(self.ptr(), kernel_class)) refuse("a Kernel comes from flopwise.kernel");
    return *reinterpret_cast<KernelObject*>(self.ptr());
}

const BoundKernel& bound(nb::handle self) {
    if (object_of(self).bound == nullptr) refuse("this kernel must be resolved first");
    return *object_of(self).bound;
}

bool has_special(const Arguments& arguments) {
    return std::ranges::any_of(arguments.values, [](nb::handle value) {
        return !is_exact_ndarray(value) && is_special(value);
    });
}

std::pair<nb::tuple, nb::dict> unpacked(const Arguments& arguments) {
    nb::list by_position;
    for (const nb::handle value : arguments.by_position()) by_position.append(value);
    const nb::dict by_name;
    for (Py_ssize_t i = 0; const nb::handle value : arguments.by_name())
        by_name[nb::handle(PyTuple_GET_ITEM(arguments.names, i++))] = value;
    return {nb::tuple(by_position), by_name};
}

/// Gives a call that has another library's labels or blocks to a function of flopwise._inputs.
nb::object delegated(const char* function, nb::handle self, const Arguments& arguments) {
    const auto [by_position, by_name] = unpacked(arguments);
    return ask_inputs(function, self, by_position, by_name);
}

nb::object ask_function(const char* method, nb::handle self, const Arguments& arguments) {
    const auto [by_position, by_name] = unpacked(arguments);
    return call_python(nb::handle(object_of(self).function).attr(method),
                       nb::make_tuple(self, by_position, by_name));
}

nb::object run(nb::handle self, const Arguments& arguments) {
    return has_special(arguments) ? delegated("call", self, arguments)
                                  : Call(bound(self), arguments, true).run();
}

bool gives_all(const BoundKernel& kernel, const Arguments& arguments) {
    std::size_t count = arguments.by_position().size();
    for (Py_ssize_t i = 0; std::cmp_less(i, arguments.named()); ++i)
        count += std::ranges::count(
            kernel.inputs,
            nb::cast<std::string_view>(nb::handle(PyTuple_GET_ITEM(arguments.names, i))));
    return count >= kernel.inputs.size();
}

nb::object run_function(nb::handle self, const Arguments& arguments) {
    // Another thread may replace it while this one has let go of the GIL.
    const std::shared_ptr<const Compiled> last = *object_of(self).compiled;
    const bool serves = last && last->guards.hold() &&
                        (!last->has_defaults || gives_all(bound(last->kernel), arguments));
    return serves ? run(last->kernel, arguments) : ask_function("call", self, arguments);
}

nb::object launch(nb::handle self, const Arguments& arguments) {
    if (object_of(self).function != nullptr) return ask_function("launch", self, arguments);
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
    raise_current();
    return nullptr;
}

template <nb::object (*method)(nb::handle, const Arguments&)>
PyMethodDef method_named(const char* name, const char* summary = nullptr) {
    const auto call =
        +[](PyObject* self, PyObject* const* values, Py_ssize_t count, PyObject* names) {
            return vectorcall<method>(self, values, count, names);
        };
    return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)),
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

nb::object wrap_function(nb::object function) {
    auto compiled = std::make_unique<std::shared_ptr<const Compiled>>();
    nb::object made = checked(PyType_GenericAlloc(kernel_class, 0));
    KernelObject& object = object_of(made);
    object.call = vectorcall<run_function>;
    object.function = function.release().ptr();
    object.compiled = compiled.release();
    return made;
}

void remember(nb::handle self, nb::object kernel, nb::handle guards, bool has_defaults) {
    if (object_of(self).function == nullptr)
        refuse("only a Python function's kernel is compiled again");
    *object_of(self).compiled =
        std::make_shared<const Compiled>(Compiled{std::move(kernel), Guards(guards), has_defaults});
}

/// A function's globals hold its kernel.
int traverse(PyObject* self, visitproc visit, void* arg) {
    const KernelObject& object = *reinterpret_cast<KernelObject*>(self);
    for (PyObject* own : {reinterpret_cast<PyObject*>(kernel_class), object.dict, object.function})
        Py_VISIT(own);
    return object.compiled != nullptr && *object.compiled
               ? (*object.compiled)->guards.traverse(visit, arg)
               : 0;
}

void destroy(PyObject* self) {
    PyObject_GC_UnTrack(self);
    const KernelObject& object = *reinterpret_cast<KernelObject*>(self);
    delete object.bound;
    delete object.compiled;
    Py_XDECREF(object.dict);
    Py_XDECREF(object.function);
    PyObject_GC_Del(self);
    Py_DECREF(kernel_class);
}

nb::tuple fields_of(const Step::Input& input) {
    nb::list view;
    for (const auto [first, step, axis] : input.view)
        view.append(nb::make_tuple(first, step, axis));
    return nb::make_tuple(input.is_step, input.number, input.rank, input.is_whole, view);
}

nb::object steps_of(nb::handle self, const Arguments& arguments) {
    if (arguments.by_position().empty()) refuse("steps are for a call on Dask arrays");
    const auto kept = nb::cast<std::vector<std::int64_t>>(nb::handle(arguments.values[0]));
    const Call call(bound(self), {arguments.values.subspan(1), arguments.names}, false);
    nb::list steps;
    for (const Step& step :
         call.make([&](auto args) { return split_into_steps(bound(self).kernel, args, kept); })) {
        constexpr std::array combines{"",     "sum",    "min",     "max",
                                      "prod", "cumsum", "cumprod", "select"};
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

/// The inputs follow the fields of a Combining.
nb::object combining_kernel(nb::handle self, const Arguments& arguments) {
    if (arguments.by_position().size() < 4) refuse("this is for flopwise.scan and flopwise.reduce");
    const auto field = [&](std::size_t i) { return nb::handle(arguments.values[i]); };
    const Combining how{nb::cast<std::size_t>(field(0)), nb::cast<bool>(field(1)),
                        nb::cast<std::optional<int>>(field(2)), nb::cast<bool>(field(3))};
    const Call call(bound(self), {arguments.values.subspan(4), arguments.names}, false);
    return wrap(call.make([&](auto args) { return combining(bound(self).kernel, args, how); }),
                nb::none());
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

nb::object explanation_of(nb::handle self, const Arguments& arguments) {
    const Call call(bound(self), arguments, false);
    return nb::cast(call.make([&](auto args) { return explain(bound(self).kernel, args); }));
}

/// The inputs follow the three options.
nb::object benchmark_of(nb::handle self, const Arguments& arguments) {
    if (arguments.by_position().size() < 3) refuse("a benchmark comes from flopwise.bench");
    const BenchmarkOptions options{nb::cast<std::string>(nb::handle(arguments.values[0])),
                                   shape_of(arguments.values[1]),
                                   nb::cast<bool>(nb::handle(arguments.values[2]))};
    const Call call(bound(self), {arguments.values.subspan(3), arguments.names}, false);
    const Benchmark found =
        call.make([&](auto args) { return benchmark(bound(self).kernel, args, options); });
    return nb::make_tuple(found.text, found.html, found.json);
}

nb::object compile(nb::handle text, std::string device, std::string_view precision,
                   nb::handle dtype, std::string entry, std::string variant, std::string name,
                   std::vector<std::string> outputs, nb::object recipe) {
    const Options options{std::move(device),
                          precision_named(precision),
                          dtype.is_none() ? std::nullopt : std::optional(dtype_of_object(dtype)),
                          std::move(entry),
                          std::move(variant),
                          std::move(name),
                          std::move(outputs)};
    const auto make = [&](auto source) {
        return unlocked([&] { return Kernel(std::move(source), options); });
    };
    return wrap(
        nb::isinstance<nb::str>(text) ? make(nb::cast<std::string>(text)) : make(module_of(text)),
        std::move(recipe));
}

nb::object make_kernel_class() {
    static std::array methods{
        method_named<launch>("launch",
                             "Queues it, with out= for its outputs, and returns an Event."),
        method_named<steps_of>("_steps"),
        method_named<combining_kernel>("_combining"),
        method_named<flow_nodes_of>("_flow"),
        method_named<accuracy_of>("_check"),
        method_named<explanation_of>("_explain"),
        method_named<benchmark_of>("_bench"),
        PyMethodDef()};
    static std::array members{
        PyMemberDef{"__vectorcalloffset__", T_PYSSIZET, offsetof(KernelObject, call), READONLY,
                    nullptr},
        PyMemberDef{"__dictoffset__", T_PYSSIZET, offsetof(KernelObject, dict), READONLY, nullptr},
        PyMemberDef{"_function", T_OBJECT, offsetof(KernelObject, function), READONLY, nullptr},
        PyMemberDef()};
    static std::array properties{
        PyGetSetDef{"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr}, PyGetSetDef()};
    std::string summary =
        "A function of one element. Call it with its inputs, and out= or shape= if need be.";
    std::array slots{PyType_Slot{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                     PyType_Slot{Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                     PyType_Slot{Py_tp_traverse, reinterpret_cast<void*>(traverse)},
                     PyType_Slot{Py_tp_getset, properties.data()},
                     PyType_Slot{Py_tp_methods, methods.data()},
                     PyType_Slot{Py_tp_members, members.data()},
                     PyType_Slot{Py_tp_doc, summary.data()},
                     PyType_Slot()};
    PyType_Spec spec{
        "flopwise._core.Kernel", sizeof(KernelObject), 0,
        Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
        slots.data()};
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
    module.def("names_of", [](nb::handle self) {
        return nb::make_tuple(bound(self).inputs, bound(self).outputs, bound(self).inouts);
    });
    module.def("recipe_of", [](nb::handle self) { return bound(self).recipe; });
    module.def("compile", compile, "text"_a, "device"_a, "precision"_a, "dtype"_a.none(), "entry"_a,
               "variant"_a, "name"_a, "outputs"_a, "recipe"_a);
    module.def("source_for", [](nb::handle self, const std::string& target) {
        const Kernel& kernel = bound(self).kernel;
        return unlocked([&] { return source_for(kernel, target); });
    });
    module.def("gradient_of", [](nb::handle self, const std::vector<std::string>& inputs,
                                 bool keeps_value) {
        const Kernel& kernel = bound(self).kernel;
        return wrap(unlocked([&] {
                        return keeps_value ? value_and_grad(kernel, inputs) : grad(kernel, inputs);
                    }),
                    nb::none());
    });
    module.def("export_kernel", [](nb::handle self, std::string target, std::string name,
                                   std::string folder, std::vector<std::string> uniforms,
                                   std::vector<std::string> shapes, bool fma) {
        const Kernel& kernel = bound(self).kernel;
        const ExportOptions options{std::move(target),   std::move(name),   std::move(folder),
                                    std::move(uniforms), std::move(shapes), fma};
        return unlocked([&] { return export_kernel(kernel, options); });
    });
    module.def("wrap_function", wrap_function);
    module.def("remember", remember);
    module.def("is_current", [](nb::handle self) {
        const auto* compiled = object_of(self).compiled;
        const std::shared_ptr<const Compiled> last = compiled != nullptr ? *compiled : nullptr;
        return last && last->guards.hold();
    });
}

}  // namespace fw::python
