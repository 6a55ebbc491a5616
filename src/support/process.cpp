#include "support/process.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <thread>

namespace fw {
namespace {

/// Saved by the first of several overlapping scopes, since a later one might find a driver's.
struct {
    std::mutex mutex;
    int keepers = 0;
    std::array<struct sigaction, 32> saved{};
} host_handlers;

constexpr std::chrono::milliseconds pause_for_fork(1);

constinit std::mutex setup_mutex;
constinit std::mutex brief_mutex;
// Counted by hand: a recursive mutex records a thread id, which differs in the child of a fork.
constinit thread_local int setup_depth = 0;
constinit thread_local std::chrono::steady_clock::duration setup_time{};
constinit std::atomic<unsigned> generation = 0;
constinit std::atomic<bool> exiting = false;

constinit thread_local int compile_depth = 0;
constinit std::atomic<int> compiling_threads = 0;
constinit std::atomic<int> waiting_forks = 0;

/// Comes before the depths rise, and after they fall.
void clock_setup(int sign) {
    if (setup_depth + compile_depth == 0)
        setup_time += sign * std::chrono::steady_clock::now().time_since_epoch();
}

void enter_setup() {
    clock_setup(-1);
    if (setup_depth++ == 0) setup_mutex.lock();
}

void leave_setup() {
    if (--setup_depth == 0) setup_mutex.unlock();
    clock_setup(1);
}

void before_fork() {
    // A compiling thread may need the lock to finish, and none can start while it is held. A
    // driver's compiler may itself fork, to run a linker, and must not wait for another that does.
    ++waiting_forks;
    for (enter_setup(); compile_depth == 0 && setup_depth == 1 && compiling_threads > 0;
         enter_setup()) {
        leave_setup();
        std::this_thread::sleep_for(pause_for_fork);
    }
    --waiting_forks;
    brief_mutex.lock();
}

void after_fork() {
    brief_mutex.unlock();
    leave_setup();
}

void watch_for_forks() {
    [[maybe_unused]] static const int registered = pthread_atfork(before_fork, after_fork, [] {
        ++generation;
        waiting_forks = 0;
        after_fork();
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

CompileScope::CompileScope() {
    watch_for_forks();
    clock_setup(-1);
    if (compile_depth++ > 0) return;
    while (waiting_forks > 0 && setup_depth == 0) std::this_thread::sleep_for(pause_for_fork);
    const SetupLock lock;
    ++compiling_threads;
}

CompileScope::~CompileScope() {
    if (--compile_depth == 0) --compiling_threads;
    clock_setup(1);
}

double setup_seconds() {
    return std::chrono::duration<double>(setup_time).count();
}

BriefLock::BriefLock() {
    watch_for_forks();
    brief_mutex.lock();
}

BriefLock::~BriefLock() {
    brief_mutex.unlock();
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
    // glibc has gettid only from 2.30 on.
    return syscall(SYS_gettid) == getpid();
#endif
}

SignalHandlersKept::SignalHandlersKept() {
    sigaltstack(nullptr, &stack_);
    const std::lock_guard lock(host_handlers.mutex);
    if (host_handlers.keepers++ > 0) return;
    for (int number = 1; number < std::ssize(host_handlers.saved); ++number)
        sigaction(number, nullptr, &host_handlers.saved[number]);
}

SignalHandlersKept::~SignalHandlersKept() {
    sigaltstack(&stack_, nullptr);
    const std::lock_guard lock(host_handlers.mutex);
    --host_handlers.keepers;
    for (int number = 1; number < std::ssize(host_handlers.saved); ++number)
        sigaction(number, &host_handlers.saved[number], nullptr);
}

std::size_t physical_memory() {
    return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

std::optional<std::string> environment(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr || *value == '\0') return std::nullopt;
    return value;
}

}  // namespace fw
