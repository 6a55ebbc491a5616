// Buffers, and the dense streams of words that shaders need, made from arrays of any layout.
#pragma once

#include "codegen/source/feedback.h"
#include "devices/device.h"
#include "devices/gles/context.h"

namespace fw::devices::gles {

/// A place in a buffer.
struct Spot {
    GLuint buffer = 0;
    std::int64_t offset = 0;

    Spot operator+(std::int64_t bytes) const { return {buffer, offset + bytes}; }
};

/// The most bytes of one stream that a vertex takes. Every buffer has this much to spare at its
/// end, so that the last vertex can read a whole share.
constexpr std::int64_t vertex_bytes = 1024;

GLuint create_buffer(const Gl& gl, std::size_t bytes, GLenum usage = GL_STATIC_COPY);
void copy_bytes(const Gl& gl, Spot from, Spot to, std::int64_t bytes);
/// These two never map the buffer itself, which a driver may answer by moving it to the host.
void write_bytes(const Gl& gl, Spot to, std::span<const std::byte> from);
void read_bytes(const Gl& gl, Spot from, std::span<std::byte> to);
void with_mapping(const Gl& gl, Spot spot, std::size_t bytes, GLbitfield access,
                  FunctionRef<void(std::byte*)> use);

/// One stream of one launch. An array that is dense, of 32-bit elements, is its own stream.
/// Anything else is gathered or scattered by the host, through mapped buffers.
struct StreamView {
    const Launch& launch;
    const Operand& operand;
    const ir::Parameter& parameter;
    const codegen::source::Stream& stream;

    GLuint buffer;

    bool is_dense() const;
    std::size_t stream_bytes() const { return 4 * launch.elements() * stream.width; }
    Spot start() const { return {buffer, operand.origin}; }

    void gather(const Gl& gl, GLuint words) const;
    void scatter(const Gl& gl, GLuint words) const;
};

}  // namespace fw::devices::gles
