#include "lazy/value.h"

#include <utility>

#include "runtime/memory/structs.h"
#include "runtime/queue/registry.h"
#include "support/process.h"

namespace fw::lazy {
namespace {

constinit std::atomic<std::size_t> count = 0;

std::vector<Value*>& all_pending() {
    return immortal<std::vector<Value*>>();
}

void forget(const Value* value) {
    std::vector<Value*>& all = all_pending();
    // The newest are the likeliest to go.
    const auto found = std::find(all.rbegin(), all.rend(), value);
    if (found != all.rend()) all.erase(std::next(found).base());
    count.store(all.size(), std::memory_order_relaxed);
}

void add_ancestry(Value& value, std::vector<Value*>& all) {
    if (value.is_stored() || std::ranges::find(all, &value) != all.end()) return;
    for (const Operand& operand : value.recipe.operands) {
        if (operand.value) add_ancestry(*operand.value, all);
    }
    all.push_back(&value);
}

}  // namespace

Value::Value(runtime::Array array)
    : dtype(dtype_of(array)),
      shape(shape_of(array)),
      home(array.storage ? array.storage->queue : runtime::cpu_queue()),
      is_stored_(true),
      stored_(std::move(array)) {}

Value::~Value() {
    if (is_stored()) return;
    const BriefLock lock;
    forget(this);
}

Handle Value::pending(DType type, const Axes& lengths, runtime::Queue& queue, Recipe recipe) {
    const auto user = std::make_shared<Handle>(std::make_shared<Value>(type, lengths, queue));
    Value* value = user->get();
    value->recipe = std::move(recipe);
    value->user_ = user;
    const BriefLock lock;
    all_pending().push_back(value);
    count.store(all_pending().size(), std::memory_order_relaxed);
    return {user, value};
}

void Value::store(runtime::Array array, unsigned of_generation) {
    std::vector<Operand> spent;
    const BriefLock lock;
    if (is_stored() || of_generation != generation || generation % 2 != 0) return;
    stored_ = std::move(array);
    if (stored_.storage) stored_.storage->version = std::exchange(label, {});
    spent.swap(recipe.operands);
    forget(this);
    is_stored_.store(true, std::memory_order_release);
}

std::span<Value* const> pending_values() {
    return all_pending();
}

std::size_t pending_count() {
    return count.load(std::memory_order_relaxed);
}

std::vector<Value*> ancestry_of(std::span<const Handle> roots) {
    std::vector<Value*> all;
    all.reserve(16);
    for (const Handle& root : roots) add_ancestry(*root, all);
    return all;
}

}  // namespace fw::lazy

fw::Recording& fw::recording() {
    return per_thread<Recording>();
}
