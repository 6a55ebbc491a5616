#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace fw::devices::cpu {

/// An ELF object file of code and constants, linked into this process for as long as this lives.
///
/// LLVM's own JIT cannot do this for us. Version 17's fails when the library is loaded privately,
/// and its other linker maps each section apart, which with arrays of gigabytes between them can
/// put a constant out of its code's reach.
class LoadedObject {
public:
    LoadedObject(std::string_view object, std::string_view entry_symbol);

    void* entry() const { return entry_; }

private:
    std::shared_ptr<std::byte> image_;
    void* entry_ = nullptr;
};

}  // namespace fw::devices::cpu
