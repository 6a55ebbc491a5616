#include "runtime/call/call_cache.h"

#include "runtime/call/composite_call.h"
#include "runtime/call/prepared_call.h"
#include "support/scope_exit.h"

namespace fw::runtime {

template <class Prepared>
struct CallCache<Prepared>::Shelf {
    static constexpr std::size_t capacity = 16;

    ~Shelf() { delete next.load(); }

    std::atomic<bool> is_taken = false;
    std::atomic<Shelf*> next = nullptr;
    /// The latest first.
    std::vector<std::unique_ptr<Prepared>> calls;
};

template <class Prepared>
CallCache<Prepared>::CallCache() : first_(std::make_unique<Shelf>()) {}

template <class Prepared>
CallCache<Prepared>::~CallCache() = default;

template <class Prepared>
CallCache<Prepared>::Shelf& CallCache<Prepared>::take_shelf() {
    for (Shelf* shelf = first_.get();; shelf = shelf->next) {
        if (!shelf->is_taken.load(std::memory_order_relaxed) &&
            !shelf->is_taken.exchange(true, std::memory_order_acquire))
            return *shelf;
        if (shelf->next != nullptr) continue;
        const BriefLock lock;
        if (shelf->next == nullptr) shelf->next = new Shelf();
    }
}

template <class Prepared>
Event CallCache<Prepared>::run(Kernel& kernel, const Call& call) {
    Shelf& shelf = take_shelf();
    const ScopeExit give_back([&] { shelf.is_taken.store(false, std::memory_order_release); });
    auto& calls = shelf.calls;
    if (!calls.empty() && calls.front()->suits(call)) return calls.front()->run(call);
    auto found = std::ranges::find_if(calls, [&](const auto& known) { return known->suits(call); });
    if (found == calls.end()) {
        call.announce_long_work();
        auto made = std::make_unique<Prepared>(kernel, call);
        if (calls.size() == Shelf::capacity) calls.pop_back();
        found = calls.insert(calls.end(), std::move(made));
    }
    std::rotate(calls.begin(), found, found + 1);
    return calls.front()->run(call);
}

template class CallCache<PreparedCall>;
template class CallCache<CompositeCall>;

}  // namespace fw::runtime
