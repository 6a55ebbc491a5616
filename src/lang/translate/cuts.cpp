#include "lang/translate/cuts.h"

#include <algorithm>

namespace fw::lang {

std::uint32_t Cuts::pass_out(ir::Value value, const ShapeSources& sources, std::string_view name) {
    const ir::Inst& inst = b_[value];
    const bool is_input = inst.op == ir::Op::input && sources == ShapeSources{inst.ref};
    return is_input ? inst.ref : add_output(value, sources, name);
}

std::uint32_t Cuts::add_output(ir::Value value, const ShapeSources& sources,
                               std::string_view name) {
    const auto [known, is_new] = outputs_.try_emplace({value, sources});
    if (!is_new) return known->second;
    const std::uint32_t output =
        b_.add_parameter({std::string(name), ir::Role::out, b_.type_of(value)});
    b_.output(output, 0, value);
    draft.inner_outputs.push_back(output);
    draft.shaped_by[output] = {sources.begin(), sources.end()};
    return known->second = output;
}

std::uint32_t Cuts::add(graph::Operation operation, std::vector<std::uint32_t> operands,
                        ir::Parameter result) {
    graph::Draft::Cut cut{result.name, std::move(operation), std::move(operands), {}};
    cut.results = {b_.add_parameter(std::move(result))};
    results_.insert(cut.results[0]);
    return draft.cuts.emplace_back(std::move(cut)).results[0];
}

std::uint32_t Cuts::add_once(const Comparable& operation,
                             const std::vector<std::uint32_t>& operands,
                             const ir::Parameter& result) {
    const auto [known, is_new] = known_.try_emplace({operation, operands});
    if (is_new)
        known->second =
            std::visit([&](const auto& own) { return add(own, operands, result); }, operation);
    return known->second;
}

bool Cuts::are_numbers(const ShapeSources& sources) const {
    return std::ranges::all_of(sources, [&](std::uint32_t i) {
        return b_.function().parameters[i].is_number && !results_.contains(i);
    });
}

}  // namespace fw::lang
