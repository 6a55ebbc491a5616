#include "ir/function.h"

#include <algorithm>
#include <numeric>

namespace fw::ir {

std::vector<std::uint32_t> outputs_in_order(std::span<const Parameter> parameters) {
    std::vector<std::uint32_t> outputs;
    for (std::uint32_t i = 0; i < parameters.size(); ++i) {
        if (parameters[i].is_output()) outputs.push_back(i);
    }
    std::ranges::stable_sort(outputs, {},
                             [&](std::uint32_t i) { return parameters[i].output_number; });
    return outputs;
}

void sort_parameters(Function& function, FunctionRef<int(const Parameter&)> rank) {
    const std::vector<Parameter> unsorted = function.parameters;
    std::vector<std::uint32_t> order(unsorted.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::uint32_t i) { return rank(unsorted[i]); });
    std::vector<std::uint32_t> new_place(order.size());
    for (std::uint32_t i = 0; i < order.size(); ++i) {
        function.parameters[i] = unsorted[order[i]];
        new_place[order[i]] = i;
    }
    for (Inst& inst : function.insts) {
        if (names_parameter(inst.op)) inst.ref = new_place[inst.ref];
    }
    for (Parameter& parameter : function.parameters) {
        if (parameter.of) parameter.of = new_place[*parameter.of];
    }
}

}  // namespace fw::ir
