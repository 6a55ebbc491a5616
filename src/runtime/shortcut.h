#pragma once

#include "lang/types/typing.h"
#include "runtime/call.h"
#include "runtime/prelude.h"

namespace fw::runtime {

/// The launches of a call on the CPU, for later calls whose arguments are laid out alike. Those
/// would pass the same checks and get the same plan, which cost more than a small call's
/// arithmetic.
///
/// It is made by watching an ordinary call, from `begin` to `finish`. Each thread has its own.
class Shortcut {
public:
    /// Tells its kernel from all others that there have ever been.
    using Owner = std::uint64_t;

    /// Before anything has changed the arguments.
    void begin(const Call& call, const Slots& slots);
    /// The prelude lasts as long as its kernel, and fills further slots with numbers.
    void follow(Prelude& prelude, const Axes& launch);
    /// Asks for the numbers among these parameters to stay as they are.
    void pin(std::span<const std::uint32_t> parameters);
    /// Keeps an array that passes between the launches.
    void hold(const Array& array);
    /// The executable lasts as long as its kernel.
    void add(const Executable& executable, const Launch& launch, const Variant& variant);
    /// Any new outputs are now among the slots.
    void finish(Owner owner, Parameters parameters, const Call& call, const Slots& slots);

    /// Nothing, and nothing has run, unless it suits the call.
    std::optional<Event> take(Owner owner, const Call& call);

private:
    struct Layout {
        DType type;
        Axes shape;
        Axes strides;
    };

    /// An argument as it came, or an output that each call allocates.
    struct Slot {
        std::optional<std::size_t> argument;
        std::string name;
        bool is_number;
        /// Of a number: all that a formula's types depend on.
        lang::Given given;
        bool is_pinned;
        bool is_writable;
        bool reads;
        bool writes;
        /// Null if the array is borrowed.
        const Queue* home;
        Layout layout;
        /// Of the parameter that a number is converted to.
        DType number_type;
        /// Where the operands now have it: an address, or a number's bits.
        std::int64_t origin;
        /// From the origin.
        Extent extent;
    };

    /// Two arrays, of which at least one is written.
    struct Pair {
        std::size_t first;
        std::size_t second;
        /// Between their origins, if their extents meet.
        std::optional<std::int64_t> distance;
    };

    struct Step {
        const Executable* executable;
        Launch launch;
        std::size_t first_operand;
        std::size_t operand_count;
    };

    struct Tie {
        std::size_t operand;
        std::size_t slot;
        Access access;
    };

    struct Result {
        std::size_t slot;
        Layout layout;
    };

    bool suits(Owner owner, const Call& call) const;
    /// Fills `origins_` for the arguments, unless one would be refused or needs another plan.
    bool find_origins(const Call& call);
    std::optional<std::int64_t> distance(std::size_t first, std::size_t second) const;
    void make_results(const Call& call);
    const Array& array_of(std::size_t slot, const Call& call) const;

    std::optional<Owner> owner_;
    std::size_t argument_count_ = 0;
    std::optional<Axes> shape_;
    Prelude* prelude_ = nullptr;
    Axes launch_;
    std::vector<Slot> slots_;
    std::vector<Pair> pairs_;
    std::vector<Result> results_;
    std::vector<Step> steps_;
    std::vector<Operand> operands_;
    std::vector<Tie> ties_;
    std::vector<std::shared_ptr<Storage>> held_;
    std::size_t held_bytes_ = 0;

    // Of the call that is taking it.
    std::vector<std::int64_t> origins_;
    std::vector<Use> uses_;
};

/// A thread's shortcuts. A call has one place, which it may share with others.
class Shortcuts {
public:
    /// Null unless the last call there was much like it, so that one-off calls record nothing.
    Shortcut* place_for(Shortcut::Owner owner, const Call& call);

private:
    struct Place {
        std::uint64_t last_hash = UINT64_MAX;
        Shortcut shortcut;
    };

    std::array<Place, 31> places_;
};

}  // namespace fw::runtime
