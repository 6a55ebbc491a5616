#include "export/c_interface.h"

#include <algorithm>
#include <numeric>

#include "codegen/source/emitter.h"
#include "export/files.h"
#include "export/host_code.h"
#include "export/runtime/sources.h"
#include "ir/analysis.h"
#include "ir/passes.h"
#include "support/text.h"

namespace fw::emit {
namespace {

using codegen::source::c_dialect;
using Kind = Argument::Kind;

std::string_view c_type_of(DType type) {
    return type == DType::boolean ? "bool" : c_dialect().stored_type(type);
}

}  // namespace

std::string variable_for(const ir::Function& function, std::size_t parameter) {
    // A temporary is called by its whole expression.
    constexpr std::size_t longest = 24;
    std::string name = Identifiers().add(function.parameters[parameter].name.substr(0, longest));
    while (name.ends_with('_')) name.pop_back();
    return fmt::format("{}_p{}", name, parameter);
}

std::string c_prototype(std::string_view head, std::span<const std::string> parameters) {
    constexpr std::size_t widest = 98;
    const std::string line =
        fmt::format("{}({})", head, parameters.empty() ? "void" : join(parameters));
    return line.size() <= widest ? line
                                 : fmt::format("{}(\n    {})", head, join(parameters, ",\n    "));
}

CInterface::CInterface(const Signature& signature, const Program& program,
                       std::string exported_name)
    : name(std::move(exported_name)), signature_(signature), program_(program) {
    for (const Argument& argument : signature.arguments()) identifiers_.add(argument.name);
}

std::string CInterface::declaration(const Argument& argument, std::string_view handle) const {
    if (argument.kind == Kind::length) return "size_t " + argument.name;
    const ir::Parameter& parameter = signature_.parameter(argument);
    if (argument.kind == Kind::array && !handle.empty())
        return fmt::format("{} {}", handle, argument.name);
    if (argument.kind == Kind::array)
        return fmt::format("{}{}* {}", parameter.is_output() ? "" : "const ",
                           c_type_of(parameter.type), argument.name);
    const std::string_view type =
        c_type_of(is_float(parameter.type) ? ir::promoted(parameter.type) : parameter.type);
    return parameter.has_row ? fmt::format("const {} {}[{}]", type, argument.name, parameter.width)
                             : fmt::format("{} {}", type, argument.name);
}

std::vector<std::string> CInterface::parameters(std::string_view handle) const {
    std::vector<std::string> all;
    for (const Argument& argument : signature_.arguments())
        all.push_back(declaration(argument, handle));
    return all;
}

std::string CInterface::described_parameters(std::string_view further,
                                             std::string_view meaning) const {
    std::size_t width = further.size();
    for (const Argument& argument : signature_.arguments())
        width = std::max(width, argument.name.size());
    std::string text;
    for (const Argument& argument : signature_.arguments())
        text += fmt::format("//   {:{}}  {}\n", argument.name, width,
                            describe(signature_, program_, argument));
    return further.empty() ? text : text + fmt::format("//   {:{}}  {}\n", further, width, meaning);
}

std::string CInterface::planned(std::string_view element, std::string_view rest) const {
    std::vector<std::string> numbers;
    std::vector<std::string> arrays;
    for (const Argument& argument : signature_.arguments()) {
        argument.kind == Kind::array
            ? arrays.push_back(fmt::format("({}){}", element, argument.name))
            : numbers.push_back(argument.name);
    }
    numbers.emplace_back("fw_words");
    return fmt::format(R"({{
    int64_t fw_words[{}];
    {} fw_arrays[{}] = {{{}}};
    int fw_code = fw_plan({});
    if (fw_code != 0) return fw_code;
{}}}
)",
                       program_.word_count, element, program_.arrays.size(), join(arrays),
                       join(numbers), rest);
}

std::string CInterface::plan_function(std::string_view function_name, std::uint32_t words,
                                      std::vector<const Argument*>* used) {
    const std::vector<Argument>& arguments = signature_.arguments();
    std::vector<std::uint32_t> outputs(words);
    std::iota(outputs.begin(), outputs.end(), arguments.size());
    ir::Function function = for_host(program_.host, signature_.is_reproducible());
    function = slice(std::move(function), outputs, used == nullptr);
    codes.number_checks(function);

    const std::vector<bool> is_used = used_parameters(function);
    std::vector<std::string> parameters;
    std::vector<std::string> idle;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        Argument own = arguments[i];
        if (own.kind == Kind::array || (used != nullptr && own.kind != Kind::length && !is_used[i]))
            continue;
        if (used != nullptr) used->push_back(&arguments[i]);
        own.name = variable_for(function, i);
        parameters.push_back(declaration(own));
        if (!is_used[i]) idle.push_back(own.name);
    }
    parameters.emplace_back("int64_t* words");

    codegen::source::Emitter out(c_dialect(), function);
    out.block(c_prototype(fmt::format("static int {}", function_name), parameters), [&] {
        for (const std::string& parameter : idle) out.line("(void){};", parameter);
        if (contains(function, ir::Op::hidden_zero)) out.line("const uint32_t zero = fw_zero();");
        out.tables();
        out.element("", [&](const ir::Inst& inst) {
            if (inst.op == ir::Op::output)
                return fmt::format("words[{}] = {};", inst.ref - arguments.size(),
                                   out.bit_cast(out.name(inst.args[0]), function[inst.args[0]].type,
                                                DType::int64));
            const Argument& argument = arguments[inst.ref];
            const bool has_row =
                argument.kind == Kind::uniform && signature_.parameter(argument).has_row;
            return variable_for(function, inst.ref) +
                   (has_row ? fmt::format("[{}]", inst.imm) : "");
        });
        out.line("return 0;");
    });
    return out.text();
}

void CInterface::add_function(std::string_view comment, std::string_view head,
                              std::span<const std::string> all_parameters, std::string_view body) {
    const std::string prototype = c_prototype(head, all_parameters);
    declarations_ += fmt::format("{}{};\n\n", comment, prototype);
    functions_ += fmt::format("\n{} {}", prototype, body);
}

std::string CInterface::header(std::string_view types) const {
    return fmt::format(R"({banner}#ifndef FW_{name}_H
#define FW_{name}_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

{declarations}// What a code of failure means.
const char* {name}_error(int code);

#ifdef __cplusplus
}}
#endif

#endif
)",
                       fmt::arg("banner", banner_for(signature_)), fmt::arg("name", name),
                       fmt::arg("declarations", std::string(types) + declarations_));
}

std::string CInterface::source(std::string_view definitions, std::string_view first_lines) const {
    std::string cases;
    for (int code = 0; const Fault& fault : codes.all())
        cases += fmt::format("        case {}: return {};\n", ++code, c_string(fault.message));
    return fmt::format(R"({0}#include "{1}.h"

{2}
{3}
const char* {1}_error(int code) {{
    switch (code) {{
        case 0: return "no error";
{4}        default: return "not a code of {1}";
    }}
}}
)",
                       banner_for(signature_).append(first_lines), name, scalars_c,
                       std::string(definitions) + functions_, cases);
}

}  // namespace fw::emit
