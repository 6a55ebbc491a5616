#include "export/gpu_host.h"

#include <fmt/ranges.h>

#include <set>

#include "export/runtime/sources.h"
#include "support/text.h"

namespace fw::emit {
namespace {

/// Its length, and then a pointer to it.
template <class Items, class Writer>
std::string counted_list(std::string_view type, const Items& items, Writer write) {
    std::vector<std::string> all;
    for (const auto& item : items) all.push_back(write(item));
    return all.empty() ? "0, NULL"
                       : fmt::format("{}, (const {}[]){{{}}}", all.size(), type, join(all));
}

std::string c_table(std::string_view type, std::string_view name,
                    std::span<const std::string> rows) {
    return fmt::format("\nstatic const {} {}[] = {{\n    {},\n}};\n", type, name,
                       join(rows, ",\n    "));
}

class GpuHostWriter {
public:
    GpuHostWriter(CInterface& c, const Signature& signature, const Program& program,
                  const GpuApi& api)
        : c_(c), signature_(signature), program_(program), api_(api) {}

    void add(std::size_t number, const GpuKernel& kernel) {
        constexpr std::array kinds{"FW_CONSTANT", "FW_LAUNCH", "FW_FIRST", "FW_COUNT"};
        const auto word = [&](GpuKernel::Word own) {
            return fmt::format("{{{}, {}}}", kinds.at(static_cast<std::size_t>(own.kind)),
                               own.value);
        };
        const auto operand = [](GpuKernel::Operand own) {
            return fmt::format("{{{}, {}, {}, {}}}", own.parameter, own.width, own.is_read,
                               own.is_written);
        };
        variants_.push_back(fmt::format("{{{}, {}, {}, {}, {}, {},\n     {},\n     {}}}", number,
                                        kernel.packing, kernel.most_elements, kernel.has_checks,
                                        shaders_.size(), kernel.shaders.size(),
                                        counted_list("fw_word", kernel.words, word),
                                        counted_list("fw_operand", kernel.operands, operand)));
        for (const GpuKernel::Shader& shader : kernel.shaders) {
            shaders_.push_back(fmt::format(
                "{{{},\n     {}}}", c_lines(shader.source),
                counted_list("int", shader.outputs, [](int i) { return std::to_string(i); })));
        }
        packings_.insert(kernel.packing);
        most_words_ = std::max(most_words_, kernel.words.size());
        most_operands_ = std::max(most_operands_, kernel.operands.size());
    }

    std::vector<File> files() {
        add_create();
        add_runs();
        add_settings();
        const std::string definitions = fmt::format(
            "{}\n{}\n{}\n{}\n{}\n{}\nstruct {} {{\n    fw_gpu gpu;\n}};\n", gpu_h, constants(),
            c_.plan_function("fw_plan", program_.word_count), tables(), api_.runtime, gpu_c, type_);
        constexpr std::string_view first_lines =
            R"(#if defined(__linux__) && !defined(_POSIX_C_SOURCE)
#define _POSIX_C_SOURCE 200809L
#endif
#define GLES_SILENCE_DEPRECATION 1
)";
        const std::string type =
            fmt::format("// One thread at a time may use it.\ntypedef struct {0} {0};\n\n", type_);
        return {{".h", c_.header(type)}, {".c", c_.source(definitions, first_lines)}};
    }

private:
    std::string constants() {
        auto failures = api_.failures;
        failures.insert(
            failures.end(),
            {{"FW_OUT_OF_MEMORY", "out of memory, or an array is larger than a buffer can be"},
             {"FW_DRIVER_FAILED", "the GPU's driver reported a failure"},
             {"FW_NOT_COMPILED",
              "the driver could not compile the kernel; " + c_.name + "_log has its reason"},
             {"FW_NO_SUCH_PACKING", "the kernel has no such packing"},
             {"FW_BUFFER_TOO_SMALL", "a buffer is missing, or is too small for its array"},
             {"FW_BUFFER_SHARED", "a buffer that the kernel writes is given twice"}});
        std::string text = "enum {\n";
        for (const auto& [name, message] : failures)
            text += fmt::format("    {} = {},\n", name, c_.codes.code_for(message));
        return text + fmt::format("    FW_MOST_WORDS = {},\n    FW_MOST_OPERANDS = {},\n}};\n",
                                  most_words_, most_operands_);
    }

    std::string tables() const {
        std::vector<std::string> arrays;
        for (const auto& [type, argument, shape] : program_.arrays) {
            const ir::Parameter* parameter =
                argument != nullptr ? &signature_.parameter(*argument) : nullptr;
            arrays.push_back(
                fmt::format("{{{}, {}, {}, {}, {}}}", size_of(type),
                            size_of(api_.widens_narrow_types ? ir::carrier(type) : type),
                            is_signed_integer(type), parameter != nullptr && parameter->is_input(),
                            parameter != nullptr && parameter->is_output()));
        }
        std::vector<std::string> launches;
        for (const auto [kernel, first_word] : program_.launches)
            launches.push_back(fmt::format("{{{}, {}}}", kernel, first_word));
        return fmt::format("static const int fw_packings[] = {{{}}};\n",
                           fmt::join(packings_, ", ")) +
               c_table("fw_array", "fw_array_table", arrays) +
               c_table("fw_launch", "fw_launches", launches) +
               c_table("fw_variant", "fw_variants", variants_) +
               c_table("fw_shader", "fw_shaders", shaders_);
    }

    void add_create() {
        std::vector<std::string> parameters;
        std::string passed;
        for (const std::string& name : api_.opened_with) {
            parameters.push_back("void* " + name);
            passed += ", " + name;
        }
        parameters.push_back(type_ + "** created");
        c_.add_function(api_.about_create, fmt::format("int {}_create", c_.name), parameters,
                        fmt::format(R"({{
    *created = calloc(1, sizeof **created);
    if (*created == NULL) return FW_OUT_OF_MEMORY;
    const int code = fw_open(&(*created)->gpu.device{});
    if (code != 0) {{
        fw_close(&(*created)->gpu.device);
        free(*created);
        *created = NULL;
    }}
    return code;
}}
)",
                                    passed));
        c_.add_function(
            "", fmt::format("void {}_destroy", c_.name), std::array{own_},
            fmt::format("{{\n    if ({0} != NULL) fw_destroy(&{0}->gpu);\n    free({0});\n}}\n",
                        self_));
    }

    void add_runs() {
        const auto add = [&](std::string_view comment, std::string_view verb,
                             std::string_view handle, std::string_view call) {
            std::vector<std::string> parameters = c_.parameters(handle);
            parameters.insert(parameters.begin(), own_);
            c_.add_function(comment, fmt::format("int {}_{}", c_.name, verb), parameters,
                            c_.planned(handle.empty() ? "void*" : "fw_handle",
                                       fmt::format("    return {};\n",
                                                   fmt::format(fmt::runtime(call), self_))));
        };
        add("// Runs the kernel on the host's arrays, which are dense and in C order. Returns 0, "
            "or a code of\n// failure.\n" +
                c_.described_parameters(),
            "run", "", "fw_run(&{}->gpu, fw_words, NULL, fw_arrays)");
        add(api_.about_buffers, "run_buffers", api_.handle,
            "fw_run(&{}->gpu, fw_words, fw_arrays, NULL)");
        add("// Times each packing on these arrays, and keeps the fastest. It changes no array.\n",
            "tune", "", "fw_tune(&{}->gpu, fw_words, fw_arrays)");
    }

    void add_settings() {
        const std::string number = c_.fresh("packing");
        c_.add_function(
            fmt::format("// The packing is how many elements each of the GPU's threads takes: {}. "
                        "It starts as 0,\n"
                        "// which is the likeliest best. Setting it compiles the kernel, as the "
                        "first run would.\n",
                        fmt::join(packings_, ", ")),
            fmt::format("int {}_set_packing", c_.name), std::array{own_, "int " + number},
            fmt::format("{{\n    return fw_set_packing(&{}->gpu, {});\n}}\n", self_, number));
        c_.add_function("", fmt::format("int {}_packing", c_.name), std::array{"const " + own_},
                        fmt::format("{{\n    return {}->gpu.packing;\n}}\n", self_));
        c_.add_function("// What the driver said of its last failure, if anything.\n",
                        fmt::format("const char* {}_log", c_.name), std::array{"const " + own_},
                        fmt::format("{{\n    return {}->gpu.device.log;\n}}\n", self_));
    }

    CInterface& c_;
    const Signature& signature_;
    const Program& program_;
    const GpuApi& api_;
    const std::string type_ = c_.name + "_kernel";
    const std::string self_ = c_.fresh("kernel");
    const std::string own_ = type_ + "* " + self_;
    std::vector<std::string> variants_;
    std::vector<std::string> shaders_;
    std::set<int> packings_;
    std::size_t most_words_ = 0;
    std::size_t most_operands_ = 0;
};

}  // namespace

std::vector<File> gpu_host_files(CInterface& c, const Signature& signature, const Program& program,
                                 const std::vector<std::vector<GpuKernel>>& kernels,
                                 const GpuApi& api) {
    GpuHostWriter writer(c, signature, program, api);
    for (std::size_t i = 0; i < kernels.size(); ++i) {
        for (const GpuKernel& kernel : kernels[i]) writer.add(i, kernel);
    }
    return writer.files();
}

}  // namespace fw::emit
