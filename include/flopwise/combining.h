// Scans and reductions by a kernel of the user's, which must be associative and need not commute.
// An item is one element of each of n arrays. The kernel takes the earlier item's n values and then
// the later's, and gives n.
#pragma once

#include <flopwise/recording.h>
#include <flopwise/trace.h>

namespace fw {

/// The kernel that takes the n arrays, and then any initial item. `inputs` are for a call of
/// `kernel`: the arrays twice, for their types, and then any plain numbers, which it keeps.
FLOPWISE_API Kernel combining(const Kernel& kernel, std::span<const Arg> inputs,
                              const Combining& how);

namespace detail {

template <class Function>
std::vector<Array> combine(const Function& function, std::vector<Arg> arrays,
                           std::initializer_list<Arg> initial, bool is_scan,
                           std::optional<int> axis) {
    if constexpr (!std::is_same_v<Function, Kernel>) {
        return combine(trace(function), std::move(arrays), initial, is_scan, axis);
    } else {
        std::vector<Arg> twice = arrays;
        twice.insert(twice.end(), arrays.begin(), arrays.end());
        const Kernel whole =
            combining(function, twice, {arrays.size(), is_scan, axis, initial.size() > 0});
        arrays.insert(arrays.end(), initial);
        return whole.evaluate_list(arrays);
    }
}

}  // namespace detail

/// Each takes a Kernel or a lambda, and one array or several in braces.
template <class Function>
std::vector<Array> scan(const Function& function, std::initializer_list<Arg> arrays,
                        std::optional<int> axis = 0) {
    return detail::combine(function, arrays, {}, true, axis);
}
template <class Function>
Array scan(const Function& function, const Arg& array, std::optional<int> axis = 0) {
    return detail::combine(function, {array}, {}, true, axis)[0];
}
template <class Function>
std::vector<Array> reduce(const Function& function, std::initializer_list<Arg> arrays,
                          std::optional<int> axis = 0, std::initializer_list<Arg> initial = {}) {
    return detail::combine(function, arrays, initial, false, axis);
}
template <class Function>
Array reduce(const Function& function, const Arg& array, std::optional<int> axis = 0,
             std::initializer_list<Arg> initial = {}) {
    return detail::combine(function, {array}, initial, false, axis)[0];
}

}  // namespace fw
