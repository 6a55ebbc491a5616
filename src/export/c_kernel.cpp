#include "export/c_kernel.h"

#include <algorithm>

#include "codegen/source/vector_emitter.h"
#include "export/c_interface.h"
#include "export/usual_path.h"
#include "ir/analysis.h"
#include "ir/lockstep.h"

namespace fw::emit {
namespace {

using codegen::source::c_dialect;
using codegen::source::VectorEmitter;
using ir::Op;

/// So many at once hide the latency of each other's arithmetic.
constexpr int vectors_together = 4;

/// A row shorter than this would leave most lanes idle.
constexpr int fewest_columns = 4;

/// Which parameters differ from lane to lane.
std::vector<bool> varying_in(const Code& code, bool has_lanes = true) {
    std::vector<bool> varying;
    for (const Binding& binding : code.variant.bindings)
        varying.push_back(has_lanes && binding.access == Access::dense);
    return varying;
}

/// The usual path, for several vectors, unless it is long enough to keep a core busy with one.
std::optional<ir::Function> interleaved(const Code& code) {
    constexpr std::size_t most_instructions = 400;
    const std::optional<ir::Function> usual = usual_path(code.function);
    if (!usual || usual->insts.size() > most_instructions) return std::nullopt;
    std::vector<bool> varying = varying_in(code);
    varying.push_back(true);
    return in_lockstep(*usual, varying, vectors_together);
}

class CKernelWriter {
public:
    /// The function is the code's own, or that interleaved.
    CKernelWriter(const Code& code, const ir::Function& function, bool has_lanes)
        : code_(code),
          function_(function),
          has_lanes_(has_lanes),
          is_used_(used_parameters(function)),
          out_(function, varying_in(code, has_lanes)) {}

    std::string write_scalar(std::string_view stem, std::size_t number) {
        out_.block(head(stem, number), [&] {
            unpack();
            out_.block("for (int32_t element = first; element < last; ++element)",
                       [&] { write_step(); });
            out_.line("return 0;");
        });
        return out_.text();
    }

    std::string write_whole(std::size_t number, bool has_usual) {
        const bool has_rows = is_used_[row_parameter];
        out_.block(head("int fw_kernel", number), [&] {
            unpack();
            if (has_rows)
                out_.line("if (columns < {}) return fw_narrow{}(words, arrays, first, last);",
                          fewest_columns, number);
            out_.block("for (int32_t element = first, count; element < last; element += count)",
                       [&] {
                           has_usual ? try_usual(number) : set_count();
                           if (has_rows)
                               out_.line("count = fw_least(count, columns - element % columns);");
                           write_step();
                       });
            out_.line("return 0;");
        });
        return out_.text();
    }

    std::string write_usual(std::size_t number) {
        out_.line(
            "// Takes whole steps, up to one that has a rare element, and returns where it "
            "stopped.");
        out_.block(head("int32_t fw_usual", number), [&] {
            unpack();
            out_.line("const int32_t count = {} * FW_LANES;", vectors_together);
            out_.line("const bool is_huge = fw_is_huge(last - first);");
            out_.line("int32_t element = first;");
            out_.block("for (; last - element >= count; element += count)", [&] {
                if (is_used_[row_parameter])
                    out_.line("if (columns - element % columns < count) break;");
                for (std::size_t i = 0; i < code_.variant.bindings.size(); ++i) {
                    if (!is_stream(i)) continue;
                    const std::string step =
                        parameter(i).width > 1 ? fmt::format(" * {}", parameter(i).width) : "";
                    out_.line("{0}fw_prefetch(&{1}[element{2}], count{2} * sizeof *{1});",
                              can_stream(i) ? "if (!is_huge) " : "", variable(i), step);
                }
                write_step();
            });
            out_.line("fw_fence(is_huge);");
            out_.line("return element;");
        });
        return out_.text();
    }

private:
    const ir::Parameter& parameter(std::size_t i) const { return code_.function.parameters[i]; }
    std::string variable(std::size_t i) const { return variable_for(function_, i); }

    static std::string head(std::string_view stem, std::size_t number) {
        return fmt::format(
            "static {}{}(const int64_t* words, void* const* arrays, int32_t first, int32_t last)",
            stem, number);
    }

    /// Whether it is an output whose vectors are whole registers, and follow each other.
    bool can_stream(std::size_t i) const {
        return is_stream(i) && parameter(i).role == ir::Role::out && parameter(i).width == 1 &&
               size_of(parameter(i).type) >= 4 && !is_used_[row_parameter];
    }

    bool is_stream(std::size_t i) const {
        return i >= fixed_parameter_count && code_.variant.bindings[i].access == Access::dense;
    }

    void set_count() { out_.line("count = fw_least(last - element, FW_LANES);"); }

    void try_usual(std::size_t number) {
        const auto call = [&] {
            out_.line("element = fw_usual{}(words, arrays, element, last);", number);
            out_.line("if (element == last) break;");
            set_count();
        };
        for (std::size_t i = 0; i < code_.variant.bindings.size(); ++i) {
            if (!can_stream(i)) continue;
            out_.line("count = fw_lead(&{0}[element], sizeof *{0}, last - element);", variable(i));
            return out_.block("if (count == 0)", call);
        }
        call();
    }

    void unpack() {
        out_.tables();
        if (contains(function_, Op::hidden_zero)) out_.line("const uint32_t zero = fw_zero();");
        if (is_used_[columns_parameter] || is_used_[row_parameter])
            out_.line("const int32_t columns = (int32_t)words[{}];", +columns_parameter);
        bool has_arrays = false;
        for (std::size_t i = fixed_parameter_count; i < code_.variant.bindings.size(); ++i) {
            if (!is_used_[i]) continue;
            const DType type = parameter(i).type;
            const std::string word = fmt::format("words[{}]", i);
            if (code_.variant.bindings[i].access == Access::scalar) {
                out_.line("const {} {} = {};", c_dialect().stored_type(type), variable(i),
                          out_.bit_cast(word, DType::int64, type));
                continue;
            }
            has_arrays = true;
            out_.line("{}{}* {} = arrays[{}];", parameter(i).is_output() ? "" : "const ",
                      c_dialect().stored_type(type), variable(i), word);
        }
        if (!has_arrays) out_.line("(void)words, (void)arrays;");
    }

    void write_step() {
        if (is_used_[row_parameter]) out_.line("const int32_t row = element / columns;");
        out_.element("", [&](const ir::Inst& inst) {
            if (inst.ref == code_.variant.bindings.size()) return stop_if_rare(inst);
            return is_indexed_access(inst.op) ? indexed(inst) : component(inst);
        });
    }

    /// One test serves all the vectors.
    std::string stop_if_rare(const ir::Inst& output) {
        const ir::Value is_rare = output.args[0];
        if (function_[is_rare].op == Op::constant && function_[is_rare].imm == 0) return "";
        const std::string mask = out_.vector(is_rare);
        if (output.imm == 0) return fmt::format("maskv rare = {};", mask);
        return output.imm + 1 < vectors_together
                   ? fmt::format("rare |= {};", mask)
                   : fmt::format("if (__builtin_expect(fw_any(rare | {}), 0)) break;", mask);
    }

    /// Reads or writes one number.
    std::string scalar_access(const ir::Inst& inst, const std::string& offset) const {
        std::string element = fmt::format("{}[{}]", variable(inst.ref), offset);
        if (has_value(inst.op)) return element;
        return fmt::format("{} = {};", element,
                           out_.convert(out_.name(inst.args.back()),
                                        c_dialect().stored_type(parameter(inst.ref).type)));
    }

    std::string indexed(const ir::Inst& inst) const {
        const std::string offset = out_.name(inst.args[0]);
        return out_.varies(inst.args[0])
                   ? out_.gather(parameter(inst.ref).type, variable(inst.ref), offset)
                   : scalar_access(inst, offset);
    }

    std::string component(const ir::Inst& inst) const {
        const std::size_t i = inst.ref;
        const int width = parameter(i).width;
        const std::string lanes = fmt::format("{}, count", inst.imm / width);
        if (i == element_parameter)
            return has_lanes_ ? fmt::format("fw_numbered(element, {})", lanes) : "element";
        if (i < fixed_parameter_count) return parameter(i).name;
        if (code_.variant.bindings[i].access == Access::scalar) return variable(i);
        const std::string offset =
            width == 1 ? "element" : fmt::format("element * {} + {}", width, inst.imm % width);
        if (!has_lanes_) return scalar_access(inst, offset);
        if (&function_ != &code_.function && can_stream(i))
            return fmt::format("FW_STREAM(&{}[element + {} * FW_LANES], {}, is_huge);", variable(i),
                               inst.imm, out_.vector(inst.args[0]));
        const std::string access =
            fmt::format("{}(&{}[{}], {}, {}", VectorEmitter::suffix_of(parameter(i).type),
                        variable(i), offset, width, lanes);
        return inst.op == Op::input
                   ? fmt::format("fw_load_{})", access)
                   : fmt::format("fw_store_{}, {});", access, out_.vector(inst.args[0]));
    }

    const Code& code_;
    const ir::Function& function_;
    const bool has_lanes_;
    const std::vector<bool> is_used_;
    VectorEmitter out_;
};

}  // namespace

std::string c_kernel(const Code& code, std::size_t number) {
    const ir::Function& function = code.function;
    // One at a time, the order of its writes does not depend on the width of a register.
    if (scatters(function))
        return CKernelWriter(code, function, false).write_scalar("int fw_kernel", number);
    std::string text;
    if (used_parameters(function)[row_parameter])
        text += CKernelWriter(code, function, false).write_scalar("int fw_narrow", number) + "\n";
    const std::optional<ir::Function> usual = interleaved(code);
    if (usual) text += CKernelWriter(code, *usual, true).write_usual(number) + "\n";
    return text + CKernelWriter(code, function, true).write_whole(number, usual.has_value());
}

int widest_lane(const Code& code) {
    const ir::Function& function = code.function;
    if (scatters(function)) return 0;
    const ir::ValueMap<bool> varying = find_varying(function, varying_in(code));
    int widest = 4;
    function.walk(function.body, [&](ir::Value value, const ir::Inst& inst) {
        // These may spread a scalar over the lanes.
        const bool assigns = inst.op == Op::store || inst.op == Op::output || !inst.results.empty();
        if (!varying[value] && !assigns) return;
        for (const ir::Values& values : {ir::Values{value}, inst.args, inst.results}) {
            for (const ir::Value own : values)
                widest = std::max(widest, size_of(function[own].type));
        }
    });
    return widest;
}

}  // namespace fw::emit
