// Leaving Python's interpreter and coming back, in a process that may be exiting.
//
// Once Python has begun to exit, it ends any other thread that asks for the GIL, by unwinding its
// stack. C++ frames do not survive that, so each call that may ask goes through `into_python`.
#pragma once

#include <nanobind/nanobind.h>
#include <pthread.h>

#include <flopwise/kernel.h>
#include <optional>

namespace fw::python {

namespace nb = nanobind;

/// Sleeps until the process ends, as Python's own threads do from 3.14.
[[noreturn]] void park_thread(void* /*unused*/);

/// `call` must be of Python's C API alone, and not throw. If this were inlined into a destructor,
/// the compiler could drop the handler.
template <class Call>
[[gnu::noinline]] auto into_python(const Call& call) {
    decltype(call()) result{};
    pthread_cleanup_push(park_thread, nullptr);
    result = call();
    pthread_cleanup_pop(0);
    return result;
}

/// Throws if it is null.
nb::object checked(void* made);

nb::object call_python(nb::handle callable, const nb::tuple& args, nb::handle keywords = {});

/// flopwise._inputs, which knows other libraries' objects.
nb::handle inputs_module();

template <class... Args>
nb::object ask_inputs(const char* function, const Args&... args) {
    return call_python(inputs_module().attr(function), nb::make_tuple(args...));
}

/// A scope in the library, without the GIL. Python's exit waits for it to end.
class Unlocked {
public:
    Unlocked();
    ~Unlocked();
    Unlocked(const Unlocked&) = delete;
    Unlocked& operator=(const Unlocked&) = delete;

private:
    PyThreadState* state_;
};

/// A scope with the GIL, on any thread.
class Locked {
public:
    Locked() : state_(into_python(PyGILState_Ensure)) {}
    ~Locked() { PyGILState_Release(state_); }
    Locked(const Locked&) = delete;
    Locked& operator=(const Locked&) = delete;

private:
    PyGILState_STATE state_;
};

/// Ends a long call on Ctrl-C, or any signal whose handler raises, and when Python exits.
const Progress& interruption_check();

/// Runs a call that takes a Progress, and lets go of the GIL only once that may take long. Doing so
/// costs as much as a small call's arithmetic. There is one for each call that is under way.
class LateUnlock {
public:
    LateUnlock();
    LateUnlock(const LateUnlock&) = delete;
    LateUnlock& operator=(const LateUnlock&) = delete;

    /// As `interruption_check`, too.
    const Progress progress;

    template <class Action>
    auto operator()(const Action& action) {
        struct Relock {
            std::optional<Unlocked>& unlocked;
            ~Relock() { unlocked.reset(); }
        } const relock{unlocked_};
        return action();
    }

private:
    std::optional<Unlocked> unlocked_;
};

/// Once, as the module is imported.
void watch_interpreter();

}  // namespace fw::python
