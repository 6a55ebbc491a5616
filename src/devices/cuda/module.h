#pragma once

#include <array>
#include "devices/cuda/context.h"

namespace fw::devices::cuda {

/// A loaded CUBIN or PTX.
class Module {
public:
    Module(const Context& context, const std::string& image);
    ~Module();
    Module(const Module&) = delete;
    Module& operator=(const Module&) = delete;

    Handle find(const char* symbol) const;
    void launch(Handle function, std::array<unsigned, 3> blocks, std::array<unsigned, 3> threads,
                void** arguments, unsigned shared_bytes = 0, Handle other_stream = nullptr) const;

private:
    const Context& context_;
    const DriverApi& api_;
    Handle module_ = nullptr;
};

}  // namespace fw::devices::cuda
