#include "export/signature.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "export/names.h"
#include "export/sample.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::emit {
namespace {

using graph::Id;
using Kind = Argument::Kind;

bool is_table_of(const graph::Node& node, Id array) {
    const auto* view = node.as<graph::View>();
    return view != nullptr && view->kind == graph::View::Kind::table &&
           node.operands[0].node == array;
}

/// How many axes an input has that are its own, because the kernel only ever indexes it.
int whole_axes_of(const graph::Graph& graph, Id input) {
    if (graph.parameters[input].whole_axes > 0) return graph.parameters[input].whole_axes;
    int rank = 0;
    for (const graph::Node& node : graph.nodes) {
        if (std::ranges::count(node.operands, input, &graph::Ref::node) == 0) continue;
        if (!is_table_of(node, input)) return 0;
        rank = std::max(rank, rank_needed(node));
    }
    return rank;
}

int launch_rank(const graph::Graph& graph) {
    int rank = 1;
    for (const graph::Node& node : graph.nodes) {
        const Id first = node.operands.empty() ? graph.size() : node.operands[0].node;
        if (first >= graph.parameters.size() || whole_axes_of(graph, first) == 0)
            rank = std::max(rank, rank_needed(node));
    }
    return rank;
}

/// It names the first operation whose length or order depends on more than a fixed set of passes.
void require_exportable(const graph::Graph& graph, Precision precision) {
    if (graph.any_body([](const ir::Function& body) { return contains(body, ir::Op::print); }))
        fail(ErrorKind::argument, "'print' cannot be exported; take it out of the kernel");
    for (const graph::Node& node : graph.nodes) {
        std::string_view what;
        if (node.is_ordered()) what = "takes its items in order";
        if (const auto* own = node.as<graph::Reduce>();
            own != nullptr && own->combiner.kind == graph::Combiner::Kind::prod)
            what = precision == Precision::reproducible ? "keeps its order in 'reproducible'" : "";
        if (node.as<graph::Sort>() != nullptr) what = "sorts";
        if (node.as<graph::Scatter>() != nullptr) what = "sums by key";
        if (node.as<graph::Select>() != nullptr || node.as<graph::Measure>() != nullptr)
            what = "has a length that depends on the data";
        if (node.is_product() && precision == Precision::reproducible &&
            node.as<graph::Reduce>()->product == graph::Reduce::Product::of_floats)
            what = "is a matrix product, whose order in 'reproducible' depends on its size";
        if (!what.empty())
            fail(ErrorKind::argument, "'{}' cannot be exported, since it {}", node.name, what);
    }
}

}  // namespace

/// Makes the arguments from the kernel's parameters and the options.
class Signature::Reader {
public:
    Reader(Signature& signature, const ExportOptions& options)
        : signature_(signature), options_(options) {
        // The user's names have the first claim.
        for (const ir::Parameter& parameter : graph_.parameters) {
            const bool is_input_too =
                !parameter.is_input() && std::ranges::count(inputs_, parameter.name) > 0;
            names_.push_back(identifiers_.add(parameter.name + (is_input_too ? "_out" : "")));
            if (parameter.is_input()) inputs_.emplace_back(ir::owner_of(parameter.name));
        }
        for (const std::string& name : options.uniforms) require_input(name);
        for (const std::string& shape : options.shapes) read_shape(shape);
    }

    void run() {
        const bool has_own_shapes = shapes_.size() > shapes_.count("");
        bool has_elements = false;
        bool shares_shape = false;
        for (Id i = 0; i < inputs_.size(); ++i) {
            const bool is_whole =
                graph_.parameters[i].whole_axes > 0 || whole_axes_of(graph_, i) > 0;
            if (is_uniform(i) || is_whole) continue;
            has_elements = true;
            shares_shape = shares_shape || !shapes_.contains(inputs_[i]);
        }
        // Slices have shapes of their own.
        const bool has_views = std::ranges::any_of(graph_.nodes, &graph::Node::rearranges);
        const bool is_given = shapes_.contains("")
                                  ? !has_views || !has_elements
                                  : !has_elements || (!has_views && !has_own_shapes);
        if (!shapes_.contains("") && (shares_shape || is_given))
            shapes_[""] = add_lengths("n", launch_rank(graph_));
        if (is_given) signature_.given_ = shapes_[""];
        for (Id i = 0; i < graph_.parameters.size(); ++i) add_parameter(i);
    }

private:
    void require_input(const std::string& name) const {
        if (std::ranges::count(inputs_, name) > 0) return;
        fail(ErrorKind::argument, "there is no input '{}'; the kernel takes {}{}", name,
             inputs_.empty() ? "none" : join(inputs_), did_you_mean(name, inputs_));
    }

    void read_shape(std::string_view text) {
        const std::size_t sign = text.find('=');
        const std::string owner(sign == std::string::npos ? "" : trimmed(text.substr(0, sign)));
        if (sign != std::string::npos) require_input(owner);
        const auto [shape, is_new] = shapes_.try_emplace(owner);
        if (!is_new) fail(ErrorKind::argument, "the shape '{}' is given twice", text);
        for (const std::string_view part : split(text.substr(sign + 1), ','))
            shape->second.push_back(dimension_named(std::string(trimmed(part)), text));
    }

    Dimension dimension_named(const std::string& name, std::string_view shape) {
        std::int32_t constant = 0;
        const char* const last = name.data() + name.size();
        const auto [end, error] = std::from_chars(name.data(), last, constant);
        if (error == std::errc() && end == last && constant >= 0) return std::int64_t{constant};
        if (const auto known = lengths_.find(name); known != lengths_.end()) return known->second;
        if (identifiers_.add(name) != name) {
            fail(ErrorKind::argument,
                 "in the shape '{}', '{}' is neither a length nor a name that is free for one",
                 shape, name);
        }
        return lengths_[name] = add({Kind::length, name});
    }

    std::size_t add(Argument argument) {
        signature_.arguments_.push_back(std::move(argument));
        return signature_.arguments_.size() - 1;
    }

    std::vector<Dimension> add_lengths(const std::string& stem, int rank) {
        std::vector<Dimension> shape;
        for (int axis = 0; axis < rank; ++axis) {
            const std::string name = rank > 1 ? stem + std::to_string(axis) : stem;
            shape.emplace_back(add({Kind::length, identifiers_.add(name)}));
        }
        return shape;
    }

    bool is_uniform(Id i) const {
        const ir::Parameter& input = graph_.parameters[i];
        const runtime::Kernel& kernel = signature_.kernel_;
        if (std::ranges::count(options_.uniforms, inputs_[i]) == 0) {
            return input.is_number ||
                   (input.whole_axes == 0 &&
                    kernel.unit().is_uniform(inputs_[i], kernel.options().entry));
        }
        if (input.is_output() || whole_axes_of(graph_, i) > 0 || shapes_.contains(inputs_[i])) {
            fail(ErrorKind::argument, "'{}' cannot be uniform, since {}", input.name,
                 input.is_output() ? "the kernel writes it" : "it is an array");
        }
        return true;
    }

    void add_parameter(Id i) {
        const bool is_input = i < inputs_.size();
        const Kind kind = is_input && is_uniform(i) ? Kind::uniform : Kind::array;
        const std::size_t number = add({kind, names_[i], i});
        if (!is_input || kind == Kind::uniform) return;
        const int whole_axes = whole_axes_of(graph_, i);
        std::vector<Dimension> shape;
        if (shapes_.contains(inputs_[i])) {
            shape = shapes_[inputs_[i]];
        } else {
            shape = whole_axes > 0 ? add_lengths(names_[i] + "_length", whole_axes) : shapes_[""];
        }
        signature_.arguments_[number].shape = std::move(shape);
    }

    Signature& signature_;
    const ExportOptions& options_;
    const graph::Graph& graph_ = signature_.kernel_.plain().graph;
    Identifiers identifiers_;
    /// By parameter: its identifier, and for an input, the name that options know it by.
    std::vector<std::string> names_;
    std::vector<std::string> inputs_;
    /// By input. The launch's has no name.
    std::map<std::string, std::vector<Dimension>> shapes_;
    std::map<std::string, std::size_t> lengths_;
};

Signature::Signature(const runtime::Kernel& original, const ExportOptions& options,
                     const Target& target)
    : kernel_(original, with_default_dtype(original)) {
    require_exportable(kernel_.plain().graph, kernel_.options().precision);
    Reader(*this, options).run();
    resolve(target);
}

void Signature::resolve(const Target& target) {
    std::size_t rank = given_ ? given_->size() : 1;
    for (const Argument& argument : arguments_) rank = std::max(rank, argument.shape.size());
    try {
        // Long enough for most constant subscripts, and short enough for an int32 to count a
        // product.
        resolve(target, std::int64_t{1} << 30 / (rank + 1));
    } catch (const Error&) {
        // Lengths may be meant to differ, as in x[1:] * w. Such short ones broadcast all the same.
        const bool may_differ =
            std::ranges::count(arguments_, Kind::length, &Argument::kind) > 1 &&
            std::ranges::any_of(kernel_.plain().graph.nodes, &graph::Node::rearranges);
        for (std::int64_t length = 4; may_differ && length > 0 && !resolution_; --length) {
            try {
                resolve(target, length);
            } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first says most
            }
        }
        if (!resolution_) throw;
    }
}

void Signature::resolve(const Target& target, std::int64_t length) {
    const auto sample_of = [&](const std::vector<Dimension>& shape) {
        Axes axes;
        for (const Dimension& dimension : shape) {
            const auto* constant = std::get_if<std::int64_t>(&dimension);
            axes.push_back(constant != nullptr ? *constant : length);
        }
        return axes;
    };
    std::vector<runtime::Argument> inputs;
    for (const Argument& argument : arguments_) {
        if (argument.kind == Kind::length) continue;
        const ir::Parameter& input = kernel_.parameters()[argument.parameter];
        if (!input.is_input()) continue;
        runtime::Argument& given =
            inputs.emplace_back(sample_input(kernel_, input, sample_of(argument.shape)));
        if (argument.kind == Kind::uniform && kernel_.unit().is_generic() && !given.number) {
            given.number = Scalar::of(1).to(given.array.type);
            given.is_weak = false;
        }
    }
    runtime::Slots slots;
    match_arguments(kernel_.parameters(), inputs, false, slots);
    resolution_.emplace(kernel_.resolve(
        slots, given_ ? std::optional(sample_of(*given_)) : std::nullopt, target.features));
}

}  // namespace fw::emit
