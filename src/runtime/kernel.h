#pragma once

#include <flopwise/types.h>

#include "lang/unit.h"
#include "runtime/call/call_cache.h"
#include "runtime/call/composite_call.h"
#include "runtime/call/rounds.h"
#include "runtime/plan/typed_kernel.h"

namespace fw::runtime {

class PreparedCall;

/// For a call from within another's progress callback.
[[noreturn]] void refuse_nested_call();

/// A kernel's text, and all that has been made of it so far. Any thread may call it.
class Kernel {
public:
    /// Throws on any mistake in the text. It compiles nothing until it is run.
    Kernel(std::string text, Options options);
    Kernel(ast::Module module, Options options);
    Kernel(graph::Draft draft, Options options);
    Kernel(graph::Graph graph, Options options);
    Kernel(const Kernel& other, lang::Gradient gradient);
    /// The same unit, with other options, and with those parts as well.
    Kernel(const Kernel& other, Options options, std::span<const std::string> parts = {});

    /// For a formula, its types are those of float32 inputs, unless the options set another.
    const TypedKernel& plain() const { return plain_; }
    Parameters parameters() const { return plain_.graph.parameters; }
    /// The same, with the fields of each struct as one.
    Parameters signature() const { return signature_; }
    /// Whether the call needs to be a CompositeCall.
    bool is_composite(const Call& call) const {
        return has_fields_ || std::ranges::any_of(call.arguments, &Argument::is_composite);
    }
    /// The kernel whose typing has those, as for Typing::with_part.
    Kernel& with_parts(const std::vector<std::string>& parts);

    const lang::Unit& unit() const { return *unit_; }
    const Options& options() const { return options_; }
    /// Null for "auto".
    Queue* named_device() const { return named_; }

    /// Blocks if any array is in the host's memory, and then throws any failure itself.
    Event run(const Call& call);
    /// The same, with an argument for each of `parameters`.
    Event run_on_fields(const Call& call) { return calls_.run(*this, call); }

    struct Resolution {
        const TypedKernel& kernel;
        CallShapes shapes;
    };

    /// The graph and the shapes that a call has on such a device. It reads no element.
    Resolution resolve(const Slots& slots, const std::optional<Axes>& shape,
                       const Features& features);

    /// For one of its own that has Measures. `with_rows` is for Call::kept_rows.
    const Rounds& rounds_of(const TypedKernel& kernel, const graph::Shapes& shapes, bool with_rows);

private:
    const TypedKernel& typed(const lang::Typing& typing);
    lang::Typing plain_typing() const;

    const Options options_;
    const std::shared_ptr<const lang::Unit> unit_;
    const lang::Typing plain_typing_ = plain_typing();
    OnceMap<lang::Typing, TypedKernel> typed_;
    const TypedKernel& plain_ = typed(plain_typing_);
    const bool may_race_ =
        plain_.graph.any_body([](const ir::Function& body) { return may_race(body); });
    /// A draft's names are whatever its values were written as, dots and all.
    const std::vector<ir::Parameter> signature_ =
        unit_->is_draft() ? plain_.graph.parameters : signature_of(parameters());
    const bool has_fields_ =
        !unit_->is_draft() && std::ranges::any_of(parameters(), [](const ir::Parameter& parameter) {
            return ir::owner_of(parameter.name) != parameter.name || !parameter.row_shape.empty();
        });
    Queue* const named_;
    OnceMap<std::vector<std::string>, std::unique_ptr<Kernel>> with_parts_;
    OnceMap<std::tuple<const TypedKernel*, std::vector<graph::Id>, bool>, Rounds> rounds_;
    CallCache<PreparedCall> calls_;
    CallCache<CompositeCall> composite_calls_;
};

}  // namespace fw::runtime
