#include "devices/cpu/llvm_compiler.h"

#include "devices/cpu/processor.h"
#include "support/fail.h"

namespace fw::devices::cpu {
namespace {

// From llvm-c/TargetMachine.h and llvm-c/Analysis.h.
constexpr int no_optimization = 0;
constexpr int default_optimization = 2;
constexpr int position_independent = 2;
constexpr int default_code_model = 0;
constexpr int assembly_file = 0;
constexpr int object_file = 1;
constexpr int verifier_returns_status = 2;

// The IR arrives optimised and vectorised. LLVM's usual pipeline would double the compile time, and
// its instcombine would undo the choice of wide masks. packaging/llvm has only these passes.
constexpr const char* passes = "function(mem2reg,dce,early-cse)";

// On macOS too: the calls that a kernel makes are the same there, and so one linker serves.
#if defined(__x86_64__)
constexpr const char* triple = "x86_64-unknown-linux-gnu";
constexpr const char* platform_features = "";
#else
constexpr const char* triple = "aarch64-unknown-linux-gnu";
// macOS may overwrite this register at any time.
constexpr const char* platform_features = "+reserve-x18,";
#endif

using Owned = std::unique_ptr<Opaque, void (*)(Ref)>;

Ref buffer_of(const LlvmApi& llvm, const std::string& bytes) {
    return llvm.LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.data(), bytes.size(), "flopwise");
}

}  // namespace

LlvmCompiler::LlvmCompiler(const LlvmApi& llvm, Isa isa) : llvm_(llvm) {
    if (isa == host_isa()) {
        processor_ = llvm.take(llvm.LLVMGetHostCPUName());
        features_ = platform_features + llvm.take(llvm.LLVMGetHostCPUFeatures());
    } else {
        processor_ = isa == Isa::avx2 ? "x86-64-v3" : "x86-64";
    }
}

std::string LlvmCompiler::fingerprint() const {
    return fmt::format("{} {} {} {} {}", llvm_.fingerprint, passes, triple, processor_, features_);
}

std::string LlvmCompiler::emit(const std::string& source, bool as_text) const {
    char* message = nullptr;
    const auto require = [&](int failed) {
        const std::string text = llvm_.take(std::exchange(message, nullptr));
        if (failed != 0) internal_error(fmt::format("{} says: {}", llvm_.name, text));
    };
    // The context owns the module.
    const Owned context(llvm_.LLVMContextCreate(), llvm_.LLVMContextDispose);
    Ref module = nullptr;
    require(llvm_.LLVMParseIRInContext(context.get(), buffer_of(llvm_, source), &module, &message));
    // On a malformed module the code generator would abort the process.
    require(llvm_.LLVMVerifyModule(module, verifier_returns_status, &message));

    const bool is_optimised = source.rfind(codegen::llvm::unoptimised) == std::string::npos;
    Ref target = nullptr;
    require(llvm_.LLVMGetTargetFromTriple(triple, &target, &message));
    const Owned machine(
        llvm_.LLVMCreateTargetMachine(target, triple, processor_.c_str(), features_.c_str(),
                                      is_optimised ? default_optimization : no_optimization,
                                      position_independent, default_code_model),
        llvm_.LLVMDisposeTargetMachine);
    const Owned layout(llvm_.LLVMCreateTargetDataLayout(machine.get()),
                       llvm_.LLVMDisposeTargetData);
    llvm_.LLVMSetTarget(module, triple);
    llvm_.LLVMSetModuleDataLayout(module, layout.get());
    const Owned options(llvm_.LLVMCreatePassBuilderOptions(), llvm_.LLVMDisposePassBuilderOptions);
    llvm_.check(llvm_.LLVMRunPasses(module, passes, machine.get(), options.get()));

    Ref bytes = nullptr;
    require(llvm_.LLVMTargetMachineEmitToMemoryBuffer(
        machine.get(), module, as_text ? assembly_file : object_file, &message, &bytes));
    const Owned buffer(bytes, llvm_.LLVMDisposeMemoryBuffer);
    return {llvm_.LLVMGetBufferStart(bytes), llvm_.LLVMGetBufferSize(bytes)};
}

}  // namespace fw::devices::cpu
