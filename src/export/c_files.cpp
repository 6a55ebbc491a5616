// The target `c`.
#include <algorithm>

#include "export/c_interface.h"
#include "export/c_kernel.h"
#include "export/files.h"
#include "export/host_code.h"
#include "export/runtime/sources.h"
#include "support/text.h"

namespace fw::emit {
namespace {

class CWriter {
public:
    CWriter(const Signature& signature, const Program& program, const ExportOptions& options)
        : program_(program), has_fma_(options.fma), c_(signature, program, options.name) {}

    std::vector<File> run() && {
        definitions_ =
            "// Checks the lengths, and finds each array's size and each launch's words.\n" +
            c_.plan_function("fw_plan", program_.word_count);
        int widest = 0;
        for (std::size_t i = 0; i < program_.kernels.size(); ++i) {
            Code code = for_host(program_.kernels[i], has_fma_);
            c_.codes.number_checks(code.function);
            definitions_ += "\n" + c_kernel(code, i);
            widest = std::max(widest, widest_lane(code));
        }
        if (widest > 0)
            definitions_.insert(0, fmt::format("#define FW_WIDEST {}\n{}\n", widest, vectors_c));
        add_whole();
        if (has_scratch_) add_scratch();
        if (can_be_split()) add_range();
        return {{".h", c_.header()}, {".c", c_.source(definitions_)}};
    }

private:
    bool can_be_split() const {
        const ir::Function& kernel = program_.kernels[0].function;
        return program_.launches.size() == 1 && !has_scratch_ &&
               std::ranges::none_of(kernel.insts, ir::is_atomic, &ir::Inst::op);
    }

    std::string call(const Program::Launch& launch, std::string_view first,
                     std::string_view last) const {
        return fmt::format("fw_kernel{}(&fw_words[{}], fw_arrays, {}, (int32_t){})", launch.kernel,
                           launch.first_word, first, last);
    }

    void add_whole() {
        std::vector<std::string> parameters = c_.parameters();
        const std::string scratch = has_scratch_ ? c_.fresh("scratch") : "";
        const std::string comment =
            "// Runs the kernel. Returns 0, or a code of failure. Arrays are dense, in C order.\n" +
            c_.described_parameters(scratch, c_.name + "_scratch() bytes, aligned as malloc's are");
        std::string body;
        if (has_scratch_) {
            parameters.push_back("void* " + scratch);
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
        c_.add_function(comment, "int " + c_.name, parameters,
                        c_.planned("void*", body + "    return fw_code;\n"));
    }

    std::string bytes_of(std::size_t array) const {
        return fmt::format("fw_room(fw_words[{}], {})", array,
                           size_of(program_.arrays[array].type));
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
            "{{\n    int64_t fw_words[{}];\n    uint64_t fw_bytes = 0;\n    "
            "fw_count({}fw_words);\n",
            program_.arrays.size(), names);
        for (std::size_t i = 0; i < program_.arrays.size(); ++i) {
            if (program_.arrays[i].argument == nullptr)
                body += fmt::format("    fw_bytes += {};\n", bytes_of(i));
        }
        c_.add_function(
            "// The bytes of scratch memory that a call needs.\n",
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
            "    if ({0} > {1} || {1} > (size_t)fw_words[{2}]) return {3};\n    return {4};\n",
            first, last, launch.first_word,
            c_.codes.code_for("the range is not among the elements"),
            call(launch, "(int32_t)" + first, last));
        c_.add_function(fmt::format("// The same, for the elements from `{}` up to `{}`, in C "
                                    "order. The arrays are the "
                                    "whole ones.\n// Threads may run different ranges at once.\n",
                                    first, last),
                        fmt::format("int {}_range", c_.name), parameters,
                        c_.planned("void*", body));
    }

    const Program& program_;
    const bool has_scratch_ = program_.arrays.back().argument == nullptr;
    const bool has_fma_;
    CInterface c_;
    std::string definitions_;
};

}  // namespace

std::vector<File> c_files(const Signature& signature, const Program& program,
                          const ExportOptions& options) {
    return CWriter(signature, program, options).run();
}

}  // namespace fw::emit
