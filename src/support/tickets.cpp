#include "support/tickets.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "support/parallel.h"
#include "support/scope_exit.h"
#include "support/signal.h"

namespace fw {

struct Ticket::Office {
    struct alignas(64) Arrival {
        std::atomic<bool> is_in = false;
    };

    std::vector<Arrival> arrivals;
    /// Its value is 1 once a task has failed. Each arrival wakes those that sleep on it, too.
    alignas(128) Signal failure = {};
    alignas(128) std::atomic<std::int64_t> issued = 0;
};

std::optional<std::int64_t> Ticket::await_earlier() noexcept {
    office_.arrivals[number_].is_in = true;
    office_.failure.notify();
    std::int64_t awaited = last_ + 1;
    office_.failure.wait_until([&](std::uint32_t has_failed) {
        while (awaited < number_ && office_.arrivals[awaited].is_in) ++awaited;
        return awaited == number_ || has_failed != 0;
    });
    return awaited == number_ ? std::optional(number_ - last_ - 1) : std::nullopt;
}

void parallel_for_in_order(std::int64_t count, FunctionRef<bool(std::int64_t, Ticket&)> task) {
    Ticket::Office office{std::vector<Ticket::Office::Arrival>(count)};
    const auto share_done = [&] {
        return std::min(static_cast<double>(office.issued) / static_cast<double>(count), 1.0);
    };
    const ShareGauge gauge(share_done);
    parallel_for(std::min<std::int64_t>(count, thread_count()), [&](std::int64_t) {
        Ticket ticket(office);
        // Any other way out is a failure.
        const ScopeExit leave([&] {
            if (ticket.number_ >= count) return;
            office.failure.value = 1;
            office.failure.notify();
        });
        do {
            ticket.last_ = std::exchange(ticket.number_, office.issued++);
        } while (ticket.number_ < count && office.failure.value == 0 &&
                 task(ticket.number_, ticket));
    });
}

}  // namespace fw
