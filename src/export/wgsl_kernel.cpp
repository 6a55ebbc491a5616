#include "export/wgsl_kernel.h"

#include "codegen/source/emitter.h"
#include "export/program.h"
#include "ir/analysis.h"
#include "support/text.h"

namespace fw::emit {
namespace {

using ir::Op;
using ir::Type;

class WgslWriter {
public:
    WgslWriter(const Code& code, GpuKernel& kernel)
        : code_(code),
          kernel_(kernel),
          is_atomic_(function_.parameters.size()),
          out_(dialect_, function_) {
        function_.walk(function_.body, [&](ir::Value, const ir::Inst& inst) {
            if (is_atomic(inst.op)) is_atomic_[inst.ref] = true;
        });
        kernel.words = {{Kind::count, 1}, {Kind::first, 1}, {Kind::constant, 0}};
        for (std::size_t i = columns_parameter; i < function_.parameters.size(); ++i) {
            if (code.variant.bindings[i].access == Access::scalar)
                kernel.words.push_back({Kind::launch, static_cast<int>(i)});
        }
        fill_pool();
    }

    std::string write() {
        declare();
        out_.tables();
        out_.block("fn element(k: u32, number: u32)", [&] {
            out_.line("let zero = {};", word(zero_word));
            out_.element("", [&](const ir::Inst& inst) {
                return is_indexed_access(inst.op) ? indexed(inst) : component(inst);
            });
        });
        out_.line("@compute @workgroup_size({})", threads_in_group);
        out_.block("fn main(@builtin(global_invocation_id) id: vec3<u32>)", [&] { write_main(); });
        return out_.text();
    }

private:
    using Kind = GpuKernel::Word::Kind;
    enum FixedWord : std::uint8_t { count_word, first_word, zero_word };

    static std::string word(std::size_t number) {
        return fmt::format("words[{}].{}", number / 4, "xyzw"[number % 4]);
    }

    bool is_packed() const { return kernel_.packing > 1; }

    std::string word_of(std::uint32_t parameter) const {
        const auto own = std::ranges::find_if(kernel_.words, [&](GpuKernel::Word each) {
            return each.kind == Kind::launch && std::cmp_equal(each.value, parameter);
        });
        return word(own - kernel_.words.begin());
    }

    void fill_pool() {
        std::size_t bindings = kernel_.operands.size() + (kernel_.has_checks ? 1 : 0);
        for (GpuKernel::Operand& operand : kernel_.operands) {
            if (bindings <= most_bindings || is_atomic_[operand.parameter]) continue;
            if (std::exchange(has_pool_, true)) --bindings;
            operand.is_pooled = true;
            kernel_.words.push_back({Kind::launch, static_cast<int>(operand.parameter)});
        }
    }

    /// One number of an array that is not packed.
    std::string number_in(std::uint32_t i, const std::string& offset) const {
        return std::ranges::find(kernel_.operands, i, &GpuKernel::Operand::parameter)->is_pooled
                   ? fmt::format("pool[{} + u32({})]", word_of(i), offset)
                   : fmt::format("array{}[{}]", i, offset);
    }

    /// Floats travel as their bits, so that no driver touches a NaN or a subnormal on the way.
    Type held_in(std::uint32_t i) const {
        return is_atomic_[i] && function_.parameters[i].type == Type::int32 ? Type::int32
                                                                            : Type::uint32;
    }

    void declare() {
        out_.line("@group(0) @binding(0) var<uniform> words: array<vec4<u32>, {}>;",
                  (kernel_.words.size() + 3) / 4);
        int binding = 0;
        for (const auto [i, width, is_read, is_written, is_pooled] : kernel_.operands) {
            if (is_pooled) continue;
            const std::string_view type = dialect_.value_type(held_in(i));
            out_.line("@group(0) @binding({}) var<storage, {}> array{}: array<{}>;", ++binding,
                      is_written ? "read_write" : "read", i,
                      is_atomic_[i] ? fmt::format("atomic<{}>", type)
                                    : (is_packed() ? "vec4<u32>" : "u32"));
            if (is_packed()) out_.line("var<private> pack{}: array<vec4<u32>, {}>;", i, width);
            if (is_atomic_[i]) declare_swap(i, type);
        }
        if (has_pool_)
            out_.line("@group(0) @binding({}) var<storage, read_write> pool: array<u32>;",
                      ++binding);
        if (!kernel_.has_checks) return;
        out_.line("@group(0) @binding({}) var<storage, read_write> status: atomic<u32>;",
                  ++binding);
        out_.block("fn fail(code: u32)", [&] {
            out_.line("if (atomicLoad(&status) == 0u) {{ atomicStore(&status, code); }}");
        });
    }

    /// WGSL's own may fail for no reason.
    void declare_swap(std::uint32_t i, std::string_view type) {
        out_.block(
            fmt::format("fn compare_swap{0}(at: i32, expected: {1}, wanted: {1}) -> {1}", i, type),
            [&] {
                out_.line("var found = expected;");
                out_.block("loop", [&] {
                    out_.line(
                        "let outcome = atomicCompareExchangeWeak(&array{}[at], expected, wanted);",
                        i);
                    out_.line("found = outcome.old_value;");
                    out_.line("if (outcome.exchanged || found != expected) {{ break; }}");
                });
                out_.line("return found;");
            });
    }

    void move_packs(bool inward) {
        for (const auto [i, width, is_read, is_written, is_pooled] : kernel_.operands) {
            for (int v = 0; is_packed() && (inward ? is_read : is_written) && v < width; ++v) {
                const std::string held = fmt::format("pack{}[{}]", i, v);
                const std::string stored = fmt::format("array{}[id.x * {}u + {}u]", i, width, v);
                out_.line("{} = {};", inward ? held : stored, inward ? stored : held);
            }
        }
    }

    void write_main() {
        out_.line("let first = id.x * {}u;", kernel_.packing);
        out_.line("if (first >= {}) {{ return; }}", word(count_word));
        move_packs(true);
        // Past the end, plain arithmetic is harmless.
        const bool only_real = kernel_.has_checks || contains(function_, Op::loop);
        for (int k = 0; k < kernel_.packing; ++k) {
            const std::string call = fmt::format("element({0}u, first + {0}u);", k);
            only_real&& k > 0
                ? out_.line("if (first + {}u < {}) {{ {} }}", k, word(count_word), call)
                : out_.line("{}", call);
        }
        move_packs(false);
    }

    std::string indexed(const ir::Inst& inst) const {
        const Type held = held_in(inst.ref);
        const std::string offset = out_.name(inst.args[0]);
        const std::string element = number_in(inst.ref, offset);
        std::vector<std::string> args{inst.op == Op::compare_swap ? offset : "&" + element};
        for (const ir::Value arg : std::span(inst.args).subspan(1))
            args.push_back(out_.bit_cast(out_.name(arg), function_[arg].type, held));
        if (inst.op == Op::write) {
            return is_atomic_[inst.ref] ? fmt::format("atomicStore({});", join(args))
                                        : fmt::format("{} = {};", element, args[1]);
        }
        if (!is_atomic_[inst.ref]) return out_.bit_cast(element, held, inst.type);
        std::string function(inst.op == Op::read ? "atomicLoad" : dialect_.spelling_of(inst));
        if (inst.op == Op::compare_swap) function += std::to_string(inst.ref);
        return out_.bit_cast(fmt::format("{}({})", function, join(args)), held, inst.type);
    }

    std::string component(const ir::Inst& inst) const {
        const std::uint32_t i = inst.ref;
        if (i == element_parameter) return fmt::format("i32({} + number)", word(first_word));
        if (code_.variant.bindings[i].access == Access::scalar)
            return out_.bit_cast(word_of(i), Type::uint32, inst.type);
        const std::string place = fmt::format("{} * {}u + {}u", is_packed() ? "k" : "number",
                                              function_.parameters[i].width, inst.imm);
        const std::string number = is_packed()
                                       ? fmt::format("pack{0}[({1}) / 4u][({1}) % 4u]", i, place)
                                       : number_in(i, place);
        if (inst.op == Op::input) return out_.bit_cast(number, Type::uint32, inst.type);
        const ir::Value value = inst.args[0];
        return fmt::format("{} = {};", number,
                           out_.bit_cast(out_.name(value), function_[value].type, Type::uint32));
    }

    const codegen::source::Dialect& dialect_ = codegen::source::wgsl_dialect();
    const Code& code_;
    const ir::Function& function_ = code_.function;
    GpuKernel& kernel_;
    /// By parameter. Every access to such an array must be an atomic.
    std::vector<bool> is_atomic_;
    bool has_pool_ = false;
    codegen::source::Emitter out_;
};

}  // namespace

std::string wgsl_kernel(const Code& code, GpuKernel& kernel) {
    return WgslWriter(code, kernel).write();
}

}  // namespace fw::emit
