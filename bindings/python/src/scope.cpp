// The GIL guards all that is kept here.
#include "scope.h"

#include <map>

namespace fw::python {
namespace {

/// The globals of the functions that lie between the user's code and a Function.
constinit PyObject* hidden_globals = nullptr;

constinit struct {
    /// NumPy's context variable, and the function that interprets its value.
    PyObject* variable = nullptr;
    PyObject* test = nullptr;
    PyObject* last_value = nullptr;
    bool traps = false;
} error_state;

const Device& device_named(const std::string& id) {
    static constinit std::map<std::string, Device>* known = nullptr;
    if (known == nullptr) known = new std::map<std::string, Device>();
    if (!known->contains(id)) known->emplace(id, unlocked([&] { return Device(id); }));
    return known->at(id);
}

std::string current_device() {
    return scope.device != nullptr ? scope.device->id() : "cpu";
}

/// Gives the arguments that set it back.
nb::tuple enter(bool is_in_jit, const std::string& device, std::string_view precision,
                std::int64_t least_size, bool compiles_at_once, nb::handle observer) {
    const Device* place =
        device != "cpu" && device_named(device).id() != "cpu" ? &device_named(device) : nullptr;
    const Precision wanted = precision_named(precision);
    Recording& own = recording();
    nb::tuple before = nb::make_tuple(
        scope.is_in_jit, current_device(), name_of(own.precision), scope.least_size,
        scope.compiles_at_once, scope.observer != nullptr ? nb::steal(scope.observer) : nb::none());
    scope = {is_in_jit, place, least_size, compiles_at_once,
             observer.is_none() ? nullptr : observer.inc_ref().ptr()};
    own.precision = wanted;
    own.on_run = nullptr;
    if (observer.is_none()) return before;
    own.on_run = [](const Recording::Run& run) {
        const Locked locked;
        tell_observer("run",
                      nb::make_tuple(run.formula, run.sites, run.launches, run.bytes, run.seconds));
    };
    return before;
}

}  // namespace

void tell_observer(const char* event, nb::handle what) {
    if (scope.observer != nullptr)
        call_python(nb::handle(scope.observer).attr(event), nb::make_tuple(what));
}

std::uint64_t current_site() {
    PyFrameObject* frame = PyEval_GetFrame();
    nb::object caller;
    if (frame != nullptr && PyEval_GetGlobals() == hidden_globals) {
        frame = PyFrame_GetBack(frame);
        caller = nb::steal(reinterpret_cast<PyObject*>(frame));
    }
    if (frame == nullptr) return 0;
    const nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
    return (reinterpret_cast<std::uintptr_t>(code.ptr()) * 0x9e3779b97f4a7c15 +
            PyFrame_GetLasti(frame))
           << 8;
}

/// Compiling takes as long as NumPy does over tens of millions of elements, and planning for a new
/// shape as long as it does over tens of thousands.
bool has_earned_compiling(std::uint64_t site, std::int64_t size) {
    constexpr std::int64_t worth_a_plan = 1 << 17;
    constexpr std::int64_t worth_compiling = 1 << 20;
    struct Account {
        std::uint64_t site;
        std::int64_t size;
        std::int64_t total;
    };
    static constinit std::array<Account, 4093> accounts{};
    Account& own = accounts.at(site % accounts.size());
    if (own.site != site || (own.size != size && size < worth_a_plan)) own = {site, size, 0};
    own.total = std::min(own.total + size, worth_compiling);
    return own.total == worth_compiling;
}

bool are_errors_trapped() {
    PyObject* value = nullptr;
    if (PyContextVar_Get(error_state.variable, nullptr, &value) < 0) throw nb::python_error();
    nb::object held = nb::steal(value);
    if (value == error_state.last_value) return error_state.traps;
    error_state.traps = call_python(error_state.test, nb::tuple()).is(nb::bool_(true));
    const nb::object before =
        nb::steal(std::exchange(error_state.last_value, held.release().ptr()));
    return error_state.traps;
}

void bind_scope(nb::module_& module) {
    module.def("enter", enter, "is_in_jit"_a, "device"_a, "precision"_a, "least_size"_a,
               "compiles_at_once"_a, "observer"_a.none());
    module.def("is_in_jit", [] { return scope.is_in_jit; });
    module.def("has_met_large", [] { return scope.has_met_large; });
    module.def("compiles_at_once", [] { return scope.compiles_at_once; });
    module.def("current_device", current_device);
    module.def("precision", [] { return name_of(recording().precision); });
    module.def("hide_frames_of",
               [](nb::dict globals) { hidden_globals = globals.release().ptr(); });
    module.def("watch_errors", [](nb::object variable, nb::object test) {
        error_state.variable = variable.release().ptr();
        error_state.test = test.release().ptr();
    });
}

}  // namespace fw::python
