// Tasks that run at once, and each need the first part of all the earlier ones.
#pragma once

#include <cstdint>
#include <optional>

#include "support/function_ref.h"

namespace fw {

/// The task that one thread is at.
class Ticket {
public:
    /// Says that its first part is done, and waits until the earlier tasks have said so. Returns
    /// how many lie between it and the thread's last, or nothing if a task has failed.
    std::optional<std::int64_t> await_earlier() noexcept;

private:
    struct Office;
    friend void parallel_for_in_order(std::int64_t, FunctionRef<bool(std::int64_t, Ticket&)>);
    explicit Ticket(Office& office) : office_(office) {}

    Office& office_;
    std::int64_t number_ = -1;
    std::int64_t last_ = -1;
};

/// Like `parallel_for`, but the tasks start in order. Each must await the earlier ones, or else
/// throw or return false, which ends the rest.
void parallel_for_in_order(std::int64_t count, FunctionRef<bool(std::int64_t, Ticket&)> task);

}  // namespace fw
