// The target `web`.
#include <algorithm>

#include "codegen/source/emitter.h"
#include "codegen/source/feedback.h"
#include "export/files.h"
#include "export/gpu_kernel.h"
#include "export/host_code.h"
#include "export/names.h"
#include "export/runtime/sources.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::emit {
namespace {

template <class Items, class Writer>
std::string javascript_list(const Items& items, Writer write, std::string_view separator = ", ") {
    std::vector<std::string> all;
    for (const auto& item : items) all.push_back(write(item));
    return "[" + join(all, separator) + "]";
}

std::string javascript_kernel(const GpuKernel& kernel) {
    constexpr std::array kinds{"constant", "launch", "first", "count"};
    const auto word = [&](GpuKernel::Word own) {
        return fmt::format("[\"{}\", {}]", kinds.at(static_cast<std::size_t>(own.kind)), own.value);
    };
    const auto operand = [](GpuKernel::Operand own) {
        return fmt::format("{{ parameter: {}, width: {}, isRead: {}, isWritten: {}{} }}",
                           own.parameter, own.width, own.is_read, own.is_written,
                           own.is_pooled ? ", isPooled: true" : "");
    };
    // A shader has no text of the user's.
    const auto shader = [](const GpuKernel::Shader& own) {
        return fmt::format("{{ outputs: {}, source: `{}` }}",
                           javascript_list(own.outputs, [](int i) { return std::to_string(i); }),
                           own.source);
    };
    return fmt::format(R"({{
    packing: {},
    mostElements: {},
    hasChecks: {},
    words: {},
    operands: {},
    shaders: {},
}})",
                       kernel.packing, kernel.most_elements, kernel.has_checks,
                       javascript_list(kernel.words, word),
                       javascript_list(kernel.operands, operand, ",\n        "),
                       javascript_list(kernel.shaders, shader));
}

std::string_view typed_array_for(DType type) {
    constexpr std::array<std::string_view, 12> names{
        "Uint8Array",  "Int8Array", "Uint8Array", "Int16Array",  "Uint16Array", "Int32Array",
        "Uint32Array", "",          "",           "Uint16Array", "Uint16Array", "Float32Array"};
    return names.at(static_cast<std::size_t>(type));
}

class WebWriter {
public:
    WebWriter(const Signature& signature, const Program& program)
        : signature_(signature), program_(program) {}

    std::string module() {
        std::string text =
            banner_for(signature_) + "\n" + module_js + "\n" + webgpu_js + "\n" + webgl2_js;
        const auto define = [&](std::string_view name, const std::string& value) {
            text += fmt::format("\nconst {} = {};\n", name, value);
        };
        define("WEBGPU", javascript_list(program_.kernels, [&](const Code& code) {
                   return javascript_kernel(for_webgpu(code, "auto", codes_));
               }));
        define("WEBGL2", webgl2_kernels());
        define("ARGUMENTS", javascript_list(
                                signature_.arguments(),
                                [&](const Argument& own) { return argument(own); }, ",\n    "));
        define("THREADS_IN_GROUP", std::to_string(threads_in_group));
        define("TABLE_WIDTH_WORD", std::to_string(codegen::source::table_width_bits));
        define("ARRAY_COUNT", std::to_string(program_.arrays.size()));
        define("WORD_COUNT", std::to_string(program_.word_count));
        define("LAUNCHES", javascript_list(
                               program_.launches,
                               [](Program::Launch launch) {
                                   return fmt::format("{{ kernel: {}, firstWord: {} }}",
                                                      launch.kernel, launch.first_word);
                               },
                               ",\n    "));
        text += "\n" + plan_function();
        define("FAILURES",
               javascript_list(
                   codes_.all(),
                   [](const Fault& fault) { return javascript_string(fault.message); }, ",\n    "));
        return text;
    }

    std::string declarations() const {
        std::string inputs;
        std::string outputs;
        for (const Argument& own : signature_.arguments()) {
            const auto field = [&](const std::string& type, std::string_view mark = "") {
                return fmt::format("    /** {} */\n    {}{}: {};\n",
                                   describe(signature_, program_, own),
                                   javascript_string(key_of(own)), mark, type);
            };
            if (own.kind == Argument::Kind::length) {
                inputs += field("number", "?");
                continue;
            }
            const ir::Parameter& parameter = signature_.parameter(own);
            if (own.kind == Argument::Kind::uniform) {
                const std::string type = parameter.type == DType::boolean ? "boolean" : "number";
                inputs += field(parameter.has_row ? "ArrayLike<" + type + ">" : type);
                continue;
            }
            const std::string type(typed_array_for(parameter.type));
            if (parameter.is_input()) inputs += field(fmt::format("{0} | GpuArray<{0}>", type));
            if (parameter.is_output()) outputs += field(type);
        }
        return fmt::format(
            "{}\n/** A length may be left out if an array tells it. */\nexport interface Inputs "
            "{{\n{}}}\n\nexport interface Outputs {{\n{}}}\n\n{}",
            banner_for(signature_), inputs, outputs, module_d_ts);
    }

private:
    /// Any name is a property's, so these are the user's own.
    std::string key_of(const Argument& own) const {
        return own.kind == Argument::Kind::length ? own.name : signature_.parameter(own).name;
    }

    /// Or the reason that there are none, since WebGPU can do more.
    std::string webgl2_kernels() {
        try {
            return javascript_list(program_.kernels, [&](const Code& code) {
                return javascript_kernel(for_webgl2(code, codes_));
            });
        } catch (const Error& refusal) {
            if (refusal.kind() != ErrorKind::argument) throw;
            warn(fmt::format("{}, so the module needs WebGPU", refusal.what()));
            return javascript_string(refusal.what());
        }
    }

    std::string argument(const Argument& own) const {
        const std::string name = javascript_string(key_of(own));
        if (own.kind == Argument::Kind::length)
            return fmt::format("{{ name: {}, kind: \"length\" }}", name);
        const ir::Parameter& parameter = signature_.parameter(own);
        const std::string common = fmt::format("name: {}, type: \"{}\", width: {}", name,
                                               name_of(parameter.type), parameter.width);
        if (own.kind == Argument::Kind::uniform)
            return fmt::format("{{ {}, kind: \"uniform\", hasRow: {} }}", common,
                               parameter.has_row);
        if (size_of(parameter.type) == 8)
            fail(ErrorKind::argument, "web has no {}, the type of '{}'", name_of(parameter.type),
                 parameter.name);
        const auto dimension = [&](const Dimension& length) {
            const auto* constant = std::get_if<std::int64_t>(&length);
            return constant != nullptr
                       ? std::to_string(*constant)
                       : javascript_string(
                             signature_.arguments()[std::get<std::size_t>(length)].name);
        };
        return fmt::format(
            "{{ {}, kind: \"array\", Type: {}, isInput: {}, isOutput: {}, shape: {} }}", common,
            typed_array_for(parameter.type), parameter.is_input(), parameter.is_output(),
            javascript_list(own.shape, dimension));
    }

    std::string plan_function() {
        ir::Function function = for_host(program_.host, signature_.is_reproducible());
        codes_.number_checks(function);
        const auto& dialect = codegen::source::javascript_dialect();
        codegen::source::Emitter out(dialect, function);
        out.line("// Checks the lengths, and finds each array's size and each launch's words.");
        out.block("function plan(given, words)", [&] {
            out.line("const zero = 0n;");
            out.tables();
            out.element("", [&](const ir::Inst& inst) {
                if (inst.op == ir::Op::input)
                    return out.convert(fmt::format("given[{}][{}]", inst.ref, inst.imm),
                                       dialect.value_type(inst.type));
                const ir::Value word = inst.args[0];
                return fmt::format(
                    "words[{}] = Number({});", inst.ref - signature_.arguments().size(),
                    out.bit_cast(out.name(word), function[word].type, DType::uint32));
            });
            out.line("return 0;");
        });
        return out.text();
    }

    const Signature& signature_;
    const Program& program_;
    FailureCodes codes_;
};

}  // namespace

std::vector<File> web_files(const Signature& signature, const Program& program,
                            const ExportOptions& /*options*/) {
    WebWriter writer(signature, program);
    return {{".js", writer.module()}, {".d.ts", writer.declarations()}};
}

}  // namespace fw::emit
