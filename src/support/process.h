// Living inside somebody else's process: its forks, its exit and its environment.
#pragma once

#include <pthread.h>

#include <csignal>
#include <optional>
#include <string>

namespace fw {

#if defined(__APPLE__)
constexpr bool is_macos = true;
#else
constexpr bool is_macos = false;
#endif

/// Guards everything that happens once: starting drivers, loading code, and the shared tables.
/// It is recursive, and fork() waits for it, so a child never inherits it half way through.
/// No work may be queued or waited for under it, since a launch may take it under its queue's lock.
class SetupLock {
public:
    SetupLock();
    ~SetupLock();
    SetupLock(const SetupLock&) = delete;
    SetupLock& operator=(const SetupLock&) = delete;
};

/// Any number of threads may be compiling, but fork() waits for them too. No work may be queued or
/// waited for in it either.
class CompileScope {
public:
    CompileScope();
    ~CompileScope();
    CompileScope(const CompileScope&) = delete;
    CompileScope& operator=(const CompileScope&) = delete;
};

/// The time that this thread has spent in either of those, or waiting to enter.
double setup_seconds();

/// Guards small shared tables for a moment. Nothing else may be locked under it, and fork() waits
/// for it too.
class BriefLock {
public:
    BriefLock();
    ~BriefLock();
    BriefLock(const BriefLock&) = delete;
    BriefLock& operator=(const BriefLock&) = delete;
};

/// Changes in the child of each fork, where threads and GPU contexts no longer exist.
unsigned fork_generation();

/// Makes `process_is_exiting` true before the destructors of every library loaded so far run.
void watch_for_exit();

/// Handles that outlive `main` must not call a driver that has already been torn down.
bool process_is_exiting();

bool is_main_thread();

/// Gives the host back its signal handlers, and this thread its stack for them, at the end of a
/// scope in which a driver may have set its own.
class SignalHandlersKept {
public:
    SignalHandlersKept();
    ~SignalHandlersKept();
    SignalHandlersKept(const SignalHandlersKept&) = delete;
    SignalHandlersKept& operator=(const SignalHandlersKept&) = delete;

private:
    stack_t stack_{};
};

/// The host's memory, in bytes.
std::size_t physical_memory();

/// The variable's value, unless it is unset or empty.
std::optional<std::string> environment(const char* name);

/// A global that is never destroyed, so that the host's own globals may use flopwise at exit.
template <class T, class Tag = T>
T& immortal() {
    static T* const instance = new T();
    return *instance;
}

/// The calling thread's own T. A plain thread_local would be gone by the time that the main thread
/// runs the destructors of the host's globals, which may still call flopwise.
template <class T>
T& per_thread() {
    static const pthread_key_t key = [] {
        pthread_key_t created{};
        pthread_key_create(&created, [](void* instance) { delete static_cast<T*>(instance); });
        return created;
    }();
    if (void* instance = pthread_getspecific(key)) return *static_cast<T*>(instance);
    T* instance = new T();
    pthread_setspecific(key, instance);
    return *instance;
}

}  // namespace fw
