// While a function is being differentiated, all that depends on its variables is noted as a graph
// of pure operations. A write makes a new version of the whole allocation, and a view is a layout
// within one. No node keeps its elements: src/gradients computes them again.
#pragma once

#include <deque>
#include <map>

#include "lazy/value.h"

namespace fw::lazy {

struct Node;

/// One differentiation. Those that are nested share a Trace.
struct Level {
    /// The first node that it can depend on.
    std::size_t start;
    bool is_live = true;
};

/// An array that a node gives.
struct Result {
    Node* node;
    DType dtype;
    Axes shape;
    /// While the value that it was first is pending, that serves again.
    std::weak_ptr<Value> original = {};
};

/// An operand as the trace has it.
struct Edge {
    /// Null for a number, and for an array that depends on no variable.
    Result* source = nullptr;
    /// Within the source's elements, which are in C order from the address 0.
    std::optional<Layout> view = std::nullopt;
    /// Its elements, if they cannot be computed again.
    std::shared_ptr<runtime::Array> kept = nullptr;
    /// With no value.
    Operand operand = {};
    Axes shape = {};
};

/// What has no Recipe, such as a kernel.
class Operation {
public:
    virtual ~Operation() = default;
    /// Each result is new, and in C order.
    virtual std::vector<Handle> run(std::span<const Operand> operands) const = 0;
    /// The adjoint of each operand that is `wanted`, from the results' own, any of which may be
    /// null. One may be larger than its operand, if that was broadcast.
    virtual std::vector<Handle> pull_back(std::span<const Operand> operands,
                                          std::span<const Handle> adjoints,
                                          const std::vector<bool>& wanted) const = 0;
};

struct Node {
    std::size_t number;
    runtime::Queue* home;
    /// The outermost that it depends on, or null.
    const Level* level = nullptr;
    std::vector<Edge> operands = {};
    std::deque<Result> results = {};

    /// It is one of these three. A write puts its second operand at that place in its first.
    Recipe recipe = {};
    std::optional<Layout> place = std::nullopt;
    std::shared_ptr<const Operation> operation = nullptr;

    bool is_active() const { return level != nullptr && level->is_live; }
};

class Trace : public std::enable_shared_from_this<Trace> {
public:
    Trace();
    ~Trace();
    Trace(const Trace&) = delete;
    Trace& operator=(const Trace&) = delete;

    /// Begins a level in the thread's trace, which it makes if there is none.
    static std::pair<std::shared_ptr<Trace>, Level*> open();
    void close(Level& level);

    /// A copy, which the innermost level is to differentiate by.
    Handle variable(const Handle& primal);
    Edge edge_for(const Operand& operand);
    Node& add(std::vector<Edge> operands, runtime::Queue& home);
    /// From now on the value, or all that is in its allocation, stands for that result.
    void label(const Handle& value, Result& result);

    std::deque<Node> nodes;

private:
    std::shared_ptr<runtime::Array> keep(const runtime::Array& array);

    std::deque<Level> levels_;
    std::vector<const Level*> open_;
    /// The last copy of each array that others can change, by its address.
    std::map<std::int64_t, std::shared_ptr<runtime::Array>> copies_;
};

/// While there is one, the thread's operations are not traced.
class Untraced {
public:
    Untraced();
    ~Untraced();
    Untraced(const Untraced&) = delete;
    Untraced& operator=(const Untraced&) = delete;
};

/// Whether any Trace exists. It is quick, and until it holds nothing below has any effect.
bool is_any_trace();

/// Whether it depends on a variable.
bool is_traced(const Value& value);
bool is_traced(const runtime::Array& array);
bool is_any_traced(std::span<const Operand> operands);
/// Throws if it does, saying that `what` has no derivative.
void require_untraced(const runtime::Array& array, std::string_view what);

/// Notes a value that has just been recorded, from an operand that is traced.
void trace_recipe(const Handle& value, Recipe recipe);
/// Notes the write that `write` does.
void trace_write(const runtime::Array& place, const Operand& source, FunctionRef<void()> write);
/// Runs it now.
std::vector<Handle> run_traced(std::shared_ptr<const Operation> operation,
                               std::span<const Operand> operands);

/// Before a write to those elements.
void release_borrowers(const runtime::Array& array);

}  // namespace fw::lazy
