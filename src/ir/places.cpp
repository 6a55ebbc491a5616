#include "ir/places.h"

#include <algorithm>
#include <set>

#include "ir/analysis.h"

namespace fw::ir {
namespace {

constexpr int deepest_subscript = 10;
/// Products of these cannot overflow, however deep they are nested.
constexpr std::int64_t largest_factor = 1 << 20;
/// Beyond this, the element that a place belongs to may well be outside the launch, as in a[i +
/// 512].
constexpr std::int64_t nearest_few = 3;

std::vector<bool> parameters_that_may_vary(const Function& function) {
    std::vector<bool> varies;
    for (const Parameter& parameter : function.parameters)
        varies.push_back(parameter.role != Role::size && parameter.role != Role::stride);
    return varies;
}

/// The launch's long axes that an index counts along.
std::bitset<16> axes_of(const Parameter& index, const LaunchAxes& launch) {
    if (!index.axis) return launch.are_long;
    const int axis = *index.axis < 0 ? *index.axis + launch.rank : *index.axis;
    if (axis < 0 || axis >= launch.rank) return {};
    return launch.are_long & std::bitset<16>().set(axis);
}

}  // namespace

void Places::Affine::add(const Affine& other, std::int64_t factor) {
    constant += other.constant * factor;
    for (const auto& [value, multiple] : other.terms) {
        terms[value] += multiple * factor;
        if (terms[value] == 0) terms.erase(value);
    }
}

Places::Places(const Function& function)
    : function_(function),
      varying_(find_varying(function, parameters_that_may_vary(function))),
      is_invariant_(function) {
    survey(function.body, true);
}

void Places::survey(const Block& block, bool is_reached_together) {
    const auto never_changes = [&](Value arg) { return is_invariant(arg); };
    for (const Value value : block.insts) {
        const Inst& inst = function_[value];
        is_invariant_[value] =
            is_pure(inst.op) && !varying_[value] && std::ranges::all_of(inst.args, never_changes);
        if (is_indexed_access(inst.op)) accesses_[inst.ref].push_back({value, is_reached_together});
        if (inst.op == Op::exit_if && !keeps_neighbours_together(inst.args[0], false))
            is_reached_together = false;
        for (const Block& inner : inst.blocks) {
            survey(inner, is_reached_together && (inst.op == Op::loop ||
                                                  keeps_neighbours_together(
                                                      inst.args[0], &inner == inst.blocks.data())));
        }
    }
}

const Parameter* Places::supplied(Value value, Role role) const {
    const Inst& inst = function_[value];
    if (inst.op != Op::input || function_.parameters[inst.ref].role != role) return nullptr;
    return &function_.parameters[inst.ref];
}

/// The same for all elements, or an integer input, which beside an index is a length or a bound.
bool Places::is_setting(Value value) const {
    return !varying_[value] ||
           (supplied(value, Role::in) != nullptr && is_integer(function_[value].type));
}

/// True of a test for an edge, and not of one for a parity or on data.
bool Places::keeps_neighbours_together(Value condition, bool holds, int depth) const {
    const Inst& test = function_[condition];
    if (!varying_[condition]) return true;
    if (depth == deepest_subscript || test.args.empty()) return false;
    const auto keeps = [&](Value part) {
        return keeps_neighbours_together(part, holds, depth + 1);
    };
    if (test.op == Op::bit_not) return keeps_neighbours_together(test.args[0], !holds, depth + 1);
    if (test.op == (holds ? Op::bit_and : Op::bit_or)) return std::ranges::all_of(test.args, keeps);
    if (test.op == (holds ? Op::bit_or : Op::bit_and)) return std::ranges::any_of(test.args, keeps);
    if (info(test.op).kind != Kind::comparison || test.op == (holds ? Op::eq : Op::ne))
        return false;
    Affine difference = affine(test.args[0], false);
    difference.add(affine(test.args[1], false), -1);
    return position_in(difference, [&](Value other) { return is_setting(other); }).has_value();
}

Places::Affine Places::affine(Value value, bool ignores_edges, int depth) const {
    const Inst& inst = function_[value];
    Affine itself{{{value, 1}}};
    if (!is_integer(inst.type) || depth == deepest_subscript) return itself;
    const auto of = [&](std::size_t i) { return affine(inst.args[i], ignores_edges, depth + 1); };
    const auto is_setting_alone = [&](const Affine& x) {
        return std::ranges::all_of(x.terms,
                                   [&](const auto& term) { return is_setting(term.first); });
    };
    Affine sum;
    switch (inst.op) {
        case Op::constant: sum.constant = Scalar{inst.type, inst.imm}.as_signed(); break;
        case Op::convert:
        case Op::bitcast: return is_integer(function_[inst.args[0]].type) ? of(0) : itself;
        case Op::add:
        case Op::sub:
            sum = of(0);
            sum.add(of(1), inst.op == Op::add ? 1 : -1);
            break;
        case Op::mul: {
            const Affine factor = of(1);
            if (!factor.terms.empty()) return itself;
            sum.add(of(0), factor.constant);
            break;
        }
        case Op::min:
        case Op::max:
        case Op::rem: {
            if (!ignores_edges) return itself;
            const Affine edge = of(1);
            if (!is_setting_alone(edge))
                return inst.op != Op::rem && is_setting_alone(of(0)) ? edge : itself;
            sum = of(0);
            if (inst.op == Op::rem && edge.terms.size() == 1)
                sum.terms.erase(edge.terms.begin()->first);
            break;
        }
        default: return itself;
    }
    const auto is_large = [](std::int64_t n) { return n > largest_factor || n < -largest_factor; };
    const bool has_large =
        is_large(sum.constant) ||
        std::ranges::any_of(sum.terms, [&](const auto& term) { return is_large(term.second); });
    return has_large ? itself : sum;
}

// An offset is a sum of subscripts, each times the stride of its axis.
Places::Subscripts Places::subscripts(Value access, bool ignores_edges) const {
    Subscripts found;
    for (Values rest{function_[access].args[0]}; !rest.empty();) {
        const Value value = rest.back();
        const Inst& inst = function_[value];
        rest.pop_back();
        if (inst.op == Op::add) rest.insert(rest.end(), inst.args.begin(), inst.args.end());
        if (const Parameter* stride = supplied(value, Role::stride))
            ++found[*stride->axis].constant;
        for (std::size_t i = 0; inst.op == Op::mul && i < 2; ++i) {
            if (const Parameter* stride = supplied(inst.args[i], Role::stride))
                found[*stride->axis].add(affine(inst.args[1 - i], ignores_edges), 1);
        }
    }
    return found;
}

std::optional<Places::Position> Places::position_in(const Affine& subscript,
                                                    FunctionRef<bool(Value)> is_fixed) const {
    std::optional<Position> position;
    for (const auto& [value, factor] : subscript.terms) {
        const Parameter* index = supplied(value, Role::index);
        if (index != nullptr ? position.has_value() : !is_fixed(value)) return std::nullopt;
        if (index != nullptr) position = {index, factor};
    }
    return position;
}

bool Places::are_private(std::uint32_t array, const LaunchAxes& launch) const {
    const int whole_axes = function_.parameters[array].whole_axes;
    if (whole_axes == 0) return true;
    std::vector<Subscripts> all;
    for (const Access& access : accesses_.at(array)) all.push_back(subscripts(access.value, false));
    std::bitset<16> shared = launch.are_long;
    for (int axis = 0; axis < whole_axes; ++axis) {
        const Affine& first = all[0][axis];
        const auto position = position_in(first, [&](Value other) { return is_invariant_[other]; });
        std::set<std::int64_t> constants;
        const auto is_alike = [&](Subscripts& other) {
            constants.insert(other[axis].constant);
            return other[axis].terms == first.terms;
        };
        if (position && std::ranges::all_of(all, is_alike) &&
            *constants.rbegin() - *constants.begin() < std::abs(position->factor))
            shared &= ~axes_of(*position->index, launch);
    }
    return shared.none();
}

bool Places::are_neighbours(const Subscripts& read, const Subscripts& written,
                            const std::optional<LaunchAxes>& launch) const {
    std::set<const Parameter*> indices;
    bool are_apart = false;
    const auto meet = [&](const auto& one, const auto& other) {
        const Affine& subscript = one.second;
        const auto position = position_in(subscript, [&](Value term) { return !varying_[term]; });
        const std::int64_t distance = subscript.constant - other.second.constant;
        if (one.first != other.first || subscript.terms != other.second.terms) return false;
        if (!position) {
            return distance == 0 && std::ranges::none_of(subscript.terms, [&](const auto& term) {
                       return varying_[term.first];
                   });
        }
        are_apart = are_apart || distance != 0;
        const bool is_long = !launch || axes_of(*position->index, *launch).any();
        return indices.insert(position->index).second && distance % position->factor == 0 &&
               (distance == 0 || is_long) && std::abs(distance / position->factor) <= nearest_few;
    };
    return std::ranges::equal(read, written, meet) && are_apart;
}

std::optional<Value> Places::find_neighbours_read(const std::optional<LaunchAxes>& launch) const {
    // Comparing each pair would take too long for a huge kernel, and a stencil shows in its first.
    constexpr std::size_t most_writes = 32;
    for (const auto& [array, accesses] : accesses_) {
        std::vector<Subscripts> writes;
        for (const auto [value, is_reached_together] : accesses) {
            if (is_reached_together && function_[value].op != Op::read &&
                writes.size() < most_writes)
                writes.push_back(subscripts(value, true));
        }
        for (const auto [value, is_reached_together] : accesses) {
            if (writes.empty() || !is_reached_together || function_[value].op != Op::read) continue;
            const Subscripts read = subscripts(value, true);
            const auto meets = [&](const Subscripts& written) {
                return are_neighbours(read, written, launch);
            };
            if (std::ranges::any_of(writes, meets)) return value;
        }
    }
    return std::nullopt;
}

}  // namespace fw::ir
