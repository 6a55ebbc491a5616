#pragma once

#include "runtime/queue/queue.h"

namespace fw::runtime {

/// c = a b in c's type, by the device's fastest method, whose name goes to `method` if that is not
/// null. The methods launch kernels of their own, so src/linalg defines it.
Event multiply(Queue& queue, const std::array<Array, 3>& arrays, Precision precision,
               std::string* method);

}  // namespace fw::runtime
