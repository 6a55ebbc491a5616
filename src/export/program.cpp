#include "export/program.h"

#include <algorithm>

#include "export/fold.h"
#include "graph/running_state.h"
#include "graph/schedule.h"
#include "ir/analysis.h"
#include "ir/passes.h"
#include "ir/rewriter.h"
#include "support/fail.h"
#include "support/fp_mode.h"
#include "support/text.h"

namespace fw::emit {
namespace {

using graph::Id;
using graph::Ref;
using ir::Term;

/// The parts of one reduction's items, or of several reductions' in turn.
using Items = std::vector<ArrayRef>;

/// One number of an item: which of the Items holds it, and the output that is its term.
using Part = std::pair<std::size_t, lower::Component>;

std::vector<Part> parts_of(const graph::Fusion& fusion) {
    std::vector<Part> parts;
    for (std::size_t item = 0;
         const graph::Fusion::Reduction& reduction : fusion.phases[0].reductions) {
        for (const std::uint32_t i : reduction.terms) {
            for (int c = 0; c < fusion.function.parameters[i].width; ++c)
                parts.push_back({item, {i, c}});
            ++item;
        }
    }
    return parts;
}

graph::Storing storing_for(const graph::Graph& graph) {
    graph::Storing storing(graph, {});
    // No host will compute these, so the target must, or refuse.
    for (Id id = 0; id < graph.size(); ++id) {
        if (graph[id].is_on_host(graph::Map::Host::each_element) && !storing.is_whole[id])
            storing.is_stored[id] = false;
    }
    return storing;
}

ir::Builder host_builder(const Signature& signature) {
    ir::Builder host;
    for (const Argument& argument : signature.arguments()) {
        ir::Parameter parameter{argument.name, ir::Role::in, DType::uint64};
        if (argument.kind == Argument::Kind::uniform) {
            parameter.type = ir::promoted(signature.parameter(argument).type);
            parameter.width = signature.parameter(argument).width;
        }
        host.add_parameter(parameter);
    }
    return host;
}

/// It tells apart any two that have no checks and no tables.
std::string listing_of(ir::Function function) {
    for (int number = 0; ir::Parameter & parameter : function.parameters)
        parameter.name = std::to_string(number++);
    return to_text(function);
}

class Planner {
public:
    Planner(const Signature& signature, const Target& target)
        : signature_(signature), is_for_cpu_(target.limits.vector_bytes > 0) {
        for (const Argument& argument : signature.arguments()) {
            if (argument.kind != Argument::Kind::array) continue;
            const Ref array{argument.parameter};
            array_for(array);
            program_.arrays.back().argument = &argument;
            program_.arrays.back().shape = shape_text(array);
        }
    }

    Program run() && {
        // An inout changes only once all else has read it.
        std::ranges::stable_partition(
            pending_, [&](Id id) { return graph_[id].as<graph::Output>() == nullptr; });
        while (!pending_.empty()) {
            const Id first = pending_[0];
            is_reduction(first) ? add_reductions(take_like(first)) : add_map(take_like(first));
        }
        for (Program::Launch& launch : program_.launches) launch.first_word += counts_.size();
        for (const ir::Values* words : {&counts_, &words_}) {
            for (const ir::Value word : *words)
                host_.output(host_.add_parameter({"word", ir::Role::out, host_.type_of(word)}), 0,
                             word);
        }
        program_.word_count = counts_.size() + words_.size();
        program_.host = std::move(host_).finish();
        return std::move(program_);
    }

private:
    bool is_reduction(Id id) const { return graph_[id].as<graph::Reduce>() != nullptr; }
    Term one() const { return shapes_.constant(1); }

    std::string shape_text(Ref array) {
        std::vector<std::string> lengths;
        for (const Term length : shapes_.stored_shape(array.node)) {
            const std::optional<std::string> text = shapes_.text_of(length.value);
            if (!text) return "";
            lengths.push_back(*text);
        }
        if (graph_[array].has_row) lengths.push_back(std::to_string(graph_[array].width));
        return lengths.empty() ? "1" : join(lengths);
    }

    ArrayRef add_array(const ir::Parameter& element, Lengths shape) {
        shape.push_back(shapes_.constant(element.width));
        counts_.push_back(shapes_.count(shape).value);
        program_.arrays.push_back({element.type});
        return {shapes_.constant(std::ssize(counts_) - 1), element};
    }

    ArrayRef array_for(Ref ref) {
        if (!arrays_.contains(ref))
            arrays_.emplace(ref, add_array(graph_[ref], shapes_.stored_shape(ref.node)));
        return arrays_.at(ref);
    }

    static ArrayRef as(ir::Role role, ArrayRef array) {
        array.element.role = role;
        return array;
    }

    /// Takes out all that is ready, and can share a launch with `first`.
    std::vector<Id> take_like(Id first) {
        const auto is_pending = [&](graph::Dependencies::Source source) {
            return std::ranges::count(pending_, source.node) > 0;
        };
        const auto fits = [&](Id id) {
            if (is_reduction(id) != is_reduction(first) ||
                std::ranges::any_of(dependencies_.sources[id], is_pending))
                return false;
            if (!is_reduction(id))
                return is_output(id) == is_output(first) && are_same(shapes_[id], shapes_[first]);
            if (graph_[id].is_ordered() || graph_[first].is_ordered()) return id == first;
            return are_same(shapes_.domain(id), shapes_.domain(first)) &&
                   signature_.sample().domain(id).axes == signature_.sample().domain(first).axes;
        };
        return take(fits);
    }

    bool is_output(Id id) const { return graph_[id].as<graph::Output>() != nullptr; }

    std::vector<Id> take(FunctionRef<bool(Id)> fits) {
        std::vector<Id> taken;
        std::ranges::copy_if(pending_, std::back_inserter(taken), fits);
        std::erase_if(pending_, [&](Id id) { return std::ranges::count(taken, id) > 0; });
        return taken;
    }

    KernelBuilder start_kernel(Term rows, Term columns) {
        return {graph_, shapes_, rows, columns, is_for_cpu_};
    }

    void add_launch(KernelBuilder&& kernel, bool only_combines = false) {
        const auto first_word = static_cast<std::uint32_t>(words_.size());
        words_.insert(words_.end(), kernel.words().begin(), kernel.words().end());
        Code code = std::move(kernel).finish(signature_.is_reproducible());
        std::vector<Code>& all = program_.kernels;
        const auto same = std::ranges::find_if(all, [&](const Code& other) {
            return only_combines && other.variant == code.variant &&
                   listing_of(other.function) == listing_of(code.function);
        });
        program_.launches.push_back({static_cast<std::size_t>(same - all.begin()), first_word});
        if (same == all.end()) all.push_back(std::move(code));
    }

    /// Builds the part for one place, writes those of its outputs, and returns them all.
    lower::Components place_and_store(KernelBuilder& kernel, const graph::Fusion& fusion,
                                      const ir::Function& part, const Place& place,
                                      std::span<const std::uint32_t> stored) {
        lower::Components outputs =
            kernel.instantiate(fusion, part, place, [&](Ref ref) { return array_for(ref); });
        for (const auto& [component, value] : outputs) {
            const auto [i, number] = component;
            if (std::ranges::count(stored, i) == 0) continue;
            kernel.write(as(part.parameters[i].role, array_for(fusion.ports[i].array)), place.flat,
                         number, value);
        }
        return outputs;
    }

    void add_map(const std::vector<Id>& results) {
        const graph::Fusion fusion = fuse(graph_, storing_.is_stored, {.results = results});
        const Lengths domain = shapes_[results[0]];
        const auto outer = std::span(domain).first(std::max<std::size_t>(domain.size(), 1) - 1);
        KernelBuilder kernel =
            start_kernel(shapes_.count(outer), domain.empty() ? one() : domain.back());
        Place place{domain, kernel.unravel(kernel.row(), outer), kernel.element()};
        if (!domain.empty()) place.axes.push_back(kernel.column());
        place_and_store(kernel, fusion, fusion.function, place, fusion.results);
        add_launch(std::move(kernel));
    }

    /// What scatters must run once, so it writes the kernel's other outputs as it reduces.
    graph::Fusion fuse_reductions(const std::vector<Id>& reductions) {
        graph::Stage stage{{{reductions}}};
        graph::Fusion alone = fuse(graph_, storing_.is_stored, stage);
        if (!scatters(alone.function)) return alone;
        if (std::ranges::any_of(pending_, [&](Id id) { return is_reduction(id); })) {
            fail(ErrorKind::argument,
                 "'{}' cannot be exported, since the kernel writes by index and also reduces along "
                 "other axes",
                 graph_[reductions[0]].name);
        }
        stage.phases[0].stores = take([&](Id id) {
            return is_output(id) && graph_[graph_[id].operands[0].node].spans_launch();
        });
        return fuse(graph_, storing_.is_stored, stage);
    }

    /// The axes go from the last to the first, each in as many passes as it may need.
    void add_reductions(const std::vector<Id>& reductions) {
        const graph::Fusion fusion = fuse_reductions(reductions);
        Lengths domain = shapes_.domain(reductions[0]);
        AxisSet axes = signature_.sample().domain(reductions[0]).axes;
        if (axes.none()) {
            axes.set(domain.size());
            domain.push_back(one());
        }
        Items items;
        for (std::size_t axis = domain.size(); axis-- > 0;) {
            if (!axes[axis]) continue;
            const Lengths before = domain;
            domain[axis] = one();
            Items totals;
            for (const graph::Fusion::Reduction& reduction : fusion.phases[0].reductions) {
                for (const std::uint32_t i : reduction.totals) {
                    const Ref total = fusion.ports[i].array;
                    totals.push_back(axes.count() == 1 && !fusion.order
                                         ? array_for(total)
                                         : add_array(fusion.function.parameters[i], domain));
                }
            }
            axes.reset(axis);
            reduce_axis(fusion, before, axis, items, totals);
            items = std::move(totals);
        }
        if (fusion.order) finish_product(reductions[0], items, shapes_.count(domain));
    }

    /// Its passes leave a graph::RunningState.
    void finish_product(Id id, const Items& state, Term count) {
        KernelBuilder kernel = start_kernel(one(), count);
        ir::Values parts;
        for (const ArrayRef& part : state)
            parts.push_back(kernel.read(as(ir::Role::in, part), kernel.element(), 0));
        if (const auto& own = graph_[id].combiner()->state)
            parts = inline_call(kernel.b, own->finish, parts);
        kernel.write(as(ir::Role::out, array_for({id})), kernel.element(), 0, parts[0]);
        add_launch(std::move(kernel));
    }

    /// With no `items`, the first pass computes them.
    void reduce_axis(const graph::Fusion& fusion, const Lengths& domain, std::size_t axis,
                     Items items, const Items& totals) {
        Term outer = shapes_.count(std::span(domain).first(axis));
        const Term inner = shapes_.count(std::span(domain).subspan(axis + 1));
        Term length = domain[axis];
        for (int pass = 0; pass < most_folds && outer.value != outer.number(0).value; ++pass) {
            const Fold fold(outer, length, inner);
            length = fold.results();
            // The pass that finishes writes the totals, and those after it have no elements.
            const Term finishes = length == 1;
            outer = select(finishes, outer.number(0), outer);
            Items partials;
            Items results = totals;
            for (ArrayRef& result : results) {
                partials.push_back(add_array(result.element, {outer, length, inner}));
                result.number = select(finishes, result.number, partials.back().number);
            }
            add_fold(fusion, fold, items, results, domain, axis);
            items = std::move(partials);
        }
    }

    void add_fold(const graph::Fusion& fusion, const Fold& fold, const Items& items,
                  const Items& results, const Lengths& domain, std::size_t axis) {
        const graph::Fusion::Phase& phase = fusion.phases[0];
        const std::vector<Part> parts = parts_of(fusion);
        KernelBuilder kernel = start_kernel(shapes_.count(std::array{fold.outer, fold.parts}),
                                            fold.lanes * fold.inner);
        const auto terms_at = [&](const Place& place) {
            if (items.empty()) {
                const ir::Function part = slice(fusion.function, phase.computed(), true);
                return place_and_store(kernel, fusion, part, place, phase.outputs);
            }
            lower::Components terms;
            for (const auto& [item, term] : parts)
                terms[term] = kernel.read(as(ir::Role::in, items[item]), place.flat, term.second);
            return terms;
        };
        const lower::Components totals = accumulate(kernel, fusion, fold, domain, axis, terms_at);
        for (const auto& [item, term] : parts)
            kernel.write(as(ir::Role::out, results[item]), kernel.element(), term.second,
                         totals.at(term));
        add_launch(std::move(kernel), !items.empty());
    }

    const Signature& signature_;
    const bool is_for_cpu_;
    const graph::Graph& graph_ = signature_.graph();
    const graph::Storing storing_ = storing_for(graph_);
    const graph::Dependencies dependencies_{graph_, storing_};
    std::vector<Id> pending_ = dependencies_.roots;
    ir::Builder host_ = host_builder(signature_);
    SymbolicShapes shapes_{signature_, host_};
    std::map<Ref, ArrayRef> arrays_;
    /// The words of the arrays, and of the launches.
    ir::Values counts_;
    ir::Values words_;
    Program program_;
};

}  // namespace

Program program_for(const Signature& signature, const Target& target) {
    const IeeeMode mode;
    return Planner(signature, target).run();
}

}  // namespace fw::emit
