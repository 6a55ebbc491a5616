// Kernels, native kernels and events.
#include <tuple>

#include "binding.h"

namespace fw::python {
namespace {

using Names = std::vector<std::string>;

std::size_t place_in(const Names& names, std::string_view name) {
    return std::ranges::find(names, name) - names.begin();
}

struct BoundKernel {
    Kernel kernel;
    /// The arguments of flopwise.kernel that make it again.
    nb::object recipe;
    Names inputs = kernel.inputs();
    Names outputs = kernel.outputs();
    Names inouts = kernel.inouts();

    bool changes(std::string_view name) const { return place_in(inouts, name) < inouts.size(); }
};

/// What a call gathers. One set is passed from call to call, under the GIL, to spare allocating.
struct Lists {
    Lists() { swap_with_spare(); }
    ~Lists() {
        objects.clear();
        args.clear();
        arrays.clear();
        swap_with_spare();
    }
    Lists(const Lists&) = delete;
    Lists& operator=(const Lists&) = delete;

    /// For each input, and then each output that is given.
    std::vector<nb::handle> objects;
    /// The arguments point into it, so it never grows past what is reserved.
    std::vector<Given> arrays;
    std::vector<Arg> args;

private:
    void swap_with_spare() {
        static auto& spare = *new std::tuple<decltype(objects), decltype(arrays), decltype(args)>();
        objects.swap(std::get<0>(spare));
        arrays.swap(std::get<1>(spare));
        args.swap(std::get<2>(spare));
    }
};

class PythonCall {
public:
    PythonCall(const BoundKernel& kernel, const nb::args& args, const nb::kwargs& keywords)
        : kernel_(kernel) {
        objects_.resize(kernel.inputs.size());
        const std::size_t most = args.size() + keywords.size() + kernel.outputs.size();
        arrays_.reserve(most);
        list_.reserve(most + 2);
        for (const auto [key, value] : keywords)
            add_keyword(nb::cast<std::string_view>(key), value);
        for (const nb::handle value : args)
            add_input(std::ranges::find_if_not(objects_, &nb::handle::is_valid) - objects_.begin(),
                      value);
        list_.emplace_back(interruption_check());
    }

    std::span<const Arg> list() const { return list_; }

    nb::object run() {
        if (out_.is_none() && kernel_.inouts.size() < kernel_.outputs.size()) return evaluate();
        add_outputs();
        unlocked([&] {
            const Event event = kernel_.kernel.launch_list(list_);
            if (!is_queued()) event.wait();
        });
        return results([this, next = kernel_.inputs.size()](std::size_t) mutable {
            return nb::borrow(objects_[next++]);
        });
    }

    Event launch() {
        add_outputs();
        const Event event = unlocked([&] { return kernel_.kernel.launch_list(list_); });
        for (const Given& array : arrays_) array.write_back();
        return event;
    }

private:
    void add_keyword(std::string_view name, nb::handle value) {
        const std::size_t place = place_in(kernel_.inputs, name);
        if (place == objects_.size() && name == "out") {
            out_ = value;
        } else if (place == objects_.size() && name == "shape") {
            if (!value.is_none()) list_.emplace_back(over_ = {shape_of(value)});
        } else {
            add_input(place, value);
            list_.back() = Arg(name, list_.back());
        }
    }

    /// The library refuses one that has no place.
    void add_input(std::size_t place, nb::handle value) {
        const bool has_place = place < objects_.size();
        if (has_place) objects_[place] = value;
        has_stray_ = has_stray_ || !has_place;
        const std::optional<Arg> number = number_of(value);
        list_.push_back(
            number ? *number
                   : Arg(arrays_
                             .emplace_back(array_of(
                                 value, has_place && kernel_.changes(kernel_.inputs[place])))
                             .array));
    }

    void add_outputs() {
        // Outputs would slide into the places of missing inputs. Without them, the error names the
        // cause.
        if (has_stray_ || !std::ranges::all_of(objects_, &nb::handle::is_valid))
            unlocked([&] { kernel_.kernel.evaluate_list(list_); });
        if (nb::isinstance<nb::tuple>(out_)) {
            for (const nb::handle one : nb::borrow<nb::tuple>(out_)) objects_.push_back(one);
        } else if (!out_.is_none()) {
            objects_.push_back(out_);
        }
        const auto given = std::span(objects_).subspan(kernel_.inputs.size());
        const std::size_t wanted = kernel_.outputs.size() - kernel_.inouts.size();
        if (given.size() != wanted)
            refuse("out= has " + std::to_string(given.size()) + ", but the kernel needs " +
                   std::to_string(wanted) +
                   ": a tuple with an array for each output that is not inout");
        for (const nb::handle one : given)
            list_.emplace_back(arrays_.emplace_back(array_of(one, true)).array);
    }

    /// Whether a failure can wait for the first read, which only flopwise's own arrays would
    /// report.
    bool is_queued() const {
        return std::ranges::all_of(arrays_, [](const Given& given) {
            return given.origin == Given::Origin::flopwise &&
                   given.array.device().id().find(':') != std::string::npos;
        });
    }

    nb::object evaluate() {
        const std::vector<Array> made =
            unlocked([&] { return kernel_.kernel.evaluate_list(list_); });
        const auto is_from = [&](Given::Origin origin) {
            return std::ranges::count(arrays_, origin, &Given::origin);
        };
        if (is_from(Given::Origin::other_gpu_library) > 0) unlocked([&] { lend(made[0]); });
        const bool is_numpy = is_from(Given::Origin::host) == std::ssize(arrays_);
        return results(
            [&](std::size_t i) { return is_numpy ? to_numpy_result(made[i]) : nb::cast(made[i]); });
    }

    /// An inout comes back as the object that went in.
    template <class Make>
    nb::object results(Make make) const {
        for (const Given& array : arrays_) array.write_back();
        const auto result = [&](std::size_t i) -> nb::object {
            const std::string& name = kernel_.outputs[i];
            return kernel_.changes(name) ? nb::borrow(objects_[place_in(kernel_.inputs, name)])
                                         : make(i);
        };
        if (kernel_.outputs.size() == 1) return result(0);
        nb::object all = nb::steal(PyTuple_New(std::ssize(kernel_.outputs)));
        if (!all.is_valid()) throw nb::python_error();
        for (Py_ssize_t i = 0; i < std::ssize(kernel_.outputs); ++i)
            PyTuple_SET_ITEM(all.ptr(), i, result(i).release().ptr());
        return all;
    }

    const BoundKernel& kernel_;
    Lists lists_;
    std::vector<nb::handle>& objects_ = lists_.objects;
    std::vector<Given>& arrays_ = lists_.arrays;
    std::vector<Arg>& list_ = lists_.args;
    bool has_stray_ = false;
    nb::handle out_ = Py_None;
    Over over_;
};

bool has_special(const nb::args& args, const nb::kwargs& keywords) {
    bool found = false;
    for (const nb::handle value : args) found = found || is_special(value);
    for (const auto [key, value] : keywords) found = found || is_special(value);
    return found;
}

/// A slot, since a method that takes any arguments would have them packed twice more.
PyObject* call(PyObject* self, PyObject* positional, PyObject* named) try {
    if (!nb::inst_ready(self)) refuse("a Kernel comes from flopwise.kernel");
    static const nb::handle no_keywords = nb::dict().release();
    const auto args = nb::borrow<nb::args>(positional);
    const auto keywords = nb::borrow<nb::kwargs>(named != nullptr ? named : no_keywords);
    nb::object result = has_special(args, keywords)
                            ? ask_inputs("call", nb::handle(self), args, keywords)
                            : PythonCall(*nb::inst_ptr<BoundKernel>(self), args, keywords).run();
    return result.release().ptr();
} catch (...) {
    // Only a bound function has its exceptions translated.
    const nb::object thrower =
        nb::cpp_function([error = std::current_exception()] { std::rethrow_exception(error); });
    return PyObject_CallNoArgs(thrower.ptr());
}

nb::list steps_of(const BoundKernel& self, const nb::args& args, const nb::kwargs& keywords) {
    const PythonCall call(self, args, keywords);
    nb::list steps;
    for (const Step& step : unlocked([&] { return split_into_steps(self.kernel, call.list()); })) {
        constexpr std::array combines{"", "sum", "min", "max"};
        nb::list inputs;
        for (const auto [is_step, number, rank] : step.inputs)
            inputs.append(nb::make_tuple(is_step, number, rank));
        nb::list outputs;
        for (const auto [number, type, row] : step.outputs)
            outputs.append(nb::make_tuple(number, numpy_dtype(type), row));
        steps.append(nb::make_tuple(BoundKernel{step.kernel, nb::none()}, inputs, step.shape,
                                    combines.at(static_cast<int>(step.combine)), step.axes,
                                    outputs));
    }
    return steps;
}

nb::list flow_nodes_of(const BoundKernel& self) {
    constexpr std::array kinds{"input", "reduction", "output"};
    nb::list nodes;
    for (const FlowNode& node : flow_of(self.kernel))
        nodes.append(nb::make_tuple(kinds.at(static_cast<int>(node.kind)), node.name, node.row,
                                    node.is_whole, node.shaped_by, node.reads, node.axes,
                                    node.keeps_axes, node.uses_places));
    return nodes;
}

BoundKernel compile(std::string text, std::string device, std::string_view precision,
                    nb::handle dtype, std::string entry, std::string variant, std::string name,
                    nb::object recipe) {
    const Options options{std::move(device),
                          precision_named(precision),
                          dtype.is_none() ? std::nullopt : std::optional(dtype_of_object(dtype)),
                          std::move(entry),
                          std::move(variant),
                          std::move(name)};
    return {unlocked([&] { return Kernel(std::move(text), options); }), std::move(recipe)};
}

void bind_kernel_class(nb::module_& module) {
    static const std::array<PyType_Slot, 2> slots{
        {{Py_tp_call, reinterpret_cast<void*>(call)}, {}}};
    nb::class_<BoundKernel>(
        module, "Kernel", nb::type_slots(slots.data()),
        "A function of one element. Call it with its inputs, and out= or shape= if need be.")

        .def(
            "launch",
            [](nb::pointer_and_handle<BoundKernel> self, const nb::args& args,
               const nb::kwargs& keywords) {
                return has_special(args, keywords)
                           ? ask_inputs("launch", self.h, args, keywords)
                           : nb::cast(PythonCall(*self.p, args, keywords).launch());
            },
            "Queues it, with out= for its outputs, and returns an Event.")
        .def_ro("inputs", &BoundKernel::inputs)
        .def_ro("outputs", &BoundKernel::outputs)
        .def_ro("inouts", &BoundKernel::inouts)
        .def("__reduce__",
             [](const BoundKernel& self) {
                 return nb::make_tuple(nb::module_::import_("flopwise").attr("_compiled"),
                                       self.recipe);
             })
        .def("_steps", steps_of)
        .def("_flow", flow_nodes_of)
        .def("_check",
             [](const BoundKernel& self, const nb::args& args, const nb::kwargs& keywords) {
                 const CheckOptions options{nb::cast<std::string>(args[0]),
                                            nb::cast<std::optional<std::int64_t>>(args[1])};
                 const auto inputs = nb::borrow<nb::args>(args[2]);
                 const PythonCall call(self, inputs, keywords);
                 const Accuracy found =
                     unlocked([&] { return check(self.kernel, call.list(), options); });
                 return nb::make_tuple(found.max_ulp(), found.text(), found.json());
             });
    module.def("compile", compile, "text"_a, "device"_a, "precision"_a, "dtype"_a.none(), "entry"_a,
               "variant"_a, "name"_a, "recipe"_a);
}

/// Holds a callback for a thread of flopwise's, which may come after the interpreter has gone.
void call_back_later(const Event& event, const nb::callable& callback) {
    const nb::handle kept = callback.inc_ref();
    const Unlocked released;
    event.then([kept, event](const std::exception_ptr&) {
        if (Py_IsInitialized() == 0) return;
        const Locked locked;
        nb::object error = nb::none();
        try {
            nb::cast(event).attr("wait")();
        } catch (const nb::python_error& failure) {
            error = nb::borrow(failure.value());
        }
        try {
            call_python(nb::steal(kept), nb::make_tuple(error));
        } catch (nb::python_error& failure) {
            failure.discard_as_unraisable("an event's callback");
        }
    });
}

Dim3 dim_of(nb::handle lengths) {
    Shape shape = shape_of(lengths);
    const auto fits = [](std::int64_t length) { return length >= 0 && length <= UINT32_MAX; };
    if (shape.size() > 3 || !std::ranges::all_of(shape, fits))
        refuse("a grid has up to three lengths, each from 0 to 2^32 - 1");
    shape.resize(3, 1);
    return {static_cast<std::uint32_t>(shape[0]), static_cast<std::uint32_t>(shape[1]),
            static_cast<std::uint32_t>(shape[2])};
}

Event launch_native(const NativeKernel& self, nb::handle groups, nb::handle group_size,
                    const nb::iterable& objects, nb::handle parameters) {
    std::vector<Array> arrays;
    for (const nb::handle object : objects) arrays.push_back(array_of(object, true).array);
    const nb::bytes block(
        nb::module_::import_("builtins").attr("memoryview")(parameters).attr("tobytes")());
    const std::span bytes(static_cast<const std::byte*>(block.data()), block.size());
    return unlocked([&, grid = dim_of(groups), group = dim_of(group_size)] {
        return self.launch(grid, group, arrays, bytes);
    });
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
    nb::class_<Event>(module, "Event", "The end of a launch.")
        .def(
            "wait", [](const Event& self) { unlocked([&] { self.wait(); }); },
            "Blocks until it ends, and raises its failure.")
        .def(
            "poll", [](const Event& self) { return unlocked([&] { return self.poll(); }); },
            "Whether it has ended, well or not.")
        .def("then", call_back_later,
             "Calls back when it ends, with None or its failure, perhaps on another thread.");
    bind_kernel_class(module);
    nb::class_<NativeKernel>(module, "NativeKernel", "A kernel in a GPU's own language.")
        .def(
            "__init__",
            [](NativeKernel* self, const std::string& source, const std::string& name,
               const std::string& device) {
                new (self) NativeKernel(
                    unlocked([&] { return NativeKernel(Device(device), source, name); }));
            },
            "source"_a, "name"_a, "device"_a)
        .def("launch", launch_native, "groups"_a, "group_size"_a, "arrays"_a,
             "parameters"_a = nb::bytes(""));
}

}  // namespace fw::python
