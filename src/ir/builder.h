#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/function.h"

namespace fw::ir {

/// Builds a function, and optimises as it goes: it folds constants and identities, shares equal
/// values, hoists invariants out of loops and turns cheap branches into selects. So a pass is only
/// a matter of building the function again.
class Builder {
public:
    explicit Builder(std::vector<Parameter> parameters = {});

    /// Given to each instruction that follows.
    Flags flags;
    std::uint32_t origin = 0;

    const Inst& operator[](Value value) const { return function_[value]; }
    Type type_of(Value value) const { return function_[value].type; }
    const Function& function() const { return function_; }
    Function finish() &&;

    std::uint32_t add_parameter(Parameter parameter);
    Parameter& parameter(std::uint32_t number) { return function_.parameters[number]; }
    std::uint32_t add_local(Local local);

    Value constant(Scalar scalar);
    /// A small number, in any type. Integers wrap.
    Value number(Type type, double value);
    Value boolean(bool value) { return constant(Scalar::of(value)); }
    std::optional<Scalar> known(Value value) const;
    /// False once the arm or loop that defines the value has ended.
    bool in_scope(Value value) const {
        return depths_[static_cast<std::size_t>(value)] != out_of_scope;
    }

    /// A pure operation whose operands decide its type.
    Value apply(Op op, std::span<const Value> args);
    Value apply(Op op, std::initializer_list<Value> args) { return apply(op, std::span(args)); }
    Value select(Value condition, Value if_true, Value if_false);
    Value convert(Value value, Type type);
    Value bitcast(Value value, Type type);
    /// Any pure operation.
    Value pure(Op op, Type type, std::span<const Value> args);

    Value input(std::uint32_t parameter, std::uint64_t component, Type type);
    Value hidden_zero();
    /// The value of a parameter that the launch supplies, which is added unless it has been.
    Value supplied(const Parameter& wanted);
    void output(std::uint32_t parameter, std::uint64_t component, Value value);
    /// The index is an int32, already checked.
    Value load(std::uint32_t local, Value index, std::uint64_t component = 0);
    void store(std::uint32_t local, Value index, Value value, std::uint64_t component = 0);
    /// Into a team's array of uint32.
    void tally(std::uint32_t local, Value index, Value value);
    void check(Value condition, const Fault& fault);
    /// The value, with a check that lasts only while something uses it.
    Value guard(Value value, Value condition, const Fault& fault);
    /// A read, write or atomic of an element of `type`. The offset comes first, already checked.
    Value access(Op op, std::uint32_t parameter, Type type, const Values& args);
    /// An Op::variable or an Op::derivative.
    Value mark(Op op, const Values& args) {
        return append(
            {.op = op, .type = type_of(args[0]), .flags = flags, .args = args, .origin = origin});
    }
    /// Only in the outermost block, or directly in a loop there that all of a team leave together.
    /// Where warps are independent, an exchange within one may be in a branch that it takes whole.
    Value exchange(Value value, int distance);
    /// Any other operation that `needs_team`.
    Value together(Op op, int team_size, const Values& args = {});
    void barrier(int team_size) { together(Op::barrier, team_size); }
    void print(const std::string& format, Value value);

    /// Collects what `fill` builds, and the values that it returns, as one arm of a branch.
    Block arm(FunctionRef<Values()> fill);
    Values branch(Value condition, Block if_true, Block if_false, bool unlikely = false);
    /// `body` takes the loop's variables and returns their values for the next trip.
    /// The loop's results are what the `exit_if` that ends it was given.
    Values loop(const Values& first, std::span<const Type> result_types,
                FunctionRef<Values(const Values&)> body);
    void exit_if(Value condition, const Values& results);

private:
    struct OpenBlock {
        Block block;
        bool is_loop = false;
    };

    struct Numbered {
        /// 0 in an empty slot.
        std::uint32_t hash = 0;
        Value value{};
    };

    static constexpr std::size_t out_of_scope = ~std::size_t{0};

    std::uint32_t number_of(const Fault& fault);
    Value create(Inst inst, std::size_t depth);
    Value append(Inst inst) { return place(std::move(inst), open_.size() - 1); }
    Value place(Inst inst, std::size_t depth);
    Value share(Inst inst);
    Numbered& slot_for(std::uint32_t hash, const Inst* same_as);
    Block close_block(Values yields);
    void splice(const Block& block);
    std::size_t& depth_of(Value value) { return depths_[static_cast<std::size_t>(value)]; }

    Function function_;
    std::vector<OpenBlock> open_;
    /// For each value, the open block that defines it.
    std::vector<std::size_t> depths_;
    /// The values that may be shared, in a table with open addressing. A map's nodes would take
    /// most of a long kernel's compile time.
    std::vector<Numbered> numbered_ = std::vector<Numbered>(64);
    std::size_t numbered_count_ = 0;
    std::unordered_map<std::string, std::uint32_t> fault_numbers_;
};

/// Sets a builder's flags for a scope.
class FlagScope {
public:
    FlagScope(Builder& builder, Flags flags) : builder_(builder), saved_(builder.flags) {
        builder.flags = flags;
    }
    ~FlagScope() { builder_.flags = saved_; }
    FlagScope(const FlagScope&) = delete;
    FlagScope& operator=(const FlagScope&) = delete;

private:
    Builder& builder_;
    Flags saved_;
};

}  // namespace fw::ir
