// The module, its errors and its warnings.
#include <mutex>
#include <utility>

#include "binding.h"

namespace fw::python {
namespace {

/// The library warns under its own locks, where taking the GIL could deadlock.
struct Warnings {
    std::mutex mutex;
    std::vector<std::string> waiting;
};

Warnings& warnings() {
    static auto* const all = new Warnings();
    return *all;
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Error& error) {
        constexpr std::array classes{"KernelError", "ArgumentError", "DeviceError",
                                     "RunError",    "Error",         "Error"};
        const std::string text = error.what();
        const nb::object message =
            nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
        PyErr_SetObject(nb::object(nb::module_::import_("flopwise._errors")
                                       .attr(classes.at(static_cast<int>(error.kind()))))
                            .ptr(),
                        message.ptr());
    }
}

nb::list list_devices() {
    nb::list devices;
    for (const Device& device : unlocked(Device::all))
        devices.append(nb::make_tuple(device.id(), unlocked([&] { return device.name(); })));
    return devices;
}

}  // namespace

void raise_current() {
    // Only a bound function has its exceptions translated.
    const nb::object thrower =
        nb::cpp_function([error = std::current_exception()] { std::rethrow_exception(error); });
    PyObject_CallNoArgs(thrower.ptr());
}

void issue_warnings() {
    std::unique_lock lock(warnings().mutex);
    has_warnings = false;
    const std::vector<std::string> messages = std::exchange(warnings().waiting, {});
    lock.unlock();
    for (const std::string& message : messages) {
        if (into_python([&] { return PyErr_WarnEx(PyExc_RuntimeWarning, message.c_str(), 1); }) < 0)
            throw nb::python_error();
    }
}

}  // namespace fw::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
    using namespace fw::python;
    import_numpy();
    watch_interpreter();
    // Kernels in a cache and arrays in other libraries' hands may rightly outlive the interpreter.
    nb::set_leak_warnings(false);
    nb::register_exception_translator(translate);
    fw::on_warning([](const std::string& message) {
        const std::scoped_lock lock(warnings().mutex);
        warnings().waiting.push_back(message);
        has_warnings = true;
    });
    module.attr("version") = fw::version();
    module.def("devices", list_devices);
    module.def(
        "set_memory_limit",
        [](const std::string& device, std::optional<std::size_t> bytes) {
            unlocked([&] { fw::Device(device).set_memory_limit(bytes.value_or(SIZE_MAX)); });
        },
        "device"_a, "bytes"_a.none(),
        "The most of a GPU's memory that flopwise may take. None lifts the limit.");
    bind_arrays(module);
    bind_events(module);
    bind_functions(module);
    bind_kernels(module);
}
