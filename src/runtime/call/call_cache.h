#pragma once

#include <atomic>

#include "runtime/call/call.h"

namespace fw::runtime {

class Kernel;

/// A kernel's latest prepared calls, and so its plans. Each thread that is calling it has a shelf
/// of them to itself, which takes no lock.
template <class Prepared>
class CallCache {
public:
    CallCache();
    ~CallCache();
    CallCache(const CallCache&) = delete;
    CallCache& operator=(const CallCache&) = delete;

    Event run(Kernel& kernel, const Call& call);

private:
    struct Shelf;

    Shelf& take_shelf();

    const std::unique_ptr<Shelf> first_;
};

}  // namespace fw::runtime
