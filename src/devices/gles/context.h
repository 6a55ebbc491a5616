#pragma once

#define EGL_NO_X11
#define EGL_NO_PLATFORM_SPECIFIC_TYPES
#include <EGL/egl.h>
#include <GLES3/gl3.h>

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <vector>

#include "support/shared_library.h"

namespace fw::devices::gles {

// clang-format off
#define FW_GL_FUNCTIONS(X)                                                                         \
    X(glGetError) X(glGetString) X(glGetIntegerv) X(glEnable) X(glDisable) X(glViewport)           \
    X(glFlush) X(glFenceSync) X(glClientWaitSync) X(glDeleteSync)                                  \
    X(glGenBuffers) X(glDeleteBuffers) X(glBindBuffer) X(glBufferData) X(glBindBufferRange)        \
    X(glBindBufferBase) X(glMapBufferRange) X(glUnmapBuffer) X(glCopyBufferSubData)                \
    X(glGenTextures) X(glBindTexture) X(glTexImage2D) X(glTexSubImage2D) X(glTexParameteri)        \
    X(glGenFramebuffers) X(glBindFramebuffer) X(glFramebufferTexture2D) X(glDrawBuffers)           \
    X(glReadBuffer) X(glReadPixels) X(glCreateShader) X(glShaderSource) X(glCompileShader)         \
    X(glGetShaderInfoLog) X(glAttachShader) X(glDeleteShader) X(glCreateProgram) X(glLinkProgram)  \
    X(glTransformFeedbackVaryings) X(glGetProgramiv) X(glGetProgramInfoLog) X(glUseProgram)        \
    X(glProgramParameteri) X(glGetProgramBinary) X(glProgramBinary) X(glDeleteProgram)             \
    X(glGetUniformLocation) X(glUniform4uiv) X(glVertexAttribIPointer) X(glDrawArrays)             \
    X(glEnableVertexAttribArray) X(glDisableVertexAttribArray) X(glBeginTransformFeedback)         \
    X(glEndTransformFeedback) X(glActiveTexture) X(glUniform1i) X(glBufferSubData)
// clang-format on

/// Core OpenGL ES 3.0, to be called only on a context's thread.
struct Gl {
    FW_GL_FUNCTIONS(FW_DECLARE_AS_IN_HEADER)
    /// Null if the driver does not report resets.
    GLenum (*reset_status)() = nullptr;
    mutable bool is_lost = false;

    int integer(GLenum name) const;
    /// Throws a device error that starts "OpenGL ES could not", if any call since the last check
    /// failed.
    void check(const char* action) const;
    /// Waits for all commands so far.
    void finish() const;
};

/// Each GPU's display, or throws a device error that says what to install.
std::vector<EGLDisplay> find_displays();
std::string vendor_of(EGLDisplay display);

/// A headless context on a thread of its own, where it is always current. On any other thread GL's
/// calls would silently do nothing. Both last as long as the process.
class Context {
public:
    using Task = std::function<void(const Gl&)>;

    /// Null if the display has no ES 3.0.
    static Context* open(EGLDisplay display);

    /// Queues a task. If it throws, so does the next one that anybody waits for.
    void post(Task task);
    std::future<void> submit(Task task);
    void call(Task task) { submit(std::move(task)).get(); }

private:
    [[noreturn]] void serve();

    Gl gl_;
    std::mutex mutex_;
    std::condition_variable has_tasks_;
    std::deque<Task> tasks_;
    std::exception_ptr failure_;
};

}  // namespace fw::devices::gles
