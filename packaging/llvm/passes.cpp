// Takes the place of LLVM's own LLVMRunPasses, which can name every pass and so links them all.
// That would make the library half as large again.
#include <llvm-c/Error.h>
#include <llvm-c/Types.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/Pass.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar.h>
#include <llvm/Transforms/Utils.h>

#pragma GCC visibility push(default)
extern "C" {

void* LLVMCreatePassBuilderOptions() {
    return nullptr;
}

void LLVMDisposePassBuilderOptions(void* /*options*/) {}

LLVMErrorRef LLVMRunPasses(LLVMModuleRef module, const char* passes, llvm::TargetMachine* machine,
                           void* /*options*/) {
    if (llvm::StringRef(passes) != "function(mem2reg,dce,early-cse)")
        return LLVMCreateStringError("it lacks the passes that were asked for");
    llvm::legacy::PassManager manager;
    manager.add(llvm::createTargetTransformInfoWrapperPass(machine->getTargetIRAnalysis()));
    manager.add(llvm::createPromoteMemoryToRegisterPass());
    manager.add(llvm::createDeadCodeEliminationPass());
    manager.add(llvm::createEarlyCSEPass());
    manager.run(*llvm::unwrap(module));
    return nullptr;
}
}
#pragma GCC visibility pop
