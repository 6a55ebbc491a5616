#include "support/stack.h"

#include <pthread.h>

#include <cstdint>
#include <exception>

#include "support/interrupt.h"
#include "support/parallel.h"

namespace fw {
namespace {

struct Stack {
    std::uintptr_t bottom = 0;
    std::size_t size = 0;
};

Stack own_stack() {
#if defined(__APPLE__)
    const std::size_t size = pthread_get_stacksize_np(pthread_self());
    return {reinterpret_cast<std::uintptr_t>(pthread_get_stackaddr_np(pthread_self())) - size,
            size};
#else
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
    void* bottom = nullptr;
    std::size_t size = 0;
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
    return {reinterpret_cast<std::uintptr_t>(bottom), size};
#endif
}

}  // namespace

std::size_t stack_room() {
    thread_local const Stack stack = own_stack();
    const std::size_t room =
        reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - stack.bottom;
    // On a coroutine's stack there is no telling.
    return room <= stack.size ? room : 0;
}

void with_deep_stack(FunctionRef<void()> action) {
    constexpr std::size_t enough = 6 << 20;
    if (stack_room() >= enough) return action();
    // The host's callback must not run while the caller holds a lock.
    const WorkingFor nobody(nullptr);
    std::exception_ptr failure;
    run_with_stack(2 * enough, [&] {
        try {
            action();
        } catch (...) {
            failure = std::current_exception();
        }
    });
    if (failure) std::rethrow_exception(failure);
}

}  // namespace fw
