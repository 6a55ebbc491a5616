// What a call does, as data.
#pragma once

#include <variant>

#include "runtime/plan/loop_nest.h"

namespace fw::runtime {

/// It names arrays and numbers by slots: the parameters, then TypedKernel::numbers, and then the
/// temporaries. An address counts from its array's origin, rounded down to `vector_alignment`, so
/// a plan serves every call whose arrays are laid out alike.
struct Plan {
    /// Fills an operand from a slot.
    struct Tie {
        std::uint32_t operand;
        std::uint32_t slot;
        bool is_number = false;
    };

    struct RunKernel {
        KernelLaunch launch;
        /// The same work, for when it must be cut into chunks.
        LoopNest nest;
        std::vector<Tie> ties;
        /// The CPU runs it, whatever the target is.
        bool is_on_host = false;
    };

    /// The third is the matrix product of the other two.
    struct Multiply {
        std::array<std::uint32_t, 3> slots;
        std::array<Layout, 3> layouts;
    };

    /// Each stretch of `length` elements of the second, in C order, is that of the first, sorted.
    struct Sort {
        std::array<std::uint32_t, 2> slots;
        std::array<Layout, 2> layouts;
        std::int64_t length;
        /// What the keys are compared as.
        DType type;
        bool gives_places;
    };

    struct Command {
        std::variant<RunKernel, Multiply, Sort> work;
        /// Slots of arrays.
        std::vector<std::uint32_t> reads;
        std::vector<std::uint32_t> writes;
    };

    struct Temporary {
        Layout layout;
        /// It must be on the device all at once.
        bool is_whole;
        /// No later command needs it.
        std::size_t last_command;
    };

    std::vector<Command> commands;
    std::uint32_t first_temporary = 0;
    std::vector<Temporary> temporaries;
};

/// All about a call's arguments that its plan depends on.
struct Layouts {
    /// For each parameter, unless it is a number. An origin is less than `vector_alignment`.
    std::vector<std::optional<Layout>> arrays;
    /// As in Variant.
    bool in_place = false;
    /// No array is on the host, from where it would stream in chunks.
    bool is_resident = false;

    /// An array that lies in the gaps of another, as the fields of an array of structs do.
    struct Field {
        std::uint32_t slot;
        std::uint32_t other;
        /// From the other's origin.
        std::int64_t distance;

        bool holds(const Slots& slots) const {
            return slots[slot]->array.origin - slots[other]->array.origin == distance;
        }
    };
    std::vector<Field> fields = {};

    static Layouts of(const Slots& slots, bool in_place);
    /// Each output that has no argument is dense, and has its own type.
    static Layouts with_new_outputs(const graph::Graph& graph, const graph::Shapes& shapes,
                                    const Slots& slots);
    bool fit(const Slots& slots, bool is_in_place) const;
};

/// It touches no memory and no driver, and compiles nothing.
Plan plan(const TypedKernel& kernel, const graph::Shapes& shapes, const Layouts& layouts,
          const Target& target);

}  // namespace fw::runtime
