#include "interpreter.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace fw::python {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// The only one that runs signal handlers.
std::atomic<std::thread::id> main_thread;
std::atomic<bool> has_exited = false;
/// Of Unlocked scopes. The GIL guards the first, which spares each call an atomic.
std::uint64_t scopes_begun = 0;
std::atomic<std::uint64_t> scopes_ended = 0;

/// LLVM, a BLAS or a driver would crash if the process destroyed its globals under a daemon thread.
void end_other_threads_calls() {
    has_exited = true;
    // A GPU's launch may never end.
    const Clock::time_point deadline = Clock::now() + 10s;
    while (scopes_ended < scopes_begun && Clock::now() < deadline) std::this_thread::sleep_for(1ms);
}

void check_for_interruption(double /*share*/) {
    if (has_exited) throw Error(ErrorKind::run, "Python has exited");
    static Clock::time_point next;
    if (std::this_thread::get_id() != main_thread || Clock::now() < next) return;
    const Locked locked;
    // Waiting for the GIL any more often would let other threads slow the call.
    next = Clock::now() + 100ms;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace

void park_thread(void* /*unused*/) {
    for (;;) pause();
}

nb::object checked(void* made) {
    if (made == nullptr) throw nb::python_error();
    return nb::steal(static_cast<PyObject*>(made));
}

nb::object call_python(nb::handle callable, const nb::tuple& args, nb::handle keywords) {
    return checked(
        into_python([&] { return PyObject_Call(callable.ptr(), args.ptr(), keywords.ptr()); }));
}

nb::handle inputs_module() {
    // The GIL guards it. A static's own lock could deadlock with that.
    static constinit PyObject* module = nullptr;
    if (module == nullptr)
        module = checked(into_python([] { return PyImport_ImportModule("flopwise._inputs"); }))
                     .release()
                     .ptr();
    return module;
}

Unlocked::Unlocked() {
    ++scopes_begun;
    state_ = PyEval_SaveThread();
}

Unlocked::~Unlocked() {
    ++scopes_ended;
    if (has_exited) park_thread(nullptr);
    into_python([this] {
        PyEval_RestoreThread(state_);
        return true;
    });
}

const Progress& interruption_check() {
    static const Progress* const check = new Progress{check_for_interruption};
    return *check;
}

LateUnlock::LateUnlock()
    : progress{check_for_interruption, [this] {
                   if (!unlocked_) unlocked_.emplace();
               }} {}

void watch_interpreter() {
    has_exited = false;
    // Python runs this on its main thread, which need not be the process's, nor the importer.
    Py_AddPendingCall(
        [](void*) {
            main_thread = std::this_thread::get_id();
            return 0;
        },
        nullptr);
    pthread_atfork(nullptr, nullptr, [] {
        main_thread = std::this_thread::get_id();
        scopes_begun = scopes_ended;
    });
    Py_AtExit(end_other_threads_calls);
}

}  // namespace fw::python
