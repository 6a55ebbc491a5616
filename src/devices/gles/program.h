#pragma once

#include "devices/gles/renderer.h"

namespace fw::devices::gles {

/// Any thread may make and destroy one. It is deleted behind the work already queued.
class Buffer final : public Memory {
public:
    Buffer(Context& context, const Device& owner, std::size_t bytes);
    ~Buffer() override;

    /// 0 for none.
    static GLuint of(const Memory* memory) {
        return memory != nullptr ? static_cast<const Buffer*>(memory)->name_ : 0;
    }

private:
    Context& context_;
    const Device& owner_;
    GLuint name_ = 0;
};

std::unique_ptr<Program> load_program(Context& context, Renderer& renderer, const Device& owner,
                                      const Code& code, const std::string& blob);

}  // namespace fw::devices::gles
