#include "support/process.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>

namespace fw {
namespace {

constinit std::mutex setup_mutex;
// Counted by hand: a recursive mutex records a thread id, which differs in the child of a fork.
constinit thread_local int setup_depth = 0;
constinit std::atomic<unsigned> generation = 0;
constinit std::atomic<bool> exiting = false;

void enter_setup() {
    if (setup_depth++ == 0) setup_mutex.lock();
}

void leave_setup() {
    if (--setup_depth == 0) setup_mutex.unlock();
}

void watch_for_forks() {
    [[maybe_unused]] static const int registered = pthread_atfork(enter_setup, leave_setup, [] {
        ++generation;
        leave_setup();
    });
}

}  // namespace

SetupLock::SetupLock() {
    watch_for_forks();
    enter_setup();
}

SetupLock::~SetupLock() {
    leave_setup();
}

unsigned fork_generation() {
    watch_for_forks();
    return generation.load(std::memory_order_relaxed);
}

void watch_for_exit() {
    std::atexit([] { exiting = true; });
}

bool process_is_exiting() {
    return exiting;
}

bool is_main_thread() {
#if defined(__APPLE__)
    return pthread_main_np() != 0;
#else
    return gettid() == getpid();
#endif
}

SignalHandlersKept::SignalHandlersKept() {
    for (int number = 1; number < std::ssize(saved_); ++number)
        sigaction(number, nullptr, &saved_[number]);
}

SignalHandlersKept::~SignalHandlersKept() {
    for (int number = 1; number < std::ssize(saved_); ++number)
        sigaction(number, &saved_[number], nullptr);
}

std::optional<std::string> environment(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr || *value == '\0') return std::nullopt;
    return value;
}

}  // namespace fw
