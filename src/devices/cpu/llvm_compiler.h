#pragma once

#include "codegen/llvm/generate.h"
#include "devices/cpu/llvm_api.h"
#include "devices/device.h"

namespace fw::devices::cpu {

using codegen::llvm::Isa;

/// LLVM IR to an object file.
class LlvmCompiler final : public Compiler {
public:
    /// `isa` is the host's own or an older one.
    LlvmCompiler(const LlvmApi& llvm, Isa isa);

    std::string fingerprint() const override;
    std::string compile(const std::string& source) const override { return emit(source, false); }
    std::string assembly(const std::string& source) const { return emit(source, true); }

private:
    std::string emit(const std::string& source, bool as_text) const;

    const LlvmApi& llvm_;

    std::string processor_;
    std::string features_;
};

}  // namespace fw::devices::cpu
