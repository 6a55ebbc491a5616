// An array that has its elements, or else the recipe for them.
//
// Values are immutable while they are pending. A write runs at once, after all that is pending and
// reads what it would change. So the pending values always form a graph of pure operations.
#pragma once

#include <flopwise/recording.h>
#include <thread>

#include "lazy/pieces.h"

namespace fw::lazy {

class Value;
using Handle = std::shared_ptr<Value>;

/// A value, or else a number.
struct Operand {
    Handle value = nullptr;
    DType dtype = DType::float64;
    Scalar number = {};
    std::optional<Scalar> imag = std::nullopt;
    /// It is written into the kernel.
    bool is_literal = false;
    /// Only a stored value has any.
    Shifts shifts = {};
    /// A number that has not been given a type.
    bool is_weak = false;
};

struct Recipe {
    /// NumPy's name for a ufunc, a reduction or a type, and any keywords that follow its operands.
    std::string function = {};
    std::vector<Operand> operands;
    std::string keywords = {};
    bool reduces = false;
    /// It has no function, and is the elements of its first operand that its second keeps.
    bool selects = false;
    /// That it reduces or goes along.
    AxisSet axes = {};
    Precision precision = Precision::precise;
    /// As in Recording.
    std::uint64_t site = 0;
    /// At least as many as the pending values that it is made from, itself included.
    int weight = 1;
    /// Whether any of those reduces, or did when it was recorded.
    bool follows_reduction = reduces;
};

class Value : public std::enable_shared_from_this<Value> {
public:
    explicit Value(runtime::Array array);
    Value(DType type, const Axes& lengths, runtime::Queue& queue)
        : dtype(type), shape(lengths), home(queue) {}
    ~Value();
    Value(const Value&) = delete;
    Value& operator=(const Value&) = delete;

    /// The value, with a handle that counts as its user's.
    static Handle pending(DType type, const Axes& lengths, runtime::Queue& queue, Recipe recipe);
    /// Unless another thread has done so first, or has changed what it was computed from.
    void store(runtime::Array array, unsigned of_generation = 0);

    bool is_stored() const { return is_stored_.load(std::memory_order_acquire); }
    /// Needs `is_stored`.
    const runtime::Array& stored() const { return stored_; }
    /// Whether anything but other recipes can still ask for it.
    bool is_wanted() const { return !user_.expired(); }

    const DType dtype;
    const Axes shape;
    runtime::Queue& home;
    const std::thread::id maker = std::this_thread::get_id();
    /// The BriefLock guards it. No handle may be dropped under that lock.
    Recipe recipe;
    /// What it has been traced as, until it is stored. The BriefLock guards it.
    std::weak_ptr<void> label;
    /// It is odd while the value is being written over its own operands. The BriefLock guards it.
    unsigned generation = 0;
    /// Its user is about to drop it.
    std::atomic<bool> is_temporary = false;

private:
    std::atomic<bool> is_stored_ = false;
    runtime::Array stored_;
    std::weak_ptr<void> user_;
};

/// Each comes after its operands. It needs the BriefLock.
std::span<Value* const> pending_values();
/// This needs no lock.
std::size_t pending_count();

/// Those that are pending and that the roots are made from, the roots too, each after its operands.
/// It needs the BriefLock.
std::vector<Value*> ancestry_of(std::span<const Handle> roots);

}  // namespace fw::lazy
