#pragma once

#include <atomic>

#include "support/process.h"

namespace fw {

/// A T that is made on first use, by one thread, and then lasts as long as the process.
template <class T>
class Lazy {
public:
    template <class... Args>
    T& get(const Args&... args) {
        if (instance_.load(std::memory_order_acquire) == nullptr) {
            const SetupLock lock;
            if (instance_ == nullptr) instance_ = new T(args...);
        }
        return *instance_.load(std::memory_order_acquire);
    }

private:
    std::atomic<T*> instance_ = nullptr;
};

}  // namespace fw
