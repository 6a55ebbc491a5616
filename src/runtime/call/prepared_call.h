#pragma once

#include <list>

#include "runtime/call/call_form.h"
#include "runtime/placement/placement.h"
#include "runtime/plan/executor.h"

namespace fw::runtime {

class Kernel;

/// All that follows from the names, types and layouts of a call's arguments, which costs more to
/// work out than a small call's arithmetic. It is for one thread at a time.
class PreparedCall {
public:
    /// Throws if the arguments do not fit the kernel, which must outlast it.
    PreparedCall(Kernel& kernel, const Call& call);

    /// Whether the call differs at most in its addresses, and in numbers that shape nothing.
    bool suits(const Call& call) const { return form_.fits(call); }
    Event run(const Call& call);

private:
    struct Parameter {
        /// None for an output that each call allocates.
        std::optional<std::size_t> argument = std::nullopt;
        /// As the kernel sees it, from the origin 0.
        Layout layout = {};
        /// The argument is flat, and is read in that shape.
        bool is_reshaped = false;
    };

    /// Two arguments, of which at least one is written.
    struct Pair {
        std::uint32_t first;
        std::uint32_t second;
        /// How far the second's origin may be from the first's, either way, for them only to touch.
        std::int64_t nearest_before;
        std::int64_t nearest_after;
    };

    struct Route {
        Route(Queue& device, Layouts given, Plan plan, const Options& options)
            : queue(&device),
              layouts(std::move(given)),
              executor(std::move(plan), device, options) {}

        const Queue* queue;
        Layouts layouts;
        Executor executor;
    };

    class Run;

    void resolve(Kernel& kernel, const Call& call);
    Event run_in_rounds(const Call& call);
    void take_arguments(const Call& call);
    void compute_numbers();
    void make_results(const Call& call);
    bool extents_meet() const;
    const Demand& demand();
    Event settled(Event event) const;
    Executor& executor_for(Queue& queue, const Slots& slots, bool in_place);

    CallForm form_;
    const bool makes_results_;

    Kernel& owner_;
    const Options& options_;
    const TypedKernel* kernel_ = nullptr;
    std::optional<CallShapes> shapes_;
    std::vector<Parameter> parameters_;
    std::vector<std::uint32_t> outputs_;
    std::vector<Pair> pairs_;
    /// Null if the arrays are all the host's, and no device is named.
    Queue* placed_ = nullptr;
    /// Of the new outputs.
    Queue* home_ = nullptr;
    /// Whether `auto` may choose its device.
    bool is_free_ = false;
    std::size_t arrays_on_host_ = 0;
    std::size_t array_count_ = 0;
    bool borrows_ = false;

    /// The latest first. Copies and stand-ins of the arrays have plans of their own.
    std::list<Route> routes_;
    /// That of the arrays as they are given, once there is one.
    std::optional<Executor> direct_;
    /// What it assumes of their addresses.
    std::vector<Layouts::Field> fields_;
    /// That one is sure to run on the host, block on nothing and end within microseconds.
    bool is_brief_ = false;

    // Of the last call.
    Slots slots_;
    std::vector<Argument> made_;
    /// By slot, and whether all that follows from them is up to date.
    std::vector<std::int64_t> numbers_;
    bool has_numbers_ = false;
    std::optional<ir::Interpreter> interpreter_;
    std::optional<Demand> demand_;
};

}  // namespace fw::runtime
