#include "devices/gles/buffer.h"

#include <algorithm>
#include <memory>

#include "support/fail.h"

namespace fw::devices::gles {
namespace {

/// Calls `visit` with the position of each word of the stream in turn.
template <class Visitor>
void for_each_position(const StreamView& view, Visitor visit) {
    const Launch& launch = view.launch;
    const Operand& operand = view.operand;
    for_each_offset(std::span(launch.shape).first(launch.rank), operand.strides,
                    [&](std::int64_t offset) {
                        for (int i = 0; i < view.stream.width; ++i) {
                            visit(operand.origin + offset +
                                  (view.stream.first_component + i) * operand.component_stride);
                        }
                    });
}

/// Maps both, and gives `use` the stream, the array's extent, and the address where that begins.
void with_both(const Gl& gl, const StreamView& view, GLuint words, bool gathers,
               FunctionRef<void(std::uint32_t*, std::byte*, std::int64_t)> use) {
    with_mapping(gl, {words, 0}, view.stream_bytes(), gathers ? GL_MAP_WRITE_BIT : GL_MAP_READ_BIT,
                 [&](std::byte* stream) {
                     auto* first = reinterpret_cast<std::uint32_t*>(stream);

                     const Extent extent = extent_of(view.launch, view.operand, view.parameter.type,
                                                     view.parameter.width);
                     with_mapping(gl, {view.buffer, extent.begin}, extent.bytes(),
                                  GL_MAP_READ_BIT | (gathers ? 0 : GL_MAP_WRITE_BIT),
                                  [&](std::byte* array) { use(first, array, extent.begin); });
                 });
}

}  // namespace

GLuint create_buffer(const Gl& gl, std::size_t bytes, GLenum usage) {
    GLuint buffer = 0;
    gl.glGenBuffers(1, &buffer);
    gl.glBindBuffer(GL_COPY_WRITE_BUFFER, buffer);
    gl.glBufferData(GL_COPY_WRITE_BUFFER, static_cast<GLsizeiptr>(bytes) + vertex_bytes, nullptr,
                    usage);
    gl.check("allocate an array");
    return buffer;
}

void copy_bytes(const Gl& gl, Spot from, Spot to, std::int64_t bytes) {
    gl.glBindBuffer(GL_COPY_READ_BUFFER, from.buffer);
    gl.glBindBuffer(GL_COPY_WRITE_BUFFER, to.buffer);
    gl.glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, from.offset, to.offset,
                           bytes);
}

void write_bytes(const Gl& gl, Spot to, std::span<const std::byte> from) {
    gl.glBindBuffer(GL_COPY_WRITE_BUFFER, to.buffer);
    gl.glBufferSubData(GL_COPY_WRITE_BUFFER, to.offset, std::ssize(from), from.data());
    gl.check("write an array");
}

void read_bytes(const Gl& gl, Spot from, std::span<std::byte> to) {
    const std::int64_t piece = std::min<std::int64_t>(std::ssize(to), 16 << 20);
    GLuint relay = create_buffer(gl, piece, GL_STREAM_READ);
    const auto release = [&](GLuint* buffer) { gl.glDeleteBuffers(1, buffer); };
    const std::unique_ptr<GLuint, decltype(release)> cleanup(&relay, release);
    for (std::int64_t at = 0; at < std::ssize(to); at += piece) {
        const std::int64_t bytes = std::min<std::int64_t>(piece, std::ssize(to) - at);
        copy_bytes(gl, from + at, {relay}, bytes);
        with_mapping(gl, {relay}, bytes, GL_MAP_READ_BIT,
                     [&](const std::byte* mapped) { std::copy_n(mapped, bytes, &to[at]); });
    }
}

void with_mapping(const Gl& gl, Spot spot, std::size_t bytes, GLbitfield access,
                  FunctionRef<void(std::byte*)> use) {
    gl.glBindBuffer(GL_COPY_READ_BUFFER, spot.buffer);
    void* mapped = gl.glMapBufferRange(GL_COPY_READ_BUFFER, spot.offset,
                                       static_cast<GLsizeiptr>(bytes), access);
    gl.check("map an array");
    const auto unmap = [&] {
        gl.glBindBuffer(GL_COPY_READ_BUFFER, spot.buffer);
        return gl.glUnmapBuffer(GL_COPY_READ_BUFFER) == GL_TRUE;
    };
    try {
        use(static_cast<std::byte*>(mapped));
    } catch (...) {
        unmap();
        throw;
    }
    if (!unmap()) fail(ErrorKind::device, "OpenGL ES lost the contents of an array");
}

bool StreamView::is_dense() const {
    if (size_of(parameter.type) != 4 || stream.width != parameter.width) return false;
    std::int64_t expected = 4L * parameter.width;
    for (int axis = launch.rank - 1; axis >= 0; expected *= launch.shape[axis--]) {
        if (launch.shape[axis] > 1 && operand.strides[axis] != expected) return false;
    }
    return operand.component_stride == 4;
}

void StreamView::gather(const Gl& gl, GLuint words) const {
    with_both(gl, *this, words, true,
              [&](std::uint32_t* word, const std::byte* array, std::int64_t begin) {
                  for_each_position(*this, [&](std::int64_t at) {
                      *word++ = Scalar::load(parameter.type, array + (at - begin)).as_signed();
                  });
              });
}

void StreamView::scatter(const Gl& gl, GLuint words) const {
    with_both(gl, *this, words, false,
              [&](const std::uint32_t* word, std::byte* array, std::int64_t begin) {
                  for_each_position(*this, [&](std::int64_t at) {
                      Scalar{parameter.type, *word++}.store(array + (at - begin));
                  });
              });
}

}  // namespace fw::devices::gles
