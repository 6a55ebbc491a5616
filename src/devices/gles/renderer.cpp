#include "devices/gles/renderer.h"

#include <algorithm>

#include <bit>
#include <memory>
#include "support/arithmetic.h"
#include "support/fail.h"

namespace fw::devices::gles {
namespace {

using codegen::source::Stream;
using codegen::source::texture_width;

constexpr std::int64_t row_bytes = 16L * texture_width;

void* as_pointer(std::int64_t offset) {
    return reinterpret_cast<void*>(offset);  // NOLINT(performance-no-int-to-ptr): GL's convention
}

}  // namespace

Renderer::Renderer(const Gl& gl) : gl_(gl) {
    std::array<GLint, 2> viewport{};
    gl.glGetIntegerv(GL_MAX_VIEWPORT_DIMS, viewport.data());
    most_rows_ = std::min({gl.integer(GL_MAX_TEXTURE_SIZE), viewport[1], 8192});
    const int largest = gl.integer(GL_MAX_TEXTURE_SIZE);
    tables_.width = std::bit_floor(static_cast<unsigned>(std::min(largest, 16384)));
    // Drivers fail at 2 GiB.
    most_table_rows_ = std::min<std::int64_t>(largest, (INT32_MAX / 16) / tables_.width);
    gl.glGenFramebuffers(1, &framebuffer_);
    for (GLuint& buffer : spill_) buffer = create_buffer(gl, row_bytes);
}

void Renderer::bind(Texture& texture, std::int64_t rows) {
    if (texture.name == 0) gl_.glGenTextures(1, &texture.name);
    gl_.glBindTexture(GL_TEXTURE_2D, texture.name);
    if (rows <= texture.rows) return;
    gl_.glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
    gl_.glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA32UI, texture.width, rows, 0, GL_RGBA_INTEGER,
                     GL_UNSIGNED_INT, nullptr);
    // With the default filters a texture is incomplete, and every fetch gives 0 without an error.
    gl_.glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    gl_.glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    gl_.check("allocate a texture");
    texture.rows = rows;
}

void Renderer::run(Job& job) {
    const auto& plan = job.plan;
    if (!job.tables.empty()) upload_tables(job);
    // Rows of texture for each row's worth of vertices or fragments.
    std::int64_t rows_each = plan.is_fragment ? 1 : 0;
    std::int64_t input_rows = 0;
    for (const Stream& stream : std::span(plan.inputs).subspan(plan.attribute_inputs))
        input_rows += plan.vectors_of(stream);
    rows_each = std::max(rows_each, input_rows);
    if (rows_each > most_rows_) {
        fail(ErrorKind::device,
             "this OpenGL ES device's limit is {} numbers of input for each element", most_rows_);
    }
    const std::int64_t step =
        rows_each > 0 ? most_rows_ / rows_each * texture_width * plan.elements : job.elements;

    for (std::int64_t first = 0; first < job.elements; first += step) {
        const Batch batch{first, std::min(step, job.elements - first)};
        std::vector<GLuint> words{
            static_cast<GLuint>(batch.count), 0, static_cast<GLuint>(first),
            static_cast<GLuint>(std::countr_zero(static_cast<unsigned>(tables_.width)))};
        words.insert(words.end(), job.words.begin(), job.words.end());
        upload_inputs(job, batch, words);
        const std::int64_t vectors = pieces(std::ssize(words), 4);
        words.resize(4 * vectors);
        for (std::size_t pass = 0; pass < job.programs.size(); ++pass) {
            gl_.glUseProgram(job.programs[pass]);
            gl_.glUniform4uiv(gl_.glGetUniformLocation(job.programs[pass], "words"), vectors,
                              words.data());
            gl_.glUniform1i(gl_.glGetUniformLocation(job.programs[pass], "tables"), 1);
            plan.is_fragment ? render(job, batch, pass) : capture(job, batch, pass);
        }
    }
    gl_.check("run a kernel");
}

/// Appends the first row of each.
void Renderer::upload_inputs(const Job& job, Batch batch, std::vector<GLuint>& words) {
    const auto& plan = job.plan;
    const auto rows_of = [&](std::size_t i) {
        return pieces(batch.bytes_in(plan.inputs[i]), row_bytes);
    };
    std::int64_t total = 1;
    for (std::size_t i = plan.attribute_inputs; i < plan.inputs.size(); ++i) total += rows_of(i);
    bind(inputs_, std::min(total, most_rows_));
    std::int64_t row = 0;
    for (std::size_t i = plan.attribute_inputs; i < plan.inputs.size(); ++i) {
        words.push_back(row);
        row = upload(inputs_, row, job.inputs[i] + batch.offset_in(plan.inputs[i]),
                     batch.bytes_in(plan.inputs[i]));
    }
}

void Renderer::upload_tables(Job& job) {
    const std::int64_t bytes_in_row = 16 * tables_.width;
    std::int64_t rows = 0;
    for (const Table& table : job.tables) rows += pieces(table.bytes, bytes_in_row);
    if (rows > most_table_rows_) {
        fail(ErrorKind::device,
             "this OpenGL ES device's limit is {} bytes in the arrays that one kernel indexes or "
             "reduces, and these have {}; use another device",
             most_table_rows_ * bytes_in_row, rows * bytes_in_row);
    }
    gl_.glActiveTexture(GL_TEXTURE1);
    const auto restore = [&](void*) { gl_.glActiveTexture(GL_TEXTURE0); };
    const std::unique_ptr<void, decltype(restore)> cleanup(this, restore);
    bind(tables_, std::max<std::int64_t>(rows, 1));
    for (std::int64_t row = 0; const Table& table : job.tables) {
        job.words[table.word] += row * bytes_in_row - table.start.offset;
        row = upload(tables_, row, table.start, table.bytes);
    }
}

std::int64_t Renderer::upload(const Texture& texture, std::int64_t row, Spot from,
                              std::int64_t bytes) {
    const std::int64_t vectors = pieces(bytes, 16);
    const std::int64_t whole = vectors / texture.width;
    const auto copy = [&](std::int64_t skipped, std::int64_t width, std::int64_t height) {
        if (width * height == 0) return;
        gl_.glTexSubImage2D(GL_TEXTURE_2D, 0, 0, row + skipped, width, height, GL_RGBA_INTEGER,
                            GL_UNSIGNED_INT,
                            as_pointer(from.offset + 16 * skipped * texture.width));
    };
    gl_.glBindBuffer(GL_PIXEL_UNPACK_BUFFER, from.buffer);
    copy(0, texture.width, whole);
    copy(whole, vectors % texture.width, 1);
    gl_.glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
    return row + pieces(vectors, texture.width);
}

void Renderer::capture(const Job& job, Batch batch, std::size_t pass) {
    const auto& plan = job.plan;
    GLuint attributes = 0;
    for (std::size_t i = 0; i < plan.attribute_inputs; ++i) {
        const Spot from = job.inputs[i] + batch.offset_in(plan.inputs[i]);
        const int vectors = plan.vectors_of(plan.inputs[i]);
        gl_.glBindBuffer(GL_ARRAY_BUFFER, from.buffer);
        for (int v = 0; v < vectors; ++v, ++attributes) {
            gl_.glVertexAttribIPointer(attributes, 4, GL_UNSIGNED_INT, 16 * vectors,
                                       as_pointer(from.offset + 16L * v));
            gl_.glEnableVertexAttribArray(attributes);
        }
    }
    gl_.glBindBuffer(GL_ARRAY_BUFFER, 0);
    gl_.glBindFramebuffer(GL_FRAMEBUFFER, 0);
    gl_.glEnable(GL_RASTERIZER_DISCARD);

    const std::span<const Stream> streams = plan.outputs_of(pass);
    const std::span<const Spot> outputs = std::span(job.outputs).subspan(plan.pass_starts[pass]);
    const auto draw = [&](std::int64_t first, std::int64_t count,
                          FunctionRef<Spot(std::size_t)> destination) {
        for (std::size_t i = 0; i < streams.size(); ++i) {
            gl_.glBindBufferRange(GL_TRANSFORM_FEEDBACK_BUFFER, i, destination(i).buffer,
                                  destination(i).offset, 16 * count * plan.vectors_of(streams[i]));
        }
        gl_.glBeginTransformFeedback(GL_POINTS);
        gl_.glDrawArrays(GL_POINTS, first, count);
        gl_.glEndTransformFeedback();
        for (std::size_t i = 0; i < streams.size(); ++i)
            gl_.glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, i, 0);
    };
    const std::int64_t whole = batch.count / plan.elements;
    const Batch rest{batch.first + whole * plan.elements, batch.count % plan.elements};
    if (whole > 0)
        draw(0, whole, [&](std::size_t i) { return outputs[i] + batch.offset_in(streams[i]); });
    if (rest.count > 0) draw(whole, 1, [&](std::size_t i) { return Spot{spill_.at(i)}; });
    for (std::size_t i = 0; rest.count > 0 && i < streams.size(); ++i) {
        copy_bytes(gl_, {spill_.at(i)}, outputs[i] + rest.offset_in(streams[i]),
                   rest.bytes_in(streams[i]));
    }
    while (attributes > 0) gl_.glDisableVertexAttribArray(--attributes);
}

void Renderer::render(const Job& job, Batch batch, std::size_t pass) {
    const std::span<const Stream> streams = job.plan.outputs_of(pass);
    const std::int64_t bytes = batch.bytes_in(streams[0]);
    const std::int64_t rows = pieces(bytes, row_bytes);
    std::vector<GLenum> attachments;
    gl_.glBindFramebuffer(GL_FRAMEBUFFER, framebuffer_);
    for (std::size_t i = 0; i < targets_.size(); ++i) {
        const bool is_used = i < streams.size();
        if (is_used) bind(targets_[i], rows);
        if (is_used) attachments.push_back(GL_COLOR_ATTACHMENT0 + i);
        gl_.glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0 + i, GL_TEXTURE_2D,
                                   is_used ? targets_[i].name : 0, 0);
    }
    gl_.glBindTexture(GL_TEXTURE_2D, inputs_.name);
    gl_.glDrawBuffers(attachments.size(), attachments.data());
    gl_.glDisable(GL_RASTERIZER_DISCARD);
    gl_.glViewport(0, 0, std::min<std::int64_t>(pieces(bytes, 16), texture_width), rows);
    gl_.glDrawArrays(GL_TRIANGLES, 0, 3);

    const std::int64_t whole = bytes / row_bytes;
    const auto read = [&](Spot to, std::int64_t row, std::int64_t width, std::int64_t height) {
        gl_.glBindBuffer(GL_PIXEL_PACK_BUFFER, to.buffer);
        gl_.glReadPixels(0, row, width, height, GL_RGBA_INTEGER, GL_UNSIGNED_INT,
                         as_pointer(to.offset));
        gl_.glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    };
    for (std::size_t i = 0; i < streams.size(); ++i) {
        const Spot to = job.outputs[job.plan.pass_starts[pass] + i] + batch.offset_in(streams[i]);
        gl_.glReadBuffer(attachments[i]);
        if (whole > 0) read(to, 0, texture_width, whole);
        if (whole == rows) continue;
        read({spill_[0]}, whole, pieces(bytes % row_bytes, 16), 1);
        copy_bytes(gl_, {spill_[0]}, to + whole * row_bytes, bytes % row_bytes);
    }
}

}  // namespace fw::devices::gles
