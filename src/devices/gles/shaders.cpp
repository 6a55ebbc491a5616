#include "devices/gles/shaders.h"

#include <array>
#include <iterator>
#include <sstream>

#include "support/blob.h"
#include "support/fail.h"

namespace fw::devices::gles {
namespace {

/// One triangle that covers the viewport.
constexpr const char* covering_vertex_shader = R"(#version 300 es
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0); })";
constexpr const char* idle_fragment_shader = "#version 300 es\nvoid main() {}";

bool is_linked(const Gl& gl, GLuint program) {
    GLint linked = GL_FALSE;
    gl.glGetProgramiv(program, GL_LINK_STATUS, &linked);
    return linked == GL_TRUE;
}

GLuint link(const Gl& gl, const std::string& pass) {
    const std::size_t second_line = pass.find('\n') + 1;
    std::istringstream directions(
        pass.substr(second_line, pass.find('\n', second_line) - second_line));
    const std::vector<std::string> words(std::istream_iterator<std::string>(directions), {});
    const bool is_fragment = words.at(1) == "fragment";

    const GLuint program = gl.glCreateProgram();
    std::array<char, 2048> log{};
    const auto attach = [&](GLenum stage, const char* text) {
        const GLuint shader = gl.glCreateShader(stage);
        gl.glShaderSource(shader, 1, &text, nullptr);
        gl.glCompileShader(shader);
        if (text == pass.c_str()) gl.glGetShaderInfoLog(shader, log.size(), nullptr, log.data());
        gl.glAttachShader(program, shader);
        gl.glDeleteShader(shader);
    };
    attach(GL_VERTEX_SHADER, is_fragment ? covering_vertex_shader : pass.c_str());
    attach(GL_FRAGMENT_SHADER, is_fragment ? pass.c_str() : idle_fragment_shader);
    if (!is_fragment) {
        std::vector<const char*> varyings;
        for (const std::string& name : std::span(words).subspan(2))
            varyings.push_back(name.c_str());
        gl.glTransformFeedbackVaryings(
            program, static_cast<GLsizei>(varyings.size()), varyings.data(),
            words[1] == "separate" ? GL_SEPARATE_ATTRIBS : GL_INTERLEAVED_ATTRIBS);
    }
    gl.glProgramParameteri(program, GL_PROGRAM_BINARY_RETRIEVABLE_HINT, GL_TRUE);
    gl.glLinkProgram(program);
    if (is_linked(gl, program)) return program;
    const std::string compiler_log = log.data();
    gl.glGetProgramInfoLog(program, log.size(), nullptr, log.data());
    gl.glDeleteProgram(program);
    fail(ErrorKind::device, "OpenGL ES could not compile a kernel; try another device:\n{}{}",
         compiler_log, log.data());
}

}  // namespace

std::string compile_passes(const Gl& gl, const std::string& source) {
    std::vector<std::string> parts;
    for (std::size_t start = 0, stop = 0; start < source.size(); start = stop) {
        stop = std::min(source.find("#version", start + 1), source.size());
        const std::string pass = source.substr(start, stop - start);
        const GLuint program = link(gl, pass);
        GLint size = 0;
        GLenum format = 0;
        gl.glGetProgramiv(program, GL_PROGRAM_BINARY_LENGTH, &size);
        std::string binary(size, '\0');
        if (size > 0) gl.glGetProgramBinary(program, size, nullptr, &format, binary.data());
        gl.glDeleteProgram(program);
        parts.insert(parts.end(), {pass, std::to_string(format), binary});
    }
    gl.check("compile a kernel");
    return pack_blobs(parts);
}

std::vector<GLuint> load_passes(const Gl& gl, const std::string& blob) {
    const std::vector<std::string> parts = unpack_blobs(blob);
    std::vector<GLuint> programs;
    for (std::size_t i = 0; i + 2 < parts.size(); i += 3) {
        const std::string& binary = parts[i + 2];
        GLuint program = gl.glCreateProgram();
        gl.glProgramBinary(program, std::stoul(parts[i + 1]), binary.data(),
                           static_cast<GLsizei>(binary.size()));
        if (gl.glGetError() != GL_NO_ERROR || !is_linked(gl, program)) {
            gl.glDeleteProgram(program);
            program = link(gl, parts[i]);
        }
        programs.push_back(program);
    }
    return programs;
}

}  // namespace fw::devices::gles
