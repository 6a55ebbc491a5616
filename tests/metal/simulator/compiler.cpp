#include <dlfcn.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include "metal/simulator/shader.h"

namespace fw::test::metal {
namespace {

constexpr std::array<std::string_view, 3> position_attributes{
    "thread_position_in_grid", "thread_position_in_threadgroup", "threadgroup_position_in_grid"};

std::string trimmed(const std::string& text) {
    const std::size_t first = std::min(text.find_first_not_of(" \n"), text.size());
    return text.substr(first, text.find_last_not_of(" \n") + 1 - first);
}

/// Blanks out the first [[attribute]] in the range, and returns its text.
std::string take_attribute(std::string& source, std::size_t begin, std::size_t end) {
    const std::size_t open = source.find("[[", begin);
    if (open >= end) return "";
    const std::size_t length = source.find("]]", open) + 2 - open;
    std::string attribute = source.substr(open + 2, length - 4);
    source.replace(open, length, length, ' ');
    return attribute;
}

std::optional<UInt> argument_of(const std::string& attribute, const std::string& name) {
    if (!attribute.starts_with(name + "(")) return std::nullopt;
    return std::stoul(attribute.substr(name.size() + 1));
}

/// Reads the kernels' signatures, and writes an entry for each in place of their attributes.
class Translation {
public:
    explicit Translation(std::string text) : source(std::move(text)) {
        require(source.find("long long") == std::string::npos, "MSL has no long long");
        constexpr std::string_view opening = "kernel void ";
        for (std::size_t at = 0; (at = source.find(opening, at)) != std::string::npos;) {
            const std::size_t open = source.find('(', at);
            const std::string name =
                trimmed(source.substr(at + opening.size(), open - at - opening.size()));
            Kernel& kernel = kernels[name];
            kernel.has_barriers = source.find("threadgroup_barrier") != std::string::npos ||
                                  source.find("simd_shuffle") != std::string::npos;
            const std::string attribute =
                take_attribute(source, source.find_last_of(";}", at) + 1, at);
            kernel.most_threads = argument_of(attribute, "max_total_threads_per_threadgroup");
            require(attribute.empty() || kernel.most_threads, "unknown attribute '{}'", attribute);

            std::vector<std::string> arguments;
            for (at = open; source.at(at) != ')';) {
                const std::size_t end = source.find_first_of(",)", source.find("]]", at));
                require(end != std::string::npos, "a parameter of '{}' has no attribute", name);
                const std::string meaning = take_attribute(source, at, end);
                arguments.push_back(
                    argument_for(name, trimmed(source.substr(at + 1, end - at - 1)), meaning));
                at = end;
            }
            entries_ += fmt::format(
                "ENTRY void enter_{0}(const thread Invocation* given) {{ {0}({1}); }}\n", name,
                fmt::join(arguments, ", "));
        }
        source += fmt::format(R"(
#define ENTRY extern "C" __attribute__((visibility("default")))
struct Invocation {{ ulong buffers[{}]; uint positions[3][3]; }};
{})",
                              slot_count, entries_);
    }

    std::string source;
    std::map<std::string, Kernel> kernels;

private:
    std::string argument_for(const std::string& name, const std::string& declaration,
                             const std::string& attribute) {
        const auto* position = std::ranges::find(position_attributes, attribute);
        if (position != position_attributes.end()) {
            const std::string axes =
                fmt::format("given->positions[{}]", position - position_attributes.begin());
            return fmt::format(
                fmt::runtime(declaration.starts_with("uint3") ? "uint3{{{0}[0], {0}[1], {0}[2]}}"
                                                              : "{0}[0]"),
                axes);
        }
        const std::optional<UInt> slot = argument_of(attribute, "buffer");
        require(slot.has_value(), "unknown attribute '{}'", attribute);
        std::vector<Kernel::Buffer>& buffers = kernels[name].buffers;
        require(*slot < slot_count, "buffer({}) is out of range", *slot);
        require(std::ranges::count(buffers, *slot, &Kernel::Buffer::slot) == 0,
                "buffer({}) is used twice", *slot);
        const std::size_t star = declaration.find_first_of("*&");
        require(star != std::string::npos, "'{}' is neither a pointer nor a reference",
                declaration);
        const std::string element = declaration.substr(0, star);
        buffers.push_back({*slot, 0, element.starts_with("constant ")});
        entries_ += fmt::format("ENTRY ulong size_{}_{}() {{ return sizeof({}); }}\n", name, *slot,
                                element);
        return fmt::format("{}({}*)given->buffers[{}]", declaration[star] == '&' ? "*" : "",
                           element, *slot);
    }

    std::string entries_;
};

}  // namespace

Compiled compile_shaders(const std::string& source, bool with_fast_math) try {
    // A name that was used before would bring back the library that it had.
    static int serial = 0;
    Translation translation(source);
    std::string folder = std::filesystem::temp_directory_path() / "metal-XXXXXX";
    require(mkdtemp(folder.data()) != nullptr, "there is no temporary folder");
    std::ofstream(folder + "/kernel.metal") << translation.source;
    const bool contracts = source.find("#pragma METAL fp contract(off)") == std::string::npos;
    // Asked to link too, clang would start a second copy of itself, which is slow.
    const std::string command = fmt::format(
        "cd '{}' && '{}' -x clcpp -cl-std=clc++2021 -cl-no-stdinc -Xclang -cl-ext=-all -I'{}' "
        "-Werror=unknown-attributes -Werror=double-promotion -Wno-pass-failed "
        "-cl-fp32-correctly-rounded-divide-sqrt -Wno-unused-command-line-argument "
        "{} -ffp-contract={} -O1 -fno-unroll-loops -march=native -mno-avx512f -fPIC "
        "-c kernel.metal 2>log && ld -shared kernel.o -o {}.so 2>>log",
        folder, METAL_SIMULATOR_CLANG, METAL_SIMULATOR_HEADERS, with_fast_math ? "-ffast-math" : "",
        contracts ? "fast" : "off", ++serial);
    void* handle = std::system(command.c_str()) == 0
                       ? dlopen(fmt::format("{}/{}.so", folder, serial).c_str(), RTLD_NOW)
                       : nullptr;
    std::ostringstream log;
    log << std::ifstream(folder + "/log").rdbuf();
    std::filesystem::remove_all(folder);
    if (handle == nullptr) return {{}, "it did not compile:\n" + log.str()};

    const std::shared_ptr<void> module(handle, dlclose);
    for (auto& [name, kernel] : translation.kernels) {
        kernel.module = module;
        kernel.enter =
            reinterpret_cast<decltype(kernel.enter)>(dlsym(handle, ("enter_" + name).c_str()));
        for (Kernel::Buffer& buffer : kernel.buffers)
            buffer.element_bytes = reinterpret_cast<UInt (*)()>(
                dlsym(handle, fmt::format("size_{}_{}", name, buffer.slot).c_str()))();
    }
    return {translation.kernels, ""};
} catch (const Violation& mistake) {
    return {{}, mistake.what()};
}

}  // namespace fw::test::metal
