// One call of a kernel from Python.
#pragma once

#include "binding.h"

namespace fw::python {

struct BoundKernel {
    BoundKernel(const Kernel& own, nb::object arguments);

    Kernel kernel;
    /// The arguments of flopwise.kernel that make it again.
    nb::object recipe;
    std::vector<std::string> inputs = kernel.inputs();
    std::vector<std::string> outputs = kernel.outputs();
    std::vector<std::string> inouts = kernel.inouts();
    /// For each input, whether it is an inout. For each output, the input that it is, if any.
    std::vector<char> is_changed;
    std::vector<std::optional<std::size_t>> input_of;
    /// The one string that Python's compiler has for it, unless an input has that name.
    nb::object out_keyword;
};

/// As vectorcall passes them: those by position, and then one for each name.
struct Arguments {
    std::span<PyObject* const> values;
    /// A tuple, or null.
    PyObject* names;

    std::size_t named() const { return names != nullptr ? PyTuple_GET_SIZE(names) : 0; }
    std::span<PyObject* const> by_position() const { return values.first(values.size() - named()); }
    std::span<PyObject* const> by_name() const { return values.last(named()); }
};

/// It allocates nothing for numbers, NumPy arrays, Arrays or tensors.
class Call {
public:
    /// Unless it `takes_stream`, tensors are shared by DLPack.
    Call(const BoundKernel& kernel, const Arguments& arguments, bool takes_stream);

    /// Gives the arguments to the library, which lets go of the GIL if it has to.
    template <class Action>
    auto make(const Action& action) const {
        const WarningsRaised at_the_end;
        return lists_.unlock([&] { return action(std::span<const Arg>(lists_.args)); });
    }
    nb::object run();
    Event launch();

private:
    /// One set is passed from call to call, under the GIL.
    struct Lists {
        /// For each input, and then each output that is given.
        std::vector<nb::handle> objects;
        /// The arguments point into it, so it never grows past what is reserved.
        std::vector<Given> arrays;
        std::vector<Arg> args;
        LateUnlock unlock;
    };
    struct GiveBack {
        void operator()(Lists* lists) const;
    };
    static Lists* take_lists();
    static inline constinit Lists* spare = nullptr;

    void add_keyword(std::string_view name, nb::handle value);
    void add_input(std::size_t place, nb::handle value);
    void add_array(nb::handle value, bool is_written);
    void add_outputs();
    nb::object evaluate();
    template <class Make>
    nb::object results(Make result_of) const;

    const BoundKernel& kernel_;
    const std::unique_ptr<Lists, GiveBack> owner_{take_lists()};
    Lists& lists_ = *owner_;
    const bool takes_stream_;
    OnStream order_;
    std::size_t placed_ = 0;
    bool has_stray_ = false;
    nb::handle out_ = Py_None;
    Over over_;
};

}  // namespace fw::python
