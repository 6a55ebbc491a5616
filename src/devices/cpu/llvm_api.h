// The part of LLVM's C API that flopwise uses. It is the same from version 15 on, so it is declared
// here, and building needs no LLVM headers.
#pragma once

#include <cstddef>
#include <string>
#include <type_traits>

#include "support/shared_library.h"

namespace fw::devices::cpu {

/// Any of LLVM's opaque references.
using Ref = struct Opaque*;

// clang-format off
#define FW_LLVM_FUNCTIONS(X)                                                                       \
    X(LLVMContextCreate, Ref())                                                                    \
    X(LLVMContextDispose, void(Ref))                                                               \
    X(LLVMCreateMemoryBufferWithMemoryRangeCopy, Ref(const char*, std::size_t, const char*))       \
    X(LLVMGetBufferStart, const char*(Ref))                                                        \
    X(LLVMGetBufferSize, std::size_t(Ref))                                                         \
    X(LLVMDisposeMemoryBuffer, void(Ref))                                                          \
    X(LLVMDisposeMessage, void(char*))                                                             \
    X(LLVMGetErrorMessage, char*(Ref))                                                             \
    X(LLVMDisposeErrorMessage, void(char*))                                                        \
    X(LLVMParseIRInContext, int(Ref, Ref, Ref*, char**))                                           \
    X(LLVMVerifyModule, int(Ref, int, char**))                                                     \
    X(LLVMSetTarget, void(Ref, const char*))                                                       \
    X(LLVMGetHostCPUName, char*())                                                                 \
    X(LLVMGetHostCPUFeatures, char*())                                                             \
    X(LLVMGetTargetFromTriple, int(const char*, Ref*, char**))                                     \
    X(LLVMCreateTargetMachine, Ref(Ref, const char*, const char*, const char*, int, int, int))     \
    X(LLVMDisposeTargetMachine, void(Ref))                                                         \
    X(LLVMCreateTargetDataLayout, Ref(Ref))                                                        \
    X(LLVMSetModuleDataLayout, void(Ref, Ref))                                                     \
    X(LLVMDisposeTargetData, void(Ref))                                                            \
    X(LLVMCreatePassBuilderOptions, Ref())                                                         \
    X(LLVMDisposePassBuilderOptions, void(Ref))                                                    \
    X(LLVMRunPasses, Ref(Ref, const char*, Ref, Ref))                                              \
    X(LLVMTargetMachineEmitToMemoryBuffer, int(Ref, Ref, int, char**, Ref*))
// clang-format on

struct LlvmApi {
    explicit LlvmApi(const SharedLibrary& library);

    FW_LLVM_FUNCTIONS(FW_DECLARE_FUNCTION)
    std::string name;
    std::string fingerprint;

    /// Copies a string that LLVM allocated, and frees it.
    std::string take(char* message) const;
    /// Throws if `error` is one.
    void check(Ref error) const;
};

/// The library that FLOPWISE_LLVM names, or else our own, or else the best installed. Null if there
/// is none.
const LlvmApi* load_llvm();

/// What to do when there is none.
std::string llvm_advice();

}  // namespace fw::devices::cpu
