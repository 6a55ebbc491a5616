#include "lazy/trace.h"

#include <cstring>

#include "devices/host/host_device.h"
#include "lazy/evaluate.h"
#include "lazy/record.h"
#include "runtime/call/overlap.h"
#include "runtime/memory/structs.h"
#include "runtime/memory/transfer.h"
#include "support/fail.h"
#include "support/process.h"

namespace fw::lazy {
namespace {

using runtime::Array;

constinit std::atomic<int> trace_count = 0;

struct Tracing {
    /// Null unless a level is open.
    Trace* trace = nullptr;
    int pauses = 0;
};

Tracing& tracing() {
    return per_thread<Tracing>();
}

Result* result_in(const std::weak_ptr<void>& label) {
    const BriefLock lock;
    return static_cast<Result*>(label.lock().get());
}

Result* if_active(Result* result) {
    return result != nullptr && result->node->is_active() ? result : nullptr;
}

Result* version_of(const Array& array) {
    return array.storage ? if_active(result_in(array.storage->version)) : nullptr;
}

// Another thread may store a pending value at any moment, which moves its label and drops its
// operands. So these two look under one lock.
Result* active_source(const Value& value) {
    {
        const BriefLock lock;
        if (!value.is_stored()) return if_active(static_cast<Result*>(value.label.lock().get()));
    }
    return version_of(value.stored());
}

std::optional<Recipe> recipe_if_unlabelled(const Value& value) {
    const BriefLock lock;
    if (value.is_stored() || !value.label.expired() || value.recipe.reduces) return std::nullopt;
    return value.recipe;
}

/// That of something that is traced.
Trace& current() {
    if (tracing().trace == nullptr)
        fail(ErrorKind::argument, "an array that is being differentiated must stay on its thread");
    return *tracing().trace;
}

Layout within_allocation(const Array& array) {
    Layout layout = array;
    layout.origin -= array.memory()->address;
    return layout;
}

bool have_same_bytes(const Array& a, const Array& b) {
    return a.is_on_host() && a.is_contiguous() && a.type == b.type && a.shape == b.shape &&
           std::memcmp(devices::host_pointer(a.origin), devices::host_pointer(b.origin),
                       a.bytes()) == 0;
}

void add_recipe(Trace& trace, const Handle& value, Recipe recipe) {
    std::vector<Edge> edges;
    for (const Operand& operand : std::exchange(recipe.operands, {}))
        edges.push_back(trace.edge_for(operand));
    Node& node = trace.add(std::move(edges), value->home);
    // A comparison or an index has no derivative.
    if (!is_float(value->dtype)) node.level = nullptr;
    node.recipe = std::move(recipe);
    trace.label(value, node.results.emplace_back(
                           Result{&node, value->dtype, value->shape, value->weak_from_this()}));
}

}  // namespace

Trace::Trace() {
    ++trace_count;
}

Trace::~Trace() {
    --trace_count;
}

std::pair<std::shared_ptr<Trace>, Level*> Trace::open() {
    Trace*& own = tracing().trace;
    std::shared_ptr<Trace> trace =
        own != nullptr ? own->shared_from_this() : std::make_shared<Trace>();
    own = trace.get();
    Level& level = own->levels_.emplace_back(Level{own->nodes.size()});
    own->open_.push_back(&level);
    return {trace, &level};
}

void Trace::close(Level& level) {
    level.is_live = false;
    std::erase(open_, &level);
    if (!open_.empty()) return;
    copies_.clear();
    if (tracing().trace == this) tracing().trace = nullptr;
}

Handle Trace::variable(const Handle& primal) {
    if (!is_float(primal->dtype) || is_complex(primal->dtype))
        fail(ErrorKind::argument, "a derivative is by real floats, and not by {}",
             name_of(primal->dtype));
    elements_of(primal);
    const Operand operand{primal, primal->dtype};
    Node& node = add({edge_for(operand)}, primal->home);
    if (node.level == nullptr) node.level = open_.back();
    node.recipe = {std::string(name_of(primal->dtype)), {}};
    node.recipe.precision = recording().precision;
    Recipe copy = node.recipe;
    copy.operands = {{std::make_shared<Value>(*node.operands[0].kept), primal->dtype}};
    const Handle value =
        Value::pending(primal->dtype, primal->shape, primal->home, std::move(copy));
    label(value, node.results.emplace_back(Result{&node, primal->dtype, primal->shape}));
    return value;
}

std::shared_ptr<Array> Trace::keep(const Array& array) {
    if (is_exposed(array)) {
        std::shared_ptr<Array>& last = copies_[array.origin];
        if (!last || !have_same_bytes(array, *last))
            last = std::make_shared<Array>(duplicate(array));
        return last;
    }
    // A loop reads the same few arrays again and again.
    constexpr std::size_t most_searched = 16;
    std::vector<std::weak_ptr<Array>>& borrowers = array.storage->borrowers;
    const BriefLock lock;
    if (borrowers.size() % most_searched == 0)
        std::erase_if(borrowers, [](const auto& own) { return own.expired(); });
    for (const auto& borrower :
         std::span(borrowers).last(std::min(borrowers.size(), most_searched))) {
        auto known = borrower.lock();
        if (known && static_cast<const Layout&>(*known) == array && known->element == array.element)
            return known;
    }
    auto kept = std::make_shared<Array>(array);
    borrowers.push_back(kept);
    return kept;
}

Edge Trace::edge_for(const Operand& operand) {
    Edge edge{.operand = operand};
    const Handle value = std::exchange(edge.operand.value, nullptr);
    if (!value) return edge;
    edge.shape = value->shape;
    // A level computes again only what it has seen computed.
    const auto is_older = [&](const Result& result) {
        const std::size_t number = result.node->number;
        return number < open_.back()->start || number >= nodes.size() ||
               &nodes[number] != result.node;
    };
    if (!value->is_stored()) {
        if (auto recipe = recipe_if_unlabelled(*value))
            add_recipe(*this, value, std::move(*recipe));
        edge.source = result_in(value->label);
        if (edge.source != nullptr && !is_older(*edge.source) &&
            (edge.source->node->level == nullptr || edge.source->node->is_active()))
            return edge;
    }
    const Array& array = elements_of(value);
    edge.source = version_of(array);
    if (edge.source == nullptr || is_older(*edge.source)) edge.kept = keep(array);
    if (edge.source == nullptr) return edge;
    if (value->dtype != edge.source->dtype)
        fail(ErrorKind::argument, "a view of {} as {} has no derivative",
             name_of(edge.source->dtype), name_of(value->dtype));
    if (const Layout own = within_allocation(array);
        own != Layout::dense(array.type, edge.source->shape))
        edge.view = own;
    return edge;
}

Node& Trace::add(std::vector<Edge> operands, runtime::Queue& home) {
    Node& node = nodes.emplace_back(
        Node{.number = nodes.size(), .home = &home, .operands = std::move(operands)});
    for (const Edge& edge : node.operands) {
        if (if_active(edge.source) == nullptr) continue;
        const Level* level = edge.source->node->level;
        if (node.level == nullptr || level->start < node.level->start) node.level = level;
    }
    return node;
}

void Trace::label(const Handle& value, Result& result) {
    const std::shared_ptr<void> label(shared_from_this(), &result);
    const BriefLock lock;
    (value->is_stored() ? value->stored().storage->version : value->label) = label;
}

Untraced::Untraced() {
    ++tracing().pauses;
}

Untraced::~Untraced() {
    --tracing().pauses;
}

bool is_any_trace() {
    return trace_count.load(std::memory_order_relaxed) > 0;
}

bool is_traced(const Value& value) {
    return is_any_trace() && tracing().pauses == 0 && active_source(value) != nullptr;
}

bool is_traced(const Array& array) {
    return is_any_trace() && tracing().pauses == 0 && version_of(array) != nullptr;
}

bool is_any_traced(std::span<const Operand> operands) {
    return is_any_trace() && std::ranges::any_of(operands, [](const Operand& own) {
               return own.value && is_traced(*own.value);
           });
}

void require_untraced(const Array& array, std::string_view what) {
    if (is_traced(array))
        fail(ErrorKind::argument, "{} has no derivative, and this array is being differentiated",
             what);
}

void trace_recipe(const Handle& value, Recipe recipe) {
    if (is_complex(value->dtype))
        fail(ErrorKind::argument, "complex numbers have no derivative; use their two parts");
    if (is_float(value->dtype)) add_recipe(current(), value, std::move(recipe));
}

void trace_write(const Array& place, const Operand& source, FunctionRef<void()> write) {
    if (!is_float(place.type) || place.count() == 0 ||
        (!is_traced(place) && !is_any_traced({&source, 1})))
        return write();
    if (is_exposed(place) || place.element != nullptr)
        fail(ErrorKind::argument,
             "a write to an array of NumPy's own, or of structs, has no derivative");
    const Result* version = version_of(place);
    const auto count = static_cast<std::int64_t>(place.memory()->size) / size_of(place.type);
    Array whole = place;
    static_cast<Layout&>(whole) =
        Layout::dense(place.type, version != nullptr ? version->shape : Axes({&count, 1}));
    whole.origin = place.memory()->address;
    const Handle contents = std::make_shared<Value>(whole);

    Trace& trace = current();
    Node& node =
        trace.add({trace.edge_for({contents, place.type}), trace.edge_for(source)}, contents->home);
    node.place = within_allocation(place);
    node.recipe.precision = recording().precision;
    {
        const Untraced untraced;
        write();
    }
    trace.label(contents, node.results.emplace_back(Result{&node, place.type, whole.shape}));
}

std::vector<Handle> run_traced(std::shared_ptr<const Operation> operation,
                               std::span<const Operand> operands) {
    const bool is_noted = is_any_traced(operands);
    std::vector<Edge> edges;
    for (const Operand& operand : is_noted ? operands : std::span<const Operand>())
        edges.push_back(current().edge_for(operand));
    std::vector<Handle> results = [&] {
        const Untraced untraced;
        return operation->run(operands);
    }();
    if (!is_noted || results.empty()) return results;
    Node& node = current().add(std::move(edges), results[0]->home);
    node.operation = std::move(operation);
    for (const Handle& value : results) {
        Result& result = node.results.emplace_back(Result{&node, value->dtype, value->shape});
        if (is_float(value->dtype)) current().label(value, result);
    }
    return results;
}

void release_borrowers(const Array& array) {
    if (!is_any_trace() || !array.storage) return;
    std::vector<std::shared_ptr<Array>> at_risk;
    std::vector<std::shared_ptr<Array>> others;
    {
        const BriefLock lock;
        for (const auto& borrower : std::exchange(array.storage->borrowers, {})) {
            if (auto own = borrower.lock())
                (may_overlap(*own, array) ? at_risk : others).push_back(std::move(own));
        }
        array.storage->borrowers.assign(others.begin(), others.end());
    }
    for (const std::shared_ptr<Array>& own : at_risk) *own = duplicate(*own);
}

}  // namespace fw::lazy
