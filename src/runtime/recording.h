#pragma once

#include "runtime/routine.h"
#include "runtime/shapes.h"

namespace fw::runtime {

/// How a launch touches the array that stands for one of its parameters.
struct Touch {
    std::size_t parameter;
    const Array* array;
    bool reads;
    bool writes;
};

/// The launches of a call with reductions. Planning them costs more than a small call's arithmetic,
/// and they serve any later call whose arrays are laid out alike, whatever its addresses and
/// numbers.
class Recording {
public:
    /// `owner` tells its routines from all others that there have ever been.
    Recording(std::uint64_t owner, Queue& queue, const Slots& slots, const Axes& shape);

    /// Returns false once the call's own arrays are too large to be kept until it ends.
    bool add(Routine& routine, const Launch& launch, const Variant& variant,
             std::span<const Touch> touches);
    /// Lets go of those arrays.
    void finish() { held_.clear(); }

    bool suits(std::uint64_t owner, const Queue& queue, const Slots& slots,
               const Axes& shape) const;
    Event replay(const Venue& venue, const Slots& slots) const;

private:
    struct Layout {
        explicit Layout(const Array& array);
        bool operator==(const Layout&) const = default;

        DType type;
        Axes shape;
        Axes strides;
        std::int64_t misalignment;
    };

    /// Ties an operand to an array: a slot's, or after those, one that the call makes.
    struct Tie {
        std::size_t operand;
        std::size_t array;
        /// Where that array was.
        std::int64_t origin;
        bool reads;
        bool writes;
    };

    struct Step {
        Routine* routine;
        Launch launch;
        std::vector<Operand> operands;
        Variant variant;
        std::vector<Tie> ties;
    };

    static std::optional<Layout> layout_of(const Argument& argument);
    std::size_t number_of_made(const Array& array);

    std::uint64_t owner_;
    Queue* queue_;
    Axes shape_;
    /// For each slot, unless it has a number.
    std::vector<std::optional<Layout>> given_;
    std::vector<Layout> made_;
    /// The same, held so that no two of them can have one address.
    std::vector<std::shared_ptr<Storage>> held_;
    std::size_t made_bytes_ = 0;
    std::vector<Step> steps_;
};

}  // namespace fw::runtime
