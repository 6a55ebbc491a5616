#pragma once

#include "binding.h"

namespace fw::python {

/// What a Python kernel took from outside its function. It is cheap to tell that all is as it was.
class Guards {
public:
    Guards() = default;
    /// Of flopwise._capture.Guard.
    explicit Guards(nb::handle guards);

    bool hold() const { return std::ranges::all_of(guards_, &Guard::holds); }
    int traverse(visitproc visit, void* arg) const;

private:
    struct Guard {
        /// A dict, a cell, a list, or any other object, whose attribute the key then is.
        nb::object owner;
        nb::object key;
        /// Of a list, a tuple of its items. Null if there was none.
        nb::object value;

        bool holds() const;
    };

    std::vector<Guard> guards_;
};

}  // namespace fw::python
