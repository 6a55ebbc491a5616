#pragma once

#include <map>
#include <optional>

#include "ir/function.h"

namespace fw::accuracy {

/// Two elements that reach one place in a way that makes their order matter.
struct Race {
    std::uint32_t array;
    /// In C order.
    std::int64_t place;
    std::int64_t reader;
    std::int64_t writer;
    /// Of the read.
    std::uint32_t origin;
};

/// Watches the elements of a launch as they run one by one. Of several plain stores one wins, and
/// atomics lose nothing among themselves, so those are no races.
class RaceFinder {
public:
    void note(const ir::Inst& access, std::int64_t place, std::int64_t element);

    /// The first in each array.
    std::map<std::uint32_t, Race> races;

private:
    struct Visit {
        std::int64_t element;
        std::uint32_t origin;
    };

    /// The first of each kind, which is enough, since the elements come in order.
    struct Visits {
        std::optional<Visit> read;
        std::optional<Visit> store;
        std::optional<Visit> atomic;
    };

    std::map<std::pair<std::uint32_t, std::int64_t>, Visits> visits_;
};

}  // namespace fw::accuracy
