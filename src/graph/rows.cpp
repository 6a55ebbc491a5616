#include "graph/rows.h"

#include <fmt/format.h>

#include <map>

#include "graph/running_state.h"
#include "support/fail.h"

namespace fw::graph {
namespace {

class RowFollower {
public:
    explicit RowFollower(const Graph& graph) : graph_(graph) {
        for (Id id = 0; id < graph.size(); ++id) rows_.push_back(rows_of(graph[id]));
    }

    std::optional<Graph> finish() && {
        Rows all;
        for (Id id = 0; id < rows_.size(); ++id) {
            if (graph_[id].as<Output>() != nullptr) all = met(all, rows_[id], graph_[id]);
        }
        if (!all.problem.empty())
            fail(ErrorKind::argument, "no column can be kept beside its rows: {}", all.problem);
        if (!all.numbers) return std::nullopt;

        // The new parameter's Argument must follow the others.
        const auto place = static_cast<Id>(graph_.parameters.size());
        const ir::Parameter output{.name = "(rows)",
                                   .role = ir::Role::out,
                                   .type = DType::int64,
                                   .output_number = graph_.parameters.back().output_number + 1};
        add({output.name, Output{place}, {*all.numbers}});
        for (Node& node : graph_.nodes) {
            for (Ref& operand : node.operands) operand.node += operand.node >= place ? 1 : 0;
        }
        graph_.parameters.push_back(output);
        graph_.nodes.insert(graph_.nodes.begin() + place, {output.name, Argument(), {}, {output}});
        return std::move(graph_);
    }

private:
    struct Rows {
        /// If some have been selected.
        std::optional<Ref> numbers = std::nullopt;
        /// Why they cannot be followed.
        std::string problem = {};
        /// What may have shifted them, which is the user's own business until some are selected.
        std::string view = {};
    };

    static Rows met(Rows a, const Rows& b, const Node& node) {
        if (a.numbers && b.numbers && a.numbers != b.numbers)
            a.problem = fmt::format("'{}' meets rows that another mask has selected", node.name);
        return {a.numbers ? a.numbers : b.numbers, a.problem.empty() ? b.problem : a.problem,
                a.view.empty() ? b.view : a.view};
    }

    static Rows moved_by(std::string_view name) {
        return {.problem = fmt::format("'{}' moves them", name)};
    }

    Rows rows_of(const Node& node) {
        const View* view = node.as<View>();
        if (view != nullptr && view->kind == View::Kind::kept) return selected(node);
        if (node.as<Sort>() != nullptr && !node.as<Sort>()->gives_places && !node.as<Sort>()->leads)
            return moved_by(node.name);
        if (node.is_collective() && node.as<Scan>() == nullptr && node.as<Select>() == nullptr)
            return {};
        Rows all;
        for (const Ref operand : node.reads()) all = met(all, rows_[operand.node], node);
        const bool is_slice = view != nullptr && view->kind == View::Kind::subscript &&
                              view->subscripts[0].has_bound != std::array<bool, 3>{};
        if (is_slice)
            all =
                all.numbers ? moved_by(node.name) : Rows{.problem = all.problem, .view = node.name};
        return all;
    }

    Rows selected(const Node& kept) {
        const Node select = graph_[kept.operands[0].node];
        const Rows& before = rows_[kept.operands[0].node];
        if (!before.view.empty()) return moved_by(before.view);
        if (!before.problem.empty()) return before;
        const Ref mask = graph_.mask_of(kept.operands[0].node);
        const auto [known, is_new] = by_mask_.try_emplace(mask);
        if (!is_new) return {known->second};
        const ir::Parameter number{"(rows)", ir::Role::in, DType::int64};
        const Ref numbers = before.numbers ? *before.numbers
                                           : add({number.name,
                                                  Position{{{0}}},
                                                  {mask},
                                                  {{number.name, ir::Role::index, number.type}}});
        // A row's number takes the mask's shape.
        const Ref each =
            add({number.name,
                 Map{function_of(std::array{number.type}, [](const Item& x) { return x; }), 1},
                 {numbers, mask},
                 {number}});
        const Ref lined_up =
            add({select.name, View{View::Kind::mask}, {mask, each}, {graph_[select.operands[0]]}});
        const Ref packed = add({select.name, Select(), {lined_up, each}, {number}});
        const Ref count = add({select.name, Count(), {packed}, {graph_[select.operands[0]]}});
        const Ref length = add({select.name, Measure(), {count}, {graph_[count]}});
        return {known->second =
                    add({select.name, View{View::Kind::kept}, {packed, length}, {number}})};
    }

    Ref add(Node node) {
        graph_.nodes.push_back(std::move(node));
        return {graph_.size() - 1};
    }

    Graph graph_;
    std::vector<Rows> rows_;
    std::map<Ref, Ref> by_mask_;
};

}  // namespace

std::optional<Graph> with_kept_rows(const Graph& graph) {
    return RowFollower(graph).finish();
}

}  // namespace fw::graph
