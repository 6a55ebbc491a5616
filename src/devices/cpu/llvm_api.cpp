#include "devices/cpu/llvm_api.h"

#include <dlfcn.h>

#include <vector>

#include "support/fail.h"
#include "support/process.h"

namespace fw::devices::cpu {
namespace {

constexpr int oldest_version = 15;
constexpr int newest_tested_version = 21;
constexpr int newest_version = 30;

std::vector<std::string> candidates() {
    if (const auto chosen = environment("FLOPWISE_LLVM")) return {*chosen};
    // The packages' own, which the run path leads to.
    std::vector<std::string> names{is_macos ? "@rpath/libflopwise-llvm.so" : "libflopwise-llvm.so"};
    const auto in_homebrew = [&](std::string_view formula) {
        for (const std::string& prefix :
             {environment("HOMEBREW_PREFIX").value_or("/opt/homebrew"), std::string("/usr/local")})
            names.push_back(fmt::format("{}/opt/{}/lib/libLLVM.dylib", prefix, formula));
    };
    const auto add = [&](int version) {
        if (is_macos) return in_homebrew(fmt::format("llvm@{}", version));
        names.push_back(fmt::format("libLLVM.so.{}.1", version));
        names.push_back(fmt::format("libLLVM-{}.so.1", version));
        names.push_back(fmt::format("libLLVM-{}.so", version));
    };
    for (int version = newest_tested_version; version >= oldest_version; --version) add(version);
    for (int version = newest_tested_version + 1; version <= newest_version; ++version)
        add(version);
    if (is_macos) in_homebrew("llvm");
    return names;
}

}  // namespace

LlvmApi::LlvmApi(const SharedLibrary& library)
    : name(library.name()), fingerprint(library.fingerprint("LLVMContextCreate")) {
    FW_LLVM_FUNCTIONS(FW_BIND_FUNCTION)
#if defined(__x86_64__)
    constexpr std::string_view architecture = "X86";
#else
    constexpr std::string_view architecture = "AArch64";
#endif
    for (const std::string_view part : {"TargetInfo", "Target", "TargetMC", "AsmPrinter"}) {
        void (*initialize)() = nullptr;
        library.bind(initialize, fmt::format("LLVMInitialize{}{}", architecture, part).c_str());
        initialize();
    }
}

std::string LlvmApi::take(char* message) const {
    std::string text = message != nullptr ? message : "";
    LLVMDisposeMessage(message);
    return text;
}

void LlvmApi::check(Ref error) const {
    if (error == nullptr) return;
    char* message = LLVMGetErrorMessage(error);
    const std::string text = message;
    LLVMDisposeErrorMessage(message);
    fail(ErrorKind::device, "{} failed: {}", name, text);
}

const LlvmApi* load_llvm() {
    const SetupLock lock;
    static const LlvmApi* const api = []() -> const LlvmApi* {
        const auto library = SharedLibrary::open_first(candidates());
        return library ? new LlvmApi(*library) : nullptr;
    }();
    return api;
}

std::string llvm_advice() {
    if (const auto chosen = environment("FLOPWISE_LLVM")) {
        const char* cause = SharedLibrary::open_first({&*chosen, 1}) ? nullptr : dlerror();
        return fmt::format("FLOPWISE_LLVM names {}, which does not load ({}); mend or unset it",
                           *chosen, cause != nullptr ? cause : "it was set too late");
    }
    return fmt::format("no LLVM of version {} or later loads; install one ({})", oldest_version,
                       is_macos ? "brew install llvm@19" : "apt-get install libllvm19");
}

}  // namespace fw::devices::cpu
