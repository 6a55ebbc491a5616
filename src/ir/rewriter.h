#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/builder.h"

namespace fw::ir {

/// Builds a function again, instruction by instruction. A pass overrides what it changes.
class Rewriter {
public:
    Rewriter(const Function& source, Builder& out);
    virtual ~Rewriter() = default;
    Rewriter(const Rewriter&) = delete;
    Rewriter& operator=(const Rewriter&) = delete;

    void run() { rewrite(source_.body); }

protected:
    /// Builds the counterpart of any instruction, and binds its values.
    virtual void visit(Value value);
    /// Builds the counterpart of a pure instruction from its new operands.
    virtual Value replace(const Inst& inst, const Values& args);

    /// The counterpart of the parameter that an instruction names.
    virtual std::uint32_t parameter(const Inst& inst) { return inst.ref; }
    virtual Value constant(Scalar scalar) { return out_.constant(scalar); }

    // A pass may thread values of its own through control flow. These hooks bracket each branch,
    // loop and exit that `visit` copies.

    /// The pass's values that `control` may change, as they stand now.
    virtual Values threaded(Value /*control*/) { return {}; }
    virtual void set_threaded(Value /*control*/, std::span<const Value> /*values*/) {}

    /// Visits the block's instructions, and returns its new yields.
    Values rewrite(const Block& block);
    Value mapped(Value value);
    Values mapped(std::span<const Value> values);
    void bind(Value value, Value counterpart) { counterparts_[value] = counterpart; }
    void bind(const Values& values, std::span<const Value> counterparts);
    /// For when the builder has started on another function.
    void forget_locals() { locals_.assign(locals_.size(), std::nullopt); }

    const Function& source_;
    Builder& out_;

private:
    void copy_branch(Value value);
    void copy_loop(Value value);
    std::uint32_t local(std::uint32_t index);

    ValueMap<Value> counterparts_;
    std::vector<std::optional<std::uint32_t>> locals_;
    Values open_loops_;
};

/// Runs a pass that keeps the parameters.
template <class Pass, class... Args>
Function rewritten(const Function& source, const Args&... args) {
    Builder out(source.parameters);
    Pass(source, out, args...).run();
    return std::move(out).finish();
}

/// Builds `callee` on the given inputs, which are its first parameters, and returns its outputs.
Values inline_call(Builder& out, const Function& callee, const Values& args);

}  // namespace fw::ir
