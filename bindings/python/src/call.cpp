#include "call.h"

#include <utility>

namespace fw::python {
namespace {

std::size_t place_in(const std::vector<std::string>& names, std::string_view name) {
    return std::ranges::find(names, name) - names.begin();
}

}  // namespace

BoundKernel::BoundKernel(const Kernel& own, nb::object arguments)
    : kernel(own), recipe(std::move(arguments)) {
    const auto is_inout = [&](const std::string& name) {
        return place_in(inouts, name) < inouts.size();
    };
    if (place_in(inputs, "out") == inputs.size())
        out_keyword = checked(PyUnicode_InternFromString("out"));
    for (const std::string& name : inputs) is_changed.push_back(is_inout(name) ? 1 : 0);
    for (const std::string& name : outputs)
        input_of.push_back(is_inout(name) ? std::optional(place_in(inputs, name)) : std::nullopt);
}

Call::Lists* Call::take_lists() {
    return spare != nullptr ? std::exchange(spare, nullptr) : new Lists();
}

void Call::GiveBack::operator()(Lists* lists) const {
    lists->objects.clear();
    lists->args.clear();
    lists->arrays.clear();
    delete std::exchange(spare, lists);
}

Call::Call(const BoundKernel& kernel, const Arguments& arguments, bool takes_stream)
    : kernel_(kernel), takes_stream_(takes_stream) {
    std::vector<nb::handle>& objects = lists_.objects;
    for (std::size_t i = 0; i < kernel.inputs.size(); ++i) objects.emplace_back();
    lists_.arrays.reserve(arguments.values.size() + kernel.outputs.size());
    for (Py_ssize_t i = 0; PyObject * value : arguments.by_name()) {
        const nb::handle name = PyTuple_GET_ITEM(arguments.names, i++);
        if (name.is(kernel.out_keyword)) {
            out_ = value;
        } else {
            add_keyword(nb::cast<std::string_view>(name), value);
        }
    }
    for (std::size_t place = 0; PyObject * value : arguments.by_position()) {
        while (place < objects.size() && objects[place].is_valid()) ++place;
        add_input(place, value);
    }
    lists_.args.emplace_back(lists_.unlock.progress);
}

nb::object Call::run() {
    if (out_.is_none() && kernel_.inouts.size() < kernel_.outputs.size()) return evaluate();
    add_outputs();
    const Event event = make([&](auto args) { return kernel_.kernel.launch_list(args); });
    // A failure can wait for the first read only in flopwise's own arrays.
    if (event && !std::ranges::all_of(lists_.arrays, &Given::can_stay_queued))
        unlocked([&] { event.wait(); });
    return results([this, next = kernel_.inputs.size()](std::size_t) mutable {
        return nb::borrow(lists_.objects[next++]);
    });
}

Event Call::launch() {
    add_outputs();
    const Event event = make([&](auto args) { return kernel_.kernel.launch_list(args); });
    for (const Given& array : lists_.arrays) array.write_back();
    return event;
}

void Call::add_keyword(std::string_view name, nb::handle value) {
    const std::size_t place = place_in(kernel_.inputs, name);
    const bool is_option = place == kernel_.inputs.size();
    if (is_option && name == "out") {
        out_ = value;
    } else if (is_option && name == "shape") {
        if (!value.is_none()) lists_.args.emplace_back(over_ = {shape_of(value)});
    } else {
        add_input(place, value);
        lists_.args.back() = Arg(name, lists_.args.back());
    }
}

/// The library refuses one that has no place.
inline void Call::add_input(std::size_t place, nb::handle value) {
    const bool has_place = place < kernel_.inputs.size();
    if (has_place) lists_.objects[place] = value;
    placed_ += has_place ? 1 : 0;
    has_stray_ = has_stray_ || !has_place;
    if (const std::optional<Arg> number = number_of(value)) return lists_.args.push_back(*number);
    add_array(value, has_place && kernel_.is_changed[place] != 0);
}

inline void Call::add_array(nb::handle value, bool is_written) {
    const std::uintptr_t before = order_.stream;
    Given& array =
        lists_.arrays.emplace_back(value, is_written, takes_stream_ ? &order_.stream : nullptr);
    if (order_.stream != before) lists_.args.emplace_back(order_);
    lists_.args.push_back(array.arg());
}

inline void Call::add_outputs() {
    std::vector<nb::handle>& objects = lists_.objects;
    // Outputs would slide into the places of missing inputs. Without them, the error names the
    // cause.
    if (has_stray_ || placed_ < kernel_.inputs.size())
        make([&](auto args) { kernel_.kernel.evaluate_list(args); });
    if (nb::isinstance<nb::tuple>(out_)) {
        for (const nb::handle one : nb::borrow<nb::tuple>(out_)) objects.push_back(one);
    } else if (!out_.is_none()) {
        objects.push_back(out_);
    }
    const auto given = std::span(objects).subspan(kernel_.inputs.size());
    const std::size_t wanted = kernel_.outputs.size() - kernel_.inouts.size();
    if (given.size() != wanted)
        refuse("out= has " + std::to_string(given.size()) + ", but the kernel needs " +
               std::to_string(wanted) +
               ": a tuple with an array for each output that is not inout");
    for (const nb::handle one : given) add_array(one, true);
}

nb::object Call::evaluate() {
    const std::vector<Array> made =
        make([&](auto args) { return kernel_.kernel.evaluate_list(args); });
    const auto count_from = [&](Given::Origin origin) {
        return std::ranges::count(lists_.arrays, origin, &Given::origin);
    };
    if (count_from(Given::Origin::dlpack) > 0) unlocked([&] { lend(made[0]); });
    const bool is_numpy = count_from(Given::Origin::host) == std::ssize(lists_.arrays);
    return results(
        [&](std::size_t i) { return is_numpy ? to_numpy_result(made[i]) : nb::cast(made[i]); });
}

/// An inout comes back as the object that went in.
template <class Make>
nb::object Call::results(Make result_of) const {
    for (const Given& array : lists_.arrays) array.write_back();
    const auto result = [&](std::size_t i) -> nb::object {
        const std::optional<std::size_t>& input = kernel_.input_of[i];
        return input ? nb::borrow(lists_.objects[*input]) : result_of(i);
    };
    if (kernel_.outputs.size() == 1) return result(0);
    nb::object all = checked(PyTuple_New(std::ssize(kernel_.outputs)));
    for (Py_ssize_t i = 0; i < std::ssize(kernel_.outputs); ++i)
        PyTuple_SET_ITEM(all.ptr(), i, result(i).release().ptr());
    return all;
}

}  // namespace fw::python
