// The target `c`.
#include <algorithm>

#include "codegen/source/vector_emitter.h"
#include "export/c_interface.h"
#include "export/files.h"
#include "export/host_code.h"
#include "export/runtime/sources.h"
#include "ir/analysis.h"
#include "ir/lockstep.h"
#include "support/text.h"

namespace fw::emit {
namespace {

using codegen::source::VectorEmitter;
using ir::Op;

/// Which parameters differ from lane to lane. What scatters takes one element at a time, so that
/// the order of its writes does not depend on the width of a register.
std::vector<bool> varying_in(const Code& code) {
    std::vector<bool> varying;
    for (const Binding& binding : code.variant.bindings)
        varying.push_back(binding.access == Access::dense);
    if (scatters(code.function)) varying.assign(varying.size(), false);
    return varying;
}

/// Several vectors at once hide the latency of a loop's trips, and the overhead of a light map.
void interleave(Code& code) {
    constexpr int vectors = 4;
    constexpr std::size_t most_instructions = 100;
    if (code.function.insts.size() > most_instructions) return;
    code.lockstep = in_lockstep(code.function, varying_in(code), vectors);
    if (code.lockstep) code.variant.tuning.elements = vectors;
}

/// Writes a kernel as a function of a range of its elements.
class CKernelWriter {
public:
    explicit CKernelWriter(const Code& code)
        : code_(code),
          varying_(varying_in(code)),
          has_lanes_(std::ranges::count(varying_, true) > 0),
          function_(code.lockstep ? *code.lockstep : code.function),
          is_used_(used_parameters(function_)),
          out_(function_, varying_) {}

    std::string write(std::size_t number) {
        out_.block(fmt::format("static int fw_kernel{}(const int64_t* words, void* const* arrays, "
                               "int32_t first, int32_t last)",
                               number),
                   [&] {
                       unpack();
                       out_.block("for (int32_t element = first, count; element < last; element += count)",
                                  [&] { write_step(); });
                       out_.line("return 0;");
                   });
        return out_.text();
    }

    /// In bytes, of any lane.
    int widest() const {
        int widest = 4;
        function_.walk(function_.body, [&](ir::Value value, const ir::Inst& inst) {
            const bool has_vectors = out_.varies(value) || inst.op == Op::store ||
                                     inst.op == Op::output || inst.op == Op::exit_if ||
                                     !inst.results.empty();
            for (const ir::Values& values : {ir::Values{value}, inst.args, inst.results}) {
                for (const ir::Value own : values)
                    widest = std::max(widest, has_vectors ? size_of(function_[own].type) : 0);
            }
        });
        return has_lanes_ ? widest : 0;
    }

private:
    const ir::Parameter& parameter(std::size_t i) const { return code_.function.parameters[i]; }
    std::string variable(std::size_t i) const { return variable_for(function_, i); }

    void unpack() {
        const auto& dialect = codegen::source::c_dialect();
        out_.tables();
        if (contains(function_, Op::hidden_zero)) out_.line("const uint32_t zero = fw_zero();");
        if (is_used_[columns_parameter] || is_used_[row_parameter])
            out_.line("const int32_t columns = (int32_t)words[{}];", +columns_parameter);
        bool has_arrays = false;
        for (std::size_t i = fixed_parameter_count; i < is_used_.size(); ++i) {
            if (!is_used_[i]) continue;
            const DType type = parameter(i).type;
            const std::string word = fmt::format("words[{}]", i);
            if (code_.variant.bindings[i].access == Access::scalar) {
                out_.line("const {} {} = {};", dialect.stored_type(type), variable(i),
                          out_.bit_cast(word, DType::int64, type));
                continue;
            }
            has_arrays = true;
            out_.line("{}{}* {} = arrays[{}];", parameter(i).is_output() ? "" : "const ",
                      dialect.stored_type(type), variable(i), word);
        }
        if (!has_arrays) out_.line("(void)words, (void)arrays;");
    }

    void write_step() {
        const int vectors = code_.variant.tuning.elements;
        if (has_lanes_) {
            out_.line("count = fw_least(last - element, {}FW_LANES);",
                      vectors > 1 ? fmt::format("{} * ", vectors) : "");
        } else {
            out_.line("count = 1;");
        }
        if (is_used_[row_parameter]) {
            out_.line("const int32_t row = element / columns;");
            if (has_lanes_) out_.line("count = fw_least(count, columns - element % columns);");
        }
        out_.element("", [&](const ir::Inst& inst) {
            return is_indexed_access(inst.op) ? indexed(inst) : component(inst);
        });
    }

    std::string as_stored(const ir::Inst& inst) const {
        return out_.convert(out_.name(inst.args.back()),
                            codegen::source::c_dialect().stored_type(parameter(inst.ref).type));
    }

    std::string indexed(const ir::Inst& inst) const {
        const std::string offset = out_.name(inst.args[0]);
        if (out_.varies(inst.args[0]))
            return out_.gather(parameter(inst.ref).type, variable(inst.ref), offset);
        const std::string element = fmt::format("{}[{}]", variable(inst.ref), offset);
        return inst.op == Op::read ? element : fmt::format("{} = {};", element, as_stored(inst));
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
        if (!has_lanes_) {
            const std::string element = fmt::format("{}[{}]", variable(i), offset);
            return inst.op == Op::input ? element : fmt::format("{} = {};", element, as_stored(inst));
        }
        const std::string access =
            fmt::format("{}(&{}[{}], {}, {}", VectorEmitter::suffix_of(parameter(i).type),
                        variable(i), offset, width, lanes);
        return inst.op == Op::input
                   ? fmt::format("fw_load_{})", access)
                   : fmt::format("fw_store_{}, {});", access, out_.vector(inst.args[0]));
    }

    const Code& code_;
    const std::vector<bool> varying_;
    const bool has_lanes_;
    const ir::Function& function_;
    const std::vector<bool> is_used_;
    VectorEmitter out_;
};

class CWriter {
public:
    CWriter(const Signature& signature, const Program& program, const std::string& name)
        : program_(program), c_(signature, program, name) {}

    std::vector<File> run() && {
        definitions_ = "// Checks the lengths, and finds each array's size and each launch's words.\n" +
                       c_.plan_function("fw_plan", program_.word_count);
        int widest = 0;
        for (std::size_t i = 0; i < program_.kernels.size(); ++i) {
            Code code = for_host(program_.kernels[i]);
            c_.number_checks(code.function);
            interleave(code);
            CKernelWriter writer(code);
            definitions_ += "\n" + writer.write(i);
            widest = std::max(widest, writer.widest());
        }
        if (widest > 0)
            definitions_.insert(0, fmt::format("#define FW_WIDEST {}\n{}\n", widest, vectors_c));
        add_whole();
        if (has_scratch_) add_scratch();
        if (can_be_split()) add_range();
        return {{".h", c_.header("", declarations_)}, {".c", c_.source(definitions_)}};
    }

private:
    bool can_be_split() const {
        const ir::Function& kernel = program_.kernels[0].function;
        return program_.launches.size() == 1 && !has_scratch_ &&
               std::ranges::none_of(kernel.insts, ir::is_atomic, &ir::Inst::op);
    }

    void add_function(std::string_view comment, const std::string& head,
                      std::span<const std::string> parameters, const std::string& body) {
        const std::string prototype = c_prototype(head, parameters);
        declarations_ += fmt::format("{}{}{};\n", declarations_.empty() ? "" : "\n", comment, prototype);
        definitions_ += fmt::format("\n{} {}", prototype, body);
    }

    std::string call(const Program::Launch& launch, std::string_view first, std::string_view last) const {
        return fmt::format("fw_kernel{}(&fw_words[{}], fw_arrays, {}, (int32_t){})", launch.kernel,
                           launch.first_word, first, last);
    }

    void add_whole() {
        std::vector<std::string> parameters = c_.parameters();
        std::string comment =
            "// Runs the kernel. Returns 0, or a code of failure. Arrays are dense, in C order.\n" +
            c_.described_parameters();
        std::string body;
        if (has_scratch_) {
            const std::string scratch = c_.fresh("scratch");
            parameters.push_back("void* " + scratch);
            comment += fmt::format("//   {}  has {}_scratch() bytes, aligned as malloc's are\n", scratch, c_.name);
            body += fmt::format("    char* fw_free = {};\n", scratch);
        }
        for (std::size_t i = 0; i < program_.arrays.size(); ++i) {
            if (program_.arrays[i].argument == nullptr)
                body += fmt::format("    fw_arrays[{}] = fw_take(&fw_free, {});\n", i, bytes_of(i));
        }
        for (const Program::Launch& launch : program_.launches) {
            body += fmt::format("    if (fw_code == 0) fw_code = {};\n",
                                call(launch, "0", fmt::format("fw_words[{}]", launch.first_word)));
        }
        add_function(comment, "int " + c_.name, parameters,
                     c_.planned("void*", body + "    return fw_code;\n"));
    }

    std::string bytes_of(std::size_t array) const {
        return fmt::format("fw_room(fw_words[{}], {})", array, size_of(program_.arrays[array].type));
    }

    void add_scratch() {
        std::vector<const Argument*> used;
        definitions_ += "\n" + c_.plan_function("fw_count", program_.arrays.size(), &used);
        std::vector<std::string> parameters;
        std::string names;
        for (const Argument* argument : used) {
            parameters.push_back(c_.declaration(*argument));
            names += argument->name + ", ";
        }
        std::string body = fmt::format(
            "{{\n    int64_t fw_words[{}];\n    uint64_t fw_bytes = 0;\n    fw_count({}fw_words);\n",
            program_.arrays.size(), names);
        for (std::size_t i = 0; i < program_.arrays.size(); ++i) {
            if (program_.arrays[i].argument == nullptr)
                body += fmt::format("    fw_bytes += {};\n", bytes_of(i));
        }
        add_function("// The bytes of scratch memory that a call needs.\n",
                     fmt::format("size_t {}_scratch", c_.name), parameters,
                     body + "    return fw_bytes < SIZE_MAX ? (size_t)fw_bytes : SIZE_MAX;\n}\n");
    }

    void add_range() {
        const std::string first = c_.fresh("first");
        const std::string last = c_.fresh("last");
        std::vector<std::string> parameters = c_.parameters();
        parameters.insert(parameters.begin(), {"size_t " + first, "size_t " + last});
        const Program::Launch& launch = program_.launches[0];
        const std::string body = fmt::format(
            "    if ({0} > {1} || {1} > (size_t)fw_words[{2}]) return {3};\n    return {4};\n", first,
            last, launch.first_word, c_.code_for("the range is not among the elements"),
            call(launch, "(int32_t)" + first, last));
        add_function(fmt::format("// The same, for the elements from `{}` up to `{}`, in C order. The arrays are the "
                                 "whole ones.\n// Threads may run different ranges at once.\n",
                                 first, last),
                     fmt::format("int {}_range", c_.name), parameters, c_.planned("void*", body));
    }

    const Program& program_;
    const bool has_scratch_ = program_.arrays.back().argument == nullptr;
    CInterface c_;
    std::string declarations_;
    std::string definitions_;
};

}  // namespace

std::vector<File> c_files(const Signature& signature, const Program& program,
                          const std::string& name) {
    return CWriter(signature, program, name).run();
}

}  // namespace fw::emit
