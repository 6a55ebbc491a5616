// The code around one element's: which elements a thread takes, and how they are moved.
#include <numeric>

#include "codegen/source/emitter.h"
#include "codegen/source/grid.h"
#include "ir/analysis.h"
#include "support/text.h"

namespace fw::codegen::source {
namespace {

using ir::Type;

std::string name_of(const Word& word) {
    switch (word.kind) {
        case Word::Kind::buffer: return fmt::format("buffer{}", word.parameter);
        case Word::Kind::status: return "status";
        case Word::Kind::threads: return "threads";
        case Word::Kind::length: return fmt::format("length{}", word.axis);
        case Word::Kind::value: return fmt::format("value{}", word.parameter);
        case Word::Kind::stride: return fmt::format("stride{}_{}", word.parameter, word.axis);
        default: return fmt::format("component_stride{}", word.parameter);
    }
}

class KernelWriter {
public:
    KernelWriter(const Dialect& dialect, const ir::Function& function, const Variant& variant)
        : dialect_(dialect),
          function_(function),
          variant_(variant),
          grid_(function, variant),
          out_(dialect, function),
          inner_(variant.rank - 1) {}

    std::string write() {
        std::vector<std::string> parameters;
        for (const Word& word : grid_.words) parameters.push_back("\n        " + declaration(word));
        out_.tables();
        out_.block(fmt::format(fmt::runtime(dialect_.signature), entry_name, join(parameters, ",")),
                   [&] {
                       find_place();
                       move_arrays(true);
                       compute();
                       move_arrays(false);
                   });
        return fmt::format("{}\n{}", dialect_.preamble, out_.text());
    }

private:
    const ir::Parameter& parameter(std::size_t i) const { return function_.parameters[i]; }
    Access access(std::size_t i) const { return variant_.bindings[i].access; }
    bool is_packed(std::size_t i) const {
        return parameter(i).role != ir::Role::index && access(i) >= Access::dense;
    }
    std::string_view type(Type scalar) const { return dialect_.value_type(scalar); }

    std::string declaration(const Word& word) const {
        const auto pointer = [&](std::string_view format, DType element) {
            return fmt::format(fmt::runtime(format), dialect_.stored_type(element), name_of(word),
                               variant_.in_place ? "" : dialect_.no_alias);
        };
        if (word.kind == Word::Kind::status) return pointer(dialect_.output_buffer, Type::uint32);
        if (word.kind != Word::Kind::buffer)
            return fmt::format("{} {}", type(Type::int64), name_of(word));
        const ir::Parameter& array = parameter(word.parameter);
        return pointer(array.is_output() ? dialect_.output_buffer : dialect_.input_buffer,
                       array.type);
    }

    /// Defines `place` on each axis, the thread's `count` of elements, and each operand's `offset`.
    void find_place() {
        const std::string_view uint = type(Type::uint32);
        const auto length = [&](int axis) {
            return out_.convert(fmt::format("length{}", axis), uint);
        };
        out_.line("{} rest = {};", uint, dialect_.thread_number);
        out_.line("if (rest >= {}) return;", out_.convert("threads", uint));
        for (int axis = inner_; axis >= 0; --axis) {
            const int step = axis == inner_ ? grid_.pack : 1;
            if (axis == 0) {
                out_.line("{} place0 = rest * {}u;", uint, step);
                continue;
            }
            out_.line("{} steps{} = ({} + {}u) / {}u;", uint, axis, length(axis), step - 1, step);
            out_.line("{0} place{1} = rest % steps{1} * {2}u;", uint, axis, step);
            out_.line("rest /= steps{};", axis);
        }
        out_.line("{} count = {} - place{};", uint, length(inner_), inner_);
        for (std::size_t i = 0; i < variant_.bindings.size(); ++i) {
            if (access(i) == Access::scalar) continue;
            std::vector<std::string> terms;
            if (parameter(i).role == ir::Role::index) terms.push_back(fmt::format("value{}", i));
            for (int axis = 0; axis <= inner_; ++axis) {
                terms.push_back(fmt::format(
                    "{} * {}", out_.convert(fmt::format("place{}", axis), type(Type::int64)),
                    stride(i, axis)));
            }
            out_.line("{} offset{} = {};", type(Type::int64), i, join(terms, " + "));
        }
    }

    std::string stride(std::size_t i, int axis) const {
        if (axis < inner_ || access(i) == Access::strided)
            return fmt::format("stride{}_{}", i, axis);
        return std::to_string(access(i) == Access::dense ? parameter(i).width : 0);
    }

    std::string in_memory(std::size_t i, std::string_view element,
                          std::string_view component) const {
        const bool adjacent = parameter(i).width == 1 || access(i) == Access::dense;
        return fmt::format("buffer{0}[offset{0} + {1} * {2} + {3}{4}]", i, element,
                           stride(i, inner_), component,
                           adjacent ? "" : fmt::format(" * component_stride{}", i));
    }

    void for_each_element(bool only_real, FunctionRef<void()> body) {
        out_.line("{}", dialect_.unroll);
        out_.block(fmt::format("for (int k = 0; k < {}; ++k)", grid_.pack), [&] {
            if (!only_real || grid_.pack == 1) return body();
            out_.block(fmt::format("if ({} < count)", out_.convert("k", type(Type::uint32))), body);
        });
    }

    void move_arrays(bool inward) {
        std::vector<std::size_t> arrays;
        for (std::size_t i = 0; i < variant_.bindings.size(); ++i) {
            if (!is_packed(i)) continue;
            if (inward) {
                out_.line("{} pack{}[{}] = {{}};", dialect_.stored_type(parameter(i).type), i,
                          grid_.pack * parameter(i).width);
            }
            if (inward ? parameter(i).is_input() : parameter(i).is_output()) arrays.push_back(i);
        }
        out_.block(fmt::format("if (count >= {}u)", grid_.pack), [&] {
            for (const std::size_t i : arrays) {
                variant_.bindings[i].aligned ? move_vectors(i, inward)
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
        const int step = std::gcd(total, vector_alignment / size_of(parameter(i).type));
        for (int first = 0; first < total; first += step) {
            out_.line("{}", fmt::format(
                                fmt::runtime(inward ? dialect_.load_vector : dialect_.store_vector),
                                dialect_.stored_type(parameter(i).type), step,
                                fmt::format("pack{}[{}]", i, first),
                                fmt::format("buffer{0}[offset{0} + {1}]", i, first)));
        }
    }

    void move_elements(std::size_t i, bool inward, bool only_real) {
        for_each_element(only_real, [&] {
            for (int c = 0; c < parameter(i).width; ++c) {
                const std::string held = in_pack(i, c);
                const std::string stored = in_memory(i, "k", std::to_string(c));
                out_.line("{} = {};", inward ? held : stored, inward ? stored : held);
            }
        });
    }

    std::string in_pack(std::size_t i, std::uint64_t component) const {
        return fmt::format("pack{}[k * {} + {}]", i, parameter(i).width, component);
    }

    std::string component(const ir::Inst& inst) const {
        const std::size_t i = inst.ref;
        if (is_packed(i)) return in_pack(i, inst.imm);
        if (parameter(i).role == ir::Role::index) {
            return out_.convert(fmt::format("(offset{} + k * {})", i, stride(i, inner_)),
                                type(inst.type));
        }
        if (access(i) == Access::broadcast) return in_memory(i, "0", std::to_string(inst.imm));
        const std::string bits = fmt::format("value{}", i);
        if (inst.type == Type::float64) return out_.bit_cast(bits, inst.type);
        if (inst.type == Type::float32)
            return out_.bit_cast(out_.convert(bits, type(Type::uint32)), inst.type);
        return out_.convert(bits, dialect_.stored_type(parameter(i).type));
    }

    void compute() {
        // Past the end of a row, plain arithmetic on zeros is harmless, and spares a test.
        const bool only_real =
            !function_.faults.empty() || ir::usually_runs(function_, function_.body, ir::Op::loop);
        for_each_element(only_real, [&] {
            out_.element([&](const ir::Inst& inst) { return component(inst); });
        });
    }

    const Dialect& dialect_;
    const ir::Function& function_;
    const Variant& variant_;
    const Grid grid_;
    Emitter out_;
    const int inner_;
};

}  // namespace

std::string generate(const Dialect& dialect, const ir::Function& function, const Variant& variant) {
    return KernelWriter(dialect, function, variant).write();
}

}  // namespace fw::codegen::source
