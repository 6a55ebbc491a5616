// Kernels as OpenGL ES 3.0 shaders. With no storage buffers, a shader sees each array as a dense
// stream of 32-bit words, four to a vector, and the device has to present it so.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codegen/launch.h"
#include "codegen/source/grid.h"
#include "ir/function.h"

namespace fw::codegen::source {

/// Some of the components of a parameter, for each element in turn.
struct Stream {
    /// None for the status of each element's checks.
    std::optional<std::uint32_t> parameter;
    int first_component = 0;
    int width = 1;
};

/// It keeps to the limits that every ES 3.0 device has.
struct Feedback {
    Feedback(const ir::Function& function, const Variant& variant);

    /// For each vertex or fragment.
    int elements;
    bool is_fragment;
    /// The first `attribute_inputs` come as attributes. The rest share one texture.
    std::vector<Stream> inputs;
    std::size_t attribute_inputs = 0;
    std::vector<Stream> outputs;
    /// Each pass runs the whole kernel, and keeps the outputs from its number up to the next one's.
    std::vector<std::size_t> pass_starts;
    /// What the launch passes as numbers. An indexed array is copied to the texture `tables`, and
    /// its word is the byte there of its origin.
    std::vector<Word> words;

    int vectors_of(const Stream& stream) const { return elements * stream.width / 4; }
    std::span<const Stream> outputs_of(std::size_t pass) const;
};

/// The texture of inputs and the render targets are this many vectors wide.
constexpr int texture_width = 2048;

/// The uniform `uvec4 words[]` holds these, the plan's words, and then the first row of each input
/// in the texture.
enum BatchWord : std::uint8_t {
    element_count,
    zero_word,
    first_element,
    table_width_bits,  ///< A row of `tables` has 2 to this power of vectors.
    batch_word_count,
};

std::vector<Tuning> feedback_tunings(const ir::Function& function, const Variant& variant);

/// A shader for each pass, each starting with its `#version` line. A vertex shader's second line is
/// `// interleaved` or `// separate` and the varyings to capture; a fragment shader's is `//
/// fragment`.
std::string generate_feedback(const Code& code);
std::string generate_feedback(const Code& code, const Feedback& plan, std::size_t pass);

}  // namespace fw::codegen::source
