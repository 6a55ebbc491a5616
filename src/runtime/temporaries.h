#pragma once

#include "runtime/array.h"

namespace fw::runtime {

/// Arrays that last for one call. Their memory then goes to the next, since allocating on a GPU can
/// take longer than a reduction does. A queue runs in order, so it need not wait for them.
class Temporaries {
public:
    explicit Temporaries(Queue& queue) : queue_(queue) {}
    ~Temporaries();
    Temporaries(const Temporaries&) = delete;
    Temporaries& operator=(const Temporaries&) = delete;

    Array allocate(DType type, const Axes& shape);

private:
    Queue& queue_;
    std::vector<std::shared_ptr<Storage>> lent_;
};

}  // namespace fw::runtime
