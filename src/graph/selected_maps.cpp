#include "graph/selected_maps.h"

#include <algorithm>

#include "ir/analysis.h"
#include "ir/rewriter.h"
#include "ir/term.h"
#include "support/fp_mode.h"

namespace fw::graph {
namespace {

bool is_kept(const Node& node) {
    return node.as<View>() != nullptr && node.as<View>()->kind == View::Kind::kept;
}

/// A CPU computes it for the dropped elements too, so it must cost less than a pass of its own.
bool is_light(const Node& node) {
    constexpr int most_cost = 16;
    const Map* map = node.as<Map>();
    if (map == nullptr || map->spans_launch || map->host != Map::Host::never) return false;
    const auto is_plain = [](const ir::Parameter& own) { return !own.is_indexed && !own.has_row; };
    const ir::Function& body = map->body;
    return std::ranges::all_of(body.parameters, is_plain) &&
           cost_of(body, body.body) <=
               static_cast<double>(body.parameters.size() + most_cost * node.results.size());
}

class MapFinder {
public:
    MapFinder(const Graph& graph, const Shapes& shapes)
        : graph_(graph), shapes_(shapes), selections_(graph.size()) {}

    std::vector<Id> find() && {
        for (Id id = 0; id < graph_.size(); ++id) selections_[id] = selection_behind(graph_[id]);
        // Any other user would fuse the Map into its own loads.
        std::vector<bool> stays(graph_.size());
        for (Id id = graph_.size(); id-- > 0;) {
            if (graph_[id].as<Output>() != nullptr || (selections_[id] && !stays[id])) continue;
            for (const Ref operand : graph_[id].operands) stays[operand.node] = true;
        }
        std::vector<Id> maps;
        for (Id id = 0; id < graph_.size(); ++id) {
            if (!selections_[id] || is_kept(graph_[id])) continue;
            for (const Ref operand : graph_[id].operands) {
                if (selections_[operand.node] && !is_kept(graph_[operand.node]))
                    stays[id] = stays[id] || stays[operand.node];
            }
            if (!stays[id]) maps.push_back(id);
        }
        return maps;
    }

private:
    /// A Select whose kept elements are one to one with the node's.
    std::optional<Id> selection_behind(const Node& node) const {
        if (is_kept(node)) return node.operands[0].node;
        std::optional<Id> select;
        for (const Ref operand : node.operands)
            select = select ? select : selections_[operand.node];
        if (!select || !is_light(node)) return std::nullopt;
        const auto lines_up = [&](Ref operand) {
            const std::optional<Id> own = selections_[operand.node];
            return own ? keep_alike(*select, *own) : is_within_row(operand.node, *select);
        };
        return std::ranges::all_of(node.operands, lines_up) ? select : std::nullopt;
    }

    bool keep_alike(Id a, Id b) const {
        return a == b ||
               (graph_.mask_of(a) == graph_.mask_of(b) && shapes_.is_known(a) &&
                shapes_.is_known(b) && shapes_.domain(a).shape == shapes_.domain(b).shape);
    }

    /// Whether it broadcasts only along the axes that the mask leaves, and lengthens none.
    bool is_within_row(Id id, Id select) const {
        if (!shapes_.is_known(id)) return false;
        const std::span own = shapes_[id].all();
        if (own.empty()) return true;
        if (!shapes_.is_known(select) || std::ssize(own) >= shapes_[select].size()) return false;
        return std::ranges::equal(own, shapes_[select].all().last(own.size()),
                                  [](std::int64_t a, std::int64_t b) { return a == 1 || a == b; });
    }

    const Graph& graph_;
    const Shapes& shapes_;
    std::vector<std::optional<Id>> selections_;
};

/// It takes a mask first, and gives zeros where that is 0.
ir::Function only_where_kept(const Map& map, const ir::Parameter& mask) {
    ir::Builder b({{mask.name, ir::Role::in, mask.type}});
    ir::Values inputs;
    for (const ir::Parameter& parameter : map.body.parameters) {
        const std::uint32_t i = b.add_parameter(parameter);
        if (i <= map.reads) inputs.push_back(b.input(i, 0, ir::promoted(parameter.type)));
    }
    const ir::Term keeps{&b, b.input(0, 0, mask.type)};
    ir::Block computed = b.arm([&] { return inline_call(b, map.body, inputs); });
    ir::Block zeros;
    for (const ir::Value value : computed.yields)
        zeros.yields.push_back(b.number(b.type_of(value), 0));
    const ir::Values results = b.branch((keeps != 0).value, std::move(computed), std::move(zeros));
    // They come in the order of the body's instructions.
    auto next = results.begin();
    for (const ir::Value value : map.body.body.insts) {
        if (map.body[value].op == ir::Op::output) b.output(map.body[value].ref + 1, 0, *next++);
    }
    return std::move(b).finish();
}

bool can_fail(const ir::Function& body) {
    return contains(body, ir::Op::check) || contains(body, ir::Op::guard) ||
           contains(body, ir::Op::loop);
}

class MapMover {
public:
    explicit MapMover(Graph graph) : graph_(std::move(graph)) {
        for (const Id id : graph_.measures()) measures_[id] = id;
    }

    void move(Id id) {
        Node node = graph_[id];
        Ref lined_up{};
        std::vector<Id> lengths;
        for (Ref& operand : node.operands) {
            const Node& kept = graph_[operand.node];
            if (!is_kept(kept)) continue;
            const Node& select = graph_[kept.operands[0].node];
            lengths.push_back(kept.operands[1].node);
            std::tie(lined_up, operand) = std::tie(select.operands[0], select.operands[1]);
        }
        const ir::Parameter count = graph_[lined_up];
        if (Map& map = std::get<Map>(node.operation); can_fail(map.body)) {
            map = {only_where_kept(map, count), map.reads + 1};
            node.operands.insert(node.operands.begin(), lined_up);
        }
        const Id moved = add(node).node;

        std::vector<Ref> views;
        std::optional<Ref> length;
        for (std::uint32_t i = 0; i < node.results.size(); ++i) {
            const ir::Parameter result{.name = node.results[i].name, .type = node.results[i].type};
            const Ref packed = add({result.name, Select(), {lined_up, {moved, i}}, {result}});
            if (!length)
                length = add({count.name,
                              Measure(),
                              {add({count.name, Count(), {packed}, {count}})},
                              {count}});
            views.push_back(
                add({result.name, View{View::Kind::kept}, {packed, *length}, {result}}));
        }
        for (const Id old : lengths) successors_[old] = length.value().node;
        for (Node& user : graph_.nodes) {
            for (Ref& operand : user.operands) {
                if (operand.node == id) operand = views[operand.result];
            }
        }
    }

    WithSelectedMaps finish() && {
        const std::vector<Id> places = put_in_order(graph_);
        for (auto& [old, own] : measures_) {
            while (places[own] == no_place) own = successors_.at(own);
            own = places[own];
        }
        return {std::move(graph_), std::move(measures_)};
    }

private:
    Ref add(Node node) {
        graph_.nodes.push_back(std::move(node));
        return {graph_.size() - 1};
    }

    Graph graph_;
    std::map<Id, Id> measures_;
    /// For a Measure, a later one that has its value.
    std::map<Id, Id> successors_;
};

}  // namespace

std::vector<Id> maps_to_select(const Graph& graph, const Shapes& shapes) {
    return MapFinder(graph, shapes).find();
}

WithSelectedMaps with_selected_maps(Graph graph, std::span<const Id> maps) {
    const IeeeMode mode;
    MapMover mover(std::move(graph));
    for (const Id id : maps) mover.move(id);
    return std::move(mover).finish();
}

}  // namespace fw::graph
