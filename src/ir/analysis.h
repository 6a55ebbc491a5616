#pragma once

#include <vector>

#include "ir/function.h"

namespace fw::ir {

constexpr int assumed_trips = 1000;

/// A rough count of additions' worth of work. Unlikely branches are free, and a loop of unknown
/// length makes `assumed_trips`.
double cost_of(const Function& function, const Block& block);

ValueMap<int> count_uses(const Function& function);

bool contains(const Function& function, Op op);
bool uses_type(const Function& function, Type type);

/// Whether it is 1 / sqrt(x).
bool is_inverse_root(const Function& function, const Inst& inst);

/// Whether it writes at offsets of its own choosing.
bool scatters(const Function& function);

/// How many neighbouring elements exchange values or share memory, and so must run together.
int team_size(const Function& function);

/// For each parameter, whether any instruction names it.
std::vector<bool> used_parameters(const Function& function);

/// Whether the block has the operation outside its unlikely branches.
bool usually_runs(const Function& function, const Block& block, Op op);

/// The values that the block reads but does not define, other than constants.
Values free_values(const Function& function, const Block& block);

/// Finds the values that can differ between elements running in lockstep, given the parameters that
/// do. The rest are uniform: the same for every element that reaches them. A loop's counter stays
/// uniform even if elements leave at different trips; it is the loop's results that then vary.
/// A branch, loop or exit is marked if elements can go different ways at it.
ValueMap<bool> find_varying(const Function& function, const std::vector<bool>& varying_parameters);

}  // namespace fw::ir
