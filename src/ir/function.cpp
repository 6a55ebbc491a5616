#include "ir/function.h"

#include <algorithm>

namespace fw::ir {

std::vector<std::uint32_t> outputs_in_order(const Function& function) {
    std::vector<std::uint32_t> outputs;
    for (std::uint32_t i = 0; i < function.parameters.size(); ++i) {
        if (function.parameters[i].is_output()) outputs.push_back(i);
    }
    std::ranges::stable_sort(outputs, {},
                             [&](std::uint32_t i) { return function.parameters[i].output_number; });
    return outputs;
}

bool has_reductions(const Function& function) {
    return std::ranges::count(function.parameters, Role::term, &Parameter::role) > 0;
}

}  // namespace fw::ir
