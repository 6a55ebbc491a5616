// The code around one element's: which elements a thread takes, and how they are moved.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include <set>
#include <utility>
#include "codegen/source/emitter.h"
#include "codegen/source/grid.h"
#include "codegen/source/group_tallies.h"
#include "codegen/source/vector_accesses.h"
#include "ir/analysis.h"
#include "ir/loops.h"
#include "ir/passes.h"
#include "support/text.h"

namespace fw::codegen::source {
namespace {

using ir::Type;

std::string name_of(const Word& word) {
    switch (word.kind) {
        case Word::Kind::buffer: return fmt::format("buffer{}", word.parameter);
        case Word::Kind::status: return "status";
        case Word::Kind::threads: return "threads";
        case Word::Kind::zero: return "zero";
        case Word::Kind::length: return fmt::format("length{}", word.axis);
        case Word::Kind::value: return fmt::format("value{}", word.parameter);
        case Word::Kind::stride: return fmt::format("stride{}_{}", word.parameter, word.axis);
        case Word::Kind::reach_first: return fmt::format("reach_first{}", word.parameter);
        case Word::Kind::reach_length: return fmt::format("reach_length{}", word.parameter);
        case Word::Kind::tally_copies: return fmt::format("tally_copies{}", word.parameter);
        default: return fmt::format("component_stride{}", word.parameter);
    }
}

class KernelWriter {
public:
    KernelWriter(const Dialect& dialect, const Code& code)
        : dialect_(dialect),
          parameters_(code.function.parameters),
          variant_(code.variant),
          is_used_(used_parameters(code.function)),
          grid_(code.function, variant_),
          together_(code.lockstep),
          function_(together_ ? *together_ : code.function),
          out_(dialect, function_, variant_.is_sparse),
          tallies_(dialect, grid_, out_),
          vector_lanes_(find_vector_accesses(function_, variant_, syntax_.most_lanes)),
          inner_(variant_.rank - 1) {}

    std::string write() {
        std::vector<std::string> parameters;
        std::vector<std::string> statements;
        for (const Word& word : grid_.words) {
            const bool is_array = word.is_array();
            const std::string parameter = spell(is_array ? syntax_.buffer : syntax_.word, word);
            if (!parameter.empty()) parameters.push_back("\n        " + parameter);
            statements.push_back(
                spell(is_array ? syntax_.buffer_statement : syntax_.word_statement, word));
            const bool is_indexed =
                word.kind == Word::Kind::buffer && access(word.parameter) == Access::indexed;
            if (is_indexed && variant_.bindings[word.parameter].aligned)
                statements.push_back(spell(syntax_.aligned_statement, word));
        }
        std::erase(statements, "");
        out_.tables();
        if (!syntax_.is_shared_inside) declare_shared();
        out_.block(
            fmt::format(
                fmt::runtime(syntax_.signature), fmt::arg("name", entry_name),
                fmt::arg("group", grid_.group_size),
                fmt::arg("room", has_read_loop(function_) ? syntax_.room_for_read_loops : ""),
                fmt::arg("parameters", join(parameters, ","))),
            [&] {
                for (const std::string& statement : statements) out_.line("{}", statement);
                if (syntax_.is_shared_inside) declare_shared();
                grid_.tallies.empty() ? take_one_turn() : take_turns();
            });
        return fmt::format("{}\n{}", syntax_.preamble(types_used(), grid_.words.size()),
                           out_.text());
    }

private:
    const ir::Parameter& parameter(std::size_t i) const { return parameters_[i]; }
    /// Lowering can remove a parameter's last use, and the grid then does not pass it.
    Access access(std::size_t i) const {
        return is_used_[i] ? variant_.bindings[i].access : Access::scalar;
    }
    bool is_packed(std::size_t i) const {
        return !parameter(i).is_counter() &&
               access(i) >= (grid_.pack_axis == inner_ ? Access::dense : Access::broadcast);
    }
    std::string_view type(Type scalar) const { return dialect_.value_type(scalar); }

    std::vector<DType> types_used() const {
        std::vector<DType> types{Type::uint32};
        for (std::size_t i = 0; i < variant_.bindings.size(); ++i) {
            if (access(i) != Access::scalar) types.push_back(parameter(i).type);
        }
        if (uses_type(function_, Type::float64)) types.push_back(Type::float64);
        function_.walk(function_.body, [&](ir::Value, const ir::Inst& inst) {
            if (is_atomic(inst.op)) types.push_back(inst.type);
        });
        return types;
    }

    std::string spell(std::string_view format, const Word& word, std::string_view offset = "0",
                      std::optional<DType> as = std::nullopt) const {
        const bool is_buffer = word.kind == Word::Kind::buffer;
        const DType element =
            as.value_or(is_buffer ? parameter(word.parameter).type : Type::uint32);
        const std::span before(grid_.words.begin(), std::ranges::find(grid_.words, word));
        return fmt::format(
            fmt::runtime(format), fmt::arg("name", name_of(word)),
            fmt::arg("number", before.size()),
            fmt::arg("slot", 1 + std::ranges::count_if(before, &Word::is_array)),
            fmt::arg("type", dialect_.stored_type(element)), fmt::arg("size", size_of(element)),
            fmt::arg("const", is_buffer && !parameter(word.parameter).is_output() ? "const " : ""),
            fmt::arg("restrict", variant_.in_place ? syntax_.may_alias : syntax_.no_alias),
            fmt::arg("offset", offset));
    }

    std::string for_group(std::string_view format) const {
        return fmt::format(fmt::runtime(format), fmt::arg("group", grid_.group_size));
    }

    void take_one_turn() {
        const std::string_view uint = type(Type::uint32);
        out_.line("{} rest = {};", uint, for_group(syntax_.thread_number));
        for (const std::uint32_t i : grid_.fetched) fetch(i);
        out_.line("if (rest >= {}) return;", out_.convert("threads", uint));
        if (team_size(function_) > 1) out_.line("{} member = rest % {}u;", uint, grid_.group_size);
        work();
        if (team_size(function_) > 1 && syntax_.ends_with_barrier) out_.line("{}", syntax_.barrier);
    }

    /// Reads one element of each sector. The test never holds, but keeps the reads.
    void fetch(std::uint32_t i) {
        constexpr int sector_bytes = 32;
        constexpr int cache_bytes = 128 << 10;
        const int size = size_of(parameter(i).type);
        const int step = sector_bytes / size;
        out_.block(fmt::format("if (reach_length{} <= {})", i, cache_bytes / size), [&] {
            out_.line("int seen = 0;");
            out_.line("{}", fmt::format(fmt::runtime(dialect_.unroll_by), 16));
            out_.line(
                "for (int at = rest % {}u * {}; at < (int)reach_length{}; at += {}) seen += {} != "
                "0;",
                grid_.group_size, step, i, grid_.group_size * step,
                spell(syntax_.element, {Word::Kind::buffer, i},
                      fmt::format("reach_first{} + at", i)));
            out_.line("if (seen & (int)zero) return;");
        });
    }

    void take_turns() {
        const std::string_view uint = type(Type::uint32);
        out_.line("{} turn = {};", uint, for_group(syntax_.thread_number));
        out_.line("int member = {} & {};", out_.convert("turn", "int"), grid_.group_size - 1);
        tallies_.open();
        out_.block(fmt::format("for (; turn < {}; turn += {}u)", out_.convert("threads", uint),
                               Grid::most_tallying_groups * grid_.group_size),
                   [&] {
                       out_.line("{} rest = turn;", uint);
                       work();
                   });
        tallies_.merge([&](const ir::Tally& tally, const std::string& offset) {
            return spell(syntax_.atomic_element, {Word::Kind::buffer, tally.parameter}, offset,
                         tally.type);
        });
    }

    /// On the elements of the thread numbered `rest`.
    void work() {
        find_place();
        move_arrays(true);
        compute();
        move_arrays(false);
    }

    /// Defines `place` on each axis, the thread's `count` of elements, and each operand's `offset`.
    void find_place() {
        const std::string_view uint = type(Type::uint32);
        const auto length = [&](int axis) {
            return out_.convert(fmt::format("length{}", axis), uint);
        };
        const bool is_tiled = grid_.tile_rows > 1;
        if (is_tiled) {
            out_.line("{} in_tile{} = rest % {}u;", uint, inner_, grid_.tile_columns());
            out_.line("{} in_tile{} = rest / {}u % {}u;", uint, inner_ - 1, grid_.tile_columns(),
                      grid_.tile_rows);
            out_.line("rest /= {}u;", grid_.tile_columns() * grid_.tile_rows);
        }
        for (int axis = inner_; axis >= 0; --axis) {
            const int pack = axis == grid_.pack_axis ? grid_.pack : 1;
            const int step = grid_.is_spread ? 1 : pack;
            if (axis > 0 || axis == grid_.pack_axis || is_tiled)
                out_.line("{} steps{} = ({} + {}u) / {}u;", uint, axis, length(axis), pack - 1,
                          pack);
            if (is_tiled && axis >= inner_ - 1) {
                take_from_tile(axis, axis == inner_ ? grid_.tile_columns() : grid_.tile_rows, step);
                continue;
            }
            out_.line("{} place{} = {} * {}u;", uint, axis,
                      axis > 0 ? fmt::format("rest % steps{}", axis) : "rest", step);
            if (axis > 0) out_.line("rest /= steps{};", axis);
        }
        if (grid_.pack == 1) out_.line("const int k = 0;");
        out_.line("{} count = {} - place{};", uint, length(grid_.pack_axis), grid_.pack_axis);
        for (std::size_t i = 0; i < variant_.bindings.size(); ++i) {
            if (access(i) <= Access::indexed) continue;
            std::vector<std::string> terms;
            if (parameter(i).is_counter()) terms.push_back(fmt::format("value{}", i));
            for (int axis = 0; axis <= inner_; ++axis) {
                terms.push_back(fmt::format(
                    "{} * {}", out_.convert(fmt::format("place{}", axis), type(Type::int64)),
                    stride(i, axis)));
            }
            out_.line("{} offset{} = {};", type(Type::int64), i, join(terms, " + "));
        }
    }

    void take_from_tile(int axis, int side, int step) {
        const std::string_view uint = type(Type::uint32);
        out_.line("{0} tiles{1} = (steps{1} + {2}u) / {3}u;", uint, axis, side - 1, side);
        out_.line("{0} place{1} = rest % tiles{1} * {2}u + in_tile{1};", uint, axis, side);
        out_.line("if (place{0} >= steps{0}) {1};", axis,
                  grid_.tallies.empty() ? "return" : "continue");
        out_.line("place{0} *= {1}u; rest /= tiles{0};", axis, step);
    }

    /// How far the thread's element `k` is from its first.
    std::string distance(std::string_view k = "k") const {
        if (!grid_.is_spread) return std::string(k);
        return fmt::format("({} * {})", k,
                           out_.convert(fmt::format("steps{}", grid_.pack_axis), "int"));
    }

    std::string is_real(std::string_view k = "k") const {
        return out_.convert(distance(k), type(Type::uint32)) + " < count";
    }

    /// In a pack that is not full, the spare elements repeat the first.
    std::string real_distance(std::string_view k = "k") const {
        return fmt::format("({} ? {} : 0)", is_real(k), distance(k));
    }

    std::string stride(std::size_t i, int axis) const {
        if (axis == variant_.long_axis && variant_.bindings[i].ignores_long_axis) return "0";
        if (axis < inner_ || access(i) == Access::strided)
            return fmt::format("stride{}_{}", i, axis);
        return std::to_string(access(i) == Access::dense ? parameter(i).width : 0);
    }

    std::string in_memory(std::size_t i, std::string_view element, std::uint64_t component) const {
        const bool adjacent = parameter(i).width == 1 || access(i) == Access::dense;
        const std::string offset =
            fmt::format("offset{} + {} * {} + {}{}", i, element, stride(i, grid_.pack_axis),
                        component, adjacent ? "" : fmt::format(" * component_stride{}", i));
        return spell(syntax_.element, {Word::Kind::buffer, static_cast<std::uint32_t>(i), 0},
                     offset);
    }

    /// GLSL has narrow types only in memory.
    std::string_view held_type(std::size_t i) const {
        return dialect_.stored_type(syntax_.most_lanes <= 4 ? ir::carrier(parameter(i).type)
                                                            : parameter(i).type);
    }

    void for_each_element(bool only_real, FunctionRef<void()> body) {
        if (grid_.pack == 1) return body();
        out_.line("{}", dialect_.unroll);
        out_.block(fmt::format("for (int k = 0; k < {}; ++k)", grid_.pack), [&] {
            only_real ? out_.block(fmt::format("if ({})", is_real()), body) : body();
        });
    }

    void move_arrays(bool inward) {
        std::vector<std::size_t> arrays;
        for (std::size_t i = 0; i < variant_.bindings.size(); ++i) {
            if (!is_packed(i)) continue;
            const int length = grid_.pack * parameter(i).width;
            if (inward) out_.line("{} pack{}[{}];", held_type(i), i, length);
            if (inward && writes_only_changes(i))
                out_.line("{} old_pack{}[{}];", held_type(i), i, length);
            if (inward ? parameter(i).is_input() : parameter(i).is_output()) arrays.push_back(i);
        }
        if (arrays.empty()) return;
        out_.block(fmt::format("if ({})", is_real(std::to_string(grid_.pack - 1))), [&] {
            for (const std::size_t i : arrays) {
                variant_.bindings[i].aligned && !grid_.is_spread ? move_vectors(i, inward)
                                                                 : move_elements(i, inward, false);
            }
        });
        if (grid_.pack == 1) return;
        out_.block("else", [&] {
            for (const std::size_t i : arrays) move_elements(i, inward, true);
        });
    }

    void move_vectors(std::size_t i, bool inward) {
        const int total = grid_.pack * parameter(i).width;
        const int lanes = std::gcd(
            total, std::min(vector_alignment / size_of(parameter(i).type), syntax_.most_lanes));
        if (lanes == 1) return move_elements(i, inward, false);
        for (int first = 0; first < total; first += lanes) {
            out_.line("{}",
                      syntax_.move_vector(
                          {parameter(i).type, lanes, inward, fmt::format("pack{}", i), first,
                           fmt::format("buffer{}", i), fmt::format("offset{} + {}", i, first)}));
        }
    }

    /// Writing a part of a sector costs as much as writing all of it.
    bool writes_only_changes(std::size_t i) const {
        return parameter(i).role == ir::Role::inout && access(i) == Access::strided;
    }

    std::string differs(const std::string& a, const std::string& b, Type held) const {
        if (!is_float(held)) return fmt::format("{} != {}", a, b);
        const Type bits = size_of(held) == 8 ? Type::uint64 : Type::uint32;
        return differs(out_.bit_cast(a, held, bits), out_.bit_cast(b, held, bits), bits);
    }

    void move_elements(std::size_t i, bool inward, bool is_part) {
        const DType own = parameter(i).type;
        for_each_element(is_part && !inward, [&] {
            for (int c = 0; c < parameter(i).width; ++c) {
                const std::string held = in_pack(i, c);
                const std::string stored =
                    in_memory(i, is_part && inward ? real_distance() : distance(), c);
                if (inward) {
                    out_.line("{} = {};", held, out_.convert(stored, held_type(i)));
                    if (writes_only_changes(i)) out_.line("old_{0} = {0};", held);
                    continue;
                }
                if (writes_only_changes(i))
                    out_.line("if ({})", differs(held, "old_" + held, ir::carrier(own)));
                out_.line("{} = {};", stored, out_.convert(held, dialect_.stored_type(own)));
            }
        });
    }

    std::string in_pack(std::size_t i, std::uint64_t component) const {
        return fmt::format("pack{}[k * {} + {}]", i, parameter(i).width, component);
    }

    /// A small constant is added after widening, which shows the compiler that reads are adjacent.
    std::string offset_of(const ir::Inst& access) const {
        const ir::Inst& sum = function_[access.args[0]];
        const auto widened = [&](ir::Value value) {
            return out_.convert(out_.name(value), type(Type::int64));
        };
        const bool splits = sum.op == ir::Op::add &&
                            function_[sum.args[1]].op == ir::Op::constant &&
                            function_[sum.args[1]].imm < vector_alignment;
        return splits ? widened(sum.args[0]) + " + " + out_.name(sum.args[1])
                      : widened(access.args[0]);
    }

    std::string in_vector(const ir::Inst& inst, const VectorLane& own) {
        const std::string vector = fmt::format("vector_{}", out_.name(own.first));
        const std::string lane = fmt::format("{}[{}]", vector, own.lane);
        const bool is_read = inst.op == ir::Op::read;
        const auto move = [&] {
            return syntax_.move_vector({parameter(inst.ref).type, own.lanes, is_read, vector, 0,
                                        fmt::format("buffer{}", inst.ref),
                                        fmt::format("{} - {}", offset_of(inst), own.lane)});
        };
        if (&inst == &function_[own.first]) {
            out_.line("{} {}[{}];", held_type(inst.ref), vector, own.lanes);
            if (is_read) out_.line("{}", move());
        }
        if (is_read) return out_.convert(lane, type(inst.type));
        out_.line("{} = {};", lane, out_.convert(out_.name(inst.args[1]), held_type(inst.ref)));
        return own.is_last ? move() : "";
    }

    std::string indexed(const ir::Inst& inst) {
        if (const auto own = vector_lanes_.find(&inst); own != vector_lanes_.end())
            return in_vector(inst, own->second);
        const Word buffer{Word::Kind::buffer, inst.ref};
        const std::string element = spell(syntax_.element, buffer, offset_of(inst));
        if (inst.op == ir::Op::read) return out_.convert(element, type(inst.type));
        if (inst.op == ir::Op::write)
            return fmt::format("{} = {};", element,
                               out_.convert(out_.name(inst.args[1]),
                                            dialect_.stored_type(parameter(inst.ref).type)));
        std::vector<std::string> args{
            spell(syntax_.atomic_element, buffer, offset_of(inst), inst.type)};
        const ir::Inst& operand = function_[inst.args[1]];
        const bool only_reads = inst.op == ir::Op::atomic_max && inst.type == Type::uint32 &&
                                operand.op == ir::Op::constant && operand.imm == 0;
        if (only_reads && !syntax_.atomic_load.empty())
            return fmt::format(fmt::runtime(syntax_.atomic_load), args[0]);
        for (const ir::Value arg : std::span(inst.args).subspan(1)) args.push_back(out_.name(arg));
        return tallies_.redirect(inst, offset_of(inst),
                                 fmt::format("{}({})", syntax_.atomic_name(inst), join(args)));
    }

    std::string tally(const ir::Inst& inst) const {
        return fmt::format(
            "{}({}, {});",
            syntax_.atomic_name({.op = ir::Op::atomic_add, .type = Type::uint32}, true),
            fmt::format(fmt::runtime(syntax_.shared_atomic_element),
                        fmt::arg("type", type(Type::uint32)),
                        fmt::arg("name", fmt::format("local{}", inst.ref)),
                        fmt::arg("offset", out_.name(inst.args[0]))),
            out_.name(inst.args[1]));
    }

    bool needs_shared_memory(const ir::Inst& inst) const {
        return inst.op == ir::Op::exchange && std::cmp_greater_equal(inst.imm, syntax_.warp_size);
    }

    void declare_shared() {
        tallies_.declare();
        std::set<Type> types;
        for (const ir::Value value : function_.body.insts) {
            if (needs_shared_memory(function_[value])) types.insert(function_[value].type);
        }
        const auto declare = [&](std::string_view element, const std::string& name, int length) {
            out_.line("{}", fmt::format(fmt::runtime(syntax_.shared), fmt::arg("type", element),
                                        fmt::arg("name", name), fmt::arg("length", length)));
        };
        for (const Type shared : types)
            declare(type(shared), fmt::format("shared_{}", fw::name_of(shared)), grid_.group_size);
        for (std::size_t i = 0; i < function_.locals.size(); ++i) {
            const ir::Local& local = function_.locals[i];
            if (local.shared_width > 0)
                declare(local.shared_width > 1 ? syntax_.shared_vectors.at(size_of(local.type) / 8)
                                               : type(local.type),
                        fmt::format("local{}", i), local.length);
        }
    }

    /// A word at a time, which every API can do.
    std::string shuffled(const std::string& value, const ir::Inst& inst) const {
        const Type bits = size_of(inst.type) == 8 ? Type::uint64 : Type::uint32;
        const std::string own = out_.bit_cast(value, inst.type, bits);
        const auto word = [&](const std::string& part) {
            return out_.convert(fmt::format(fmt::runtime(syntax_.shuffle),
                                            out_.convert(part, type(Type::uint32)), inst.imm),
                                type(bits));
        };
        const std::string upper =
            bits == Type::uint64 ? " | " + word(fmt::format("({} >> 32)", own)) + " << 32" : "";
        return out_.bit_cast(fmt::format("({}{})", word(own), upper), bits, inst.type);
    }

    /// A team that is larger than a warp is one whole group.
    std::string exchange(const ir::Inst& inst) {
        const std::string value = out_.name(inst.args[0]);
        if (!needs_shared_memory(inst)) return shuffled(value, inst);
        out_.line("{0} shared_{1}[member] = {2}; {0}", syntax_.barrier, fw::name_of(inst.type),
                  value);
        return fmt::format("shared_{}[member ^ {}u]", fw::name_of(inst.type), inst.imm);
    }

    std::string component(const ir::Inst& inst) {
        if (inst.op == ir::Op::exchange) return exchange(inst);
        if (inst.op == ir::Op::tally) return tally(inst);
        if (is_indexed_access(inst.op)) return indexed(inst);
        const std::size_t i = inst.ref;
        if (inst.op == ir::Op::output)
            return fmt::format("{} = {};", in_pack(i, inst.imm), out_.name(inst.args[0]));
        if (is_packed(i)) return in_pack(i, inst.imm);
        if (parameter(i).is_counter()) {
            // A read need not be checked against an index that is known to be in range.
            const std::string k = together_ ? std::to_string(inst.imm) : "k";
            const std::string along =
                contains(function_, ir::Op::read) ? real_distance(k) : distance(k);
            return out_.convert(
                fmt::format("(offset{} + {} * {})", i, along, stride(i, grid_.pack_axis)),
                type(inst.type));
        }
        if (access(i) == Access::broadcast)
            return out_.convert(in_memory(i, "0", inst.imm % parameter(i).width), type(inst.type));
        return out_.bit_cast(fmt::format("value{}", i), Type::int64, inst.type);
    }

    void compute() {
        const auto body = [&] {
            out_.element(spell(syntax_.element, {Word::Kind::status}),
                         [&](const ir::Inst& inst) { return component(inst); });
        };
        if (together_) {
            return out_.block("", [&] {
                out_.line("const int k = 0;");
                body();
            });
        }
        // Past the end of a row, plain arithmetic is harmless, and spares a test.
        for_each_element(
            !function_.faults.empty() || contains(function_, ir::Op::loop) || scatters(function_),
            body);
    }

    const Dialect& dialect_;
    const ComputeSyntax& syntax_ = dialect_.compute;
    const std::vector<ir::Parameter>& parameters_;
    const Variant& variant_;
    std::vector<bool> is_used_;
    const Grid grid_;
    /// With it, the body is written once for the whole pack, and `k` is 0.
    const std::optional<ir::Function>& together_;
    const ir::Function& function_;
    Emitter out_;
    GroupTallies tallies_;
    const std::map<const ir::Inst*, VectorLane> vector_lanes_;
    const int inner_;
};

}  // namespace

std::string generate(const Dialect& dialect, const Code& code) {
    return KernelWriter(dialect, code).write();
}

}  // namespace fw::codegen::source
