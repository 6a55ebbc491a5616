#include "graph/draft.h"

#include <algorithm>
#include <set>

#include "graph/partition.h"
#include "ir/rewriter.h"
#include "support/fp_mode.h"

namespace fw::graph {
namespace {

using ir::Op;
using ir::Role;

/// Copies one part after another into functions of their own.
class BodyWriter final : public ir::Rewriter {
public:
    BodyWriter(const ir::Function& source, ir::Builder& out) : Rewriter(source, out) {}

    struct Body {
        ir::Function function;
        /// What its operands are: the source's parameters, and then other parts' values.
        std::vector<std::uint32_t> parameters;
        ir::Values values;
    };

    /// Its results are the part's exports, and then those outputs.
    Body write(const Partition::Part& part, std::span<const std::uint32_t> outputs) {
        out_ = ir::Builder();
        forget_locals();
        operand_of_.clear();
        result_of_.clear();
        Body body;
        for (const std::uint32_t i : parameters_read_by(part)) {
            ir::Parameter operand = source_.parameters[i];
            if (!operand.is_indexed) operand.role = Role::in;
            operand_of_[i] = out_.add_parameter(operand);
            body.parameters.push_back(i);
        }
        for (const ir::Value value : part.imports) {
            if (source_[value].op == Op::input) continue;
            bind(value, out_.input(add_value(value, Role::in), 0, source_[value].type));
            body.values.push_back(value);
        }
        std::vector<std::uint32_t> exported;
        for (const ir::Value value : part.exports) exported.push_back(add_value(value, Role::out));
        for (const std::uint32_t i : outputs) {
            ir::Parameter result = source_.parameters[i];
            result.role = Role::out;
            result_of_[i] = out_.add_parameter(result);
        }

        for (const ir::Value value : part.imports) {
            if (source_[value].op == Op::input) visit(value);
        }
        rewrite({.carried = {}, .insts = part.insts, .yields = {}});
        for (std::size_t i = 0; i < exported.size(); ++i)
            out_.output(exported[i], 0, mapped(part.exports[i]));
        body.function = std::move(out_).finish();
        return body;
    }

private:
    std::uint32_t add_value(ir::Value value, Role role) {
        return out_.add_parameter({"(shared)", role, source_[value].type});
    }

    std::set<std::uint32_t> parameters_read_by(const Partition::Part& part) const {
        std::set<std::uint32_t> read;
        for (const ir::Value value : part.imports) {
            const ir::Inst& inst = source_[value];
            if (inst.op == Op::input)
                read.insert(source_.parameters[inst.ref].of.value_or(inst.ref));
        }
        source_.walk({.carried = {}, .insts = part.insts, .yields = {}},
                     [&](ir::Value, const ir::Inst& inst) {
                         if (is_indexed_access(inst.op)) read.insert(inst.ref);
                     });
        return read;
    }

    std::uint32_t parameter(const ir::Inst& inst) override {
        if (inst.op == Op::output) return result_of_.at(inst.ref);
        if (!operand_of_.contains(inst.ref)) {
            ir::Parameter description = source_.parameters[inst.ref];
            description.of = operand_of_.at(description.of.value());
            operand_of_[inst.ref] = out_.add_parameter(description);
        }
        return operand_of_[inst.ref];
    }

    /// For the source's parameters, the body's.
    std::map<std::uint32_t, std::uint32_t> operand_of_;
    std::map<std::uint32_t, std::uint32_t> result_of_;
};

class Splitter {
public:
    Splitter(const Draft& draft, bool lacks_float64)
        : draft_(draft),
          all_(draft.function.parameters),
          partition_(draft, lacks_float64),
          outputs_of_part_(partition_.parts.size()),
          read_as_(all_.size()),
          written_as_(all_.size()) {}

    Graph run() && {
        const std::vector<std::uint32_t> visible = add_arguments();
        add_positions();
        const Id first_cut = graph_.size();
        for (const Draft::Cut& cut : draft_.cuts) add_cut(cut);
        first_map_ = graph_.size();
        for (const auto& [output, part] : partition_.part_of_output) {
            const std::size_t result =
                partition_.parts[part].exports.size() + outputs_of_part_[part].size();
            written_as_[output] = {first_map_ + part, static_cast<std::uint32_t>(result)};
            outputs_of_part_[part].push_back(output);
        }

        ir::Builder builder;
        BodyWriter writer(draft_.function, builder);
        for (std::uint32_t part = 0; part < partition_.parts.size(); ++part) add_map(part, writer);
        for (Id id = first_cut; const Draft::Cut& cut : draft_.cuts) {
            for (const std::uint32_t i : cut.operands)
                graph_.nodes[id].operands.push_back(ref_of(i));
            ++id;
        }
        for (std::uint32_t number = 0; const std::uint32_t i : visible) {
            if (all_[i].is_output()) {
                const Ref value = all_[i].is_indexed ? Ref{first_map_} : passed_on(i);
                graph_.nodes.push_back({all_[i].name, Output{number}, {value}});
            }
            ++number;
        }
        put_in_order(graph_);
        return std::move(graph_);
    }

private:
    Ref ref_of(std::uint32_t i) const {
        return all_[i].role == Role::out ? written_as_[i] : read_as_[i];
    }

    /// An output's value, without a Map if that would only copy it.
    Ref passed_on(std::uint32_t output) const {
        const Ref value = written_as_[output];
        const Node& node = graph_[value.node];
        const Map& map = *node.as<Map>();
        const bool only_copies = !map.spans_launch && node.operands.size() == 1 && map.reads == 1 &&
                                 map.body.body.insts.size() == 2 &&
                                 graph_[node.operands[0]].type == all_[output].type;
        return only_copies ? node.operands[0] : value;
    }

    std::vector<std::uint32_t> add_arguments() {
        std::set<std::uint32_t> hidden(draft_.inner_outputs.begin(), draft_.inner_outputs.end());
        for (const Draft::Cut& cut : draft_.cuts)
            hidden.insert(cut.results.begin(), cut.results.end());
        std::vector<std::uint32_t> visible;
        std::vector<ir::Parameter> numbered = all_;
        for (std::uint32_t i = 0, outputs = 0; i < all_.size(); ++i) {
            if (hidden.contains(i) || (!all_[i].is_input() && !all_[i].is_output())) continue;
            visible.push_back(i);
            if (all_[i].is_output()) numbered[i].output_number = static_cast<int>(outputs++);
        }
        std::ranges::stable_partition(visible, [&](std::uint32_t i) { return all_[i].is_input(); });
        for (const std::uint32_t i : visible) {
            read_as_[i] = {graph_.size()};
            graph_.parameters.push_back(numbered[i]);
            graph_.nodes.push_back({all_[i].name, Argument(), {}, {numbered[i]}});
        }
        return visible;
    }

    void add_positions() {
        for (std::uint32_t i = 0; i < all_.size(); ++i) {
            const ir::Parameter& parameter = all_[i];
            if (parameter.is_input() || parameter.is_output() || parameter.of) continue;
            read_as_[i] = {graph_.size()};
            const AxisList axes =
                parameter.axis ? AxisList(std::vector{*parameter.axis}) : std::nullopt;
            graph_.nodes.push_back({parameter.name, Position{axes}, {}, {parameter}});
        }
    }

    void add_cut(const Draft::Cut& cut) {
        Node node{cut.name, cut.operation};
        for (const std::uint32_t i : cut.results) {
            read_as_[i] = {graph_.size(), static_cast<std::uint32_t>(node.results.size())};
            node.results.push_back(all_[i]);
        }
        if (node.as<Position>() != nullptr) {
            // It was an ordinary input only so that nothing would take it for the launch's.
            node.results[0].role = node.results[0].is_number ? Role::size : Role::index;
        }
        graph_.nodes.push_back(std::move(node));
    }

    void add_map(std::uint32_t number, BodyWriter& writer) {
        const Partition::Part& part = partition_.parts[number];
        const std::vector<std::uint32_t>& outputs = outputs_of_part_[number];
        BodyWriter::Body body = writer.write(part, outputs);
        Node node{outputs.empty() ? "" : all_[outputs[0]].name, Argument()};
        for (const std::uint32_t i : body.parameters) node.operands.push_back(read_as_[i]);
        for (const ir::Value value : body.values) {
            const std::uint32_t owner = partition_.part_of[value];
            const ir::Values& exports = partition_.parts[owner].exports;
            node.operands.push_back(
                {first_map_ + owner,
                 static_cast<std::uint32_t>(std::ranges::find(exports, value) - exports.begin())});
        }
        const std::size_t reads = node.operands.size();
        const auto first_result = body.function.parameters.begin() + std::ssize(node.operands);
        node.results.assign(first_result,
                            first_result + std::ssize(part.exports) + std::ssize(outputs));
        if (number > 0 && !outputs.empty()) {
            for (const std::uint32_t source : draft_.shaped_by.at(outputs[0])) {
                if (!std::ranges::binary_search(body.parameters, source))
                    node.operands.push_back(ref_of(source));
            }
        }
        node.operation = Map{std::move(body.function), reads, number == 0, part.host};
        graph_.nodes.push_back(std::move(node));
    }

    const Draft& draft_;
    const std::vector<ir::Parameter>& all_;
    const Partition partition_;
    std::vector<std::vector<std::uint32_t>> outputs_of_part_;
    /// For each of the function's parameters. An inout is both.
    std::vector<Ref> read_as_;
    std::vector<Ref> written_as_;
    Graph graph_;
    /// The parts' Maps follow each other from here.
    Id first_map_ = 0;
};

}  // namespace

Graph split(const Draft& draft, bool lacks_float64) {
    const IeeeMode mode;
    return Splitter(draft, lacks_float64).run();
}

}  // namespace fw::graph
