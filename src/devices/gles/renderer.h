#pragma once

#include <array>

#include "devices/gles/buffer.h"

namespace fw::devices::gles {

/// Runs a kernel's passes over dense streams. It owns the textures, and lives on the context's
/// thread.
class Renderer {
public:
    /// The bytes of an indexed array.
    struct Table {
        /// Holds the array's origin in its buffer, which the renderer turns into that in the
        /// texture.
        std::size_t word;
        Spot start;
        std::int64_t bytes;
    };

    struct Job {
        const codegen::source::Feedback& plan;
        const std::vector<GLuint>& programs;
        std::int64_t elements;
        std::vector<Spot> inputs = {};
        /// No two are in one buffer, and none is in an input's.
        std::vector<Spot> outputs = {};
        /// The value of each of the plan's words.
        std::vector<GLuint> words = {};
        std::vector<Table> tables = {};
    };

    explicit Renderer(const Gl& gl);

    std::int64_t most_table_bytes() const { return 16 * tables_.width * most_table_rows_; }
    void run(Job& job);

private:
    /// It grows as needed.
    struct Texture {
        std::int64_t width = codegen::source::texture_width;
        GLuint name = 0;
        std::int64_t rows = 0;
    };

    /// The elements of one draw.
    struct Batch {
        std::int64_t first;
        std::int64_t count;

        std::int64_t offset_in(const codegen::source::Stream& stream) const {
            return 4 * first * stream.width;
        }
        std::int64_t bytes_in(const codegen::source::Stream& stream) const {
            return 4 * count * stream.width;
        }
    };

    void bind(Texture& texture, std::int64_t rows);
    /// Copies to the bound texture from the start of a row, and returns the next free row.
    std::int64_t upload(const Texture& texture, std::int64_t row, Spot from, std::int64_t bytes);
    void upload_tables(Job& job);
    void upload_inputs(const Job& job, Batch batch, std::vector<GLuint>& words);
    void capture(const Job& job, Batch batch, std::size_t pass);
    void render(const Job& job, Batch batch, std::size_t pass);

    const Gl& gl_;
    std::int64_t most_rows_;
    Texture inputs_;
    Texture tables_;
    std::int64_t most_table_rows_;
    std::array<Texture, 4> targets_;
    GLuint framebuffer_ = 0;
    /// The last vertex or row would overrun its array, so it goes here and is copied.
    std::array<GLuint, 4> spill_{};
};

}  // namespace fw::devices::gles
