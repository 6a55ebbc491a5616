#include "devices/gles/context.h"

#include <EGL/eglext.h>

#include <array>
#include <future>
#include <thread>
#include <utility>

#include "support/fail.h"
#include "support/polling.h"
#include "support/process.h"

namespace fw::devices::gles {
namespace {

// clang-format off
#define FW_EGL_FUNCTIONS(X)                                                                        \
    X(eglGetProcAddress) X(eglGetDisplay) X(eglInitialize) X(eglBindAPI) X(eglChooseConfig)        \
    X(eglCreateContext) X(eglCreatePbufferSurface) X(eglMakeCurrent) X(eglQueryString)
// clang-format on

struct Egl {
    Egl() {
        const auto found = SharedLibrary::open_first(std::array<std::string, 1>{"libEGL.so.1"});
        if (!found)
            fail(ErrorKind::device,
                 "libEGL.so.1 was not found; install libegl1 and your GPU's driver");
        const SharedLibrary& library = *found;
        FW_EGL_FUNCTIONS(FW_BIND_DECLARED)
    }

    template <class Function>
    void find(Function*& function, const char* name) const {
        function = reinterpret_cast<Function*>(eglGetProcAddress(name));
    }

    FW_EGL_FUNCTIONS(FW_DECLARE_AS_IN_HEADER)
};

/// Transform feedback needs a complete framebuffer though it draws nothing, so there is a 1 x 1
/// surface.
bool make_current(const Egl& egl, EGLDisplay display, bool reports_resets) {
    constexpr std::array<EGLint, 5> wanted{EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT,
                                           EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_NONE};
    const std::array<EGLint, 5> version{
        EGL_CONTEXT_CLIENT_VERSION, 3,
        reports_resets ? EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT : EGL_NONE,
        EGL_LOSE_CONTEXT_ON_RESET_EXT, EGL_NONE};
    constexpr std::array<EGLint, 5> size{EGL_WIDTH, 1, EGL_HEIGHT, 1, EGL_NONE};
    EGLConfig config = nullptr;
    EGLint count = 0;
    egl.eglBindAPI(EGL_OPENGL_ES_API);
    if (egl.eglChooseConfig(display, wanted.data(), &config, 1, &count) == EGL_FALSE || count == 0)
        return false;
    EGLContext context = egl.eglCreateContext(display, config, EGL_NO_CONTEXT, version.data());
    EGLSurface surface = egl.eglCreatePbufferSurface(display, config, size.data());
    return context != EGL_NO_CONTEXT && surface != EGL_NO_SURFACE &&
           egl.eglMakeCurrent(display, surface, surface, context) == EGL_TRUE;
}

}  // namespace

int Gl::integer(GLenum name) const {
    GLint value = 0;
    glGetIntegerv(name, &value);
    return value;
}

void Gl::check(const char* action) const {
    if (reset_status != nullptr && reset_status() != GL_NO_ERROR) is_lost = true;
    if (is_lost)
        fail(ErrorKind::device,
             "OpenGL ES could not {}: the GPU was reset, perhaps by a display's watchdog", action);
    const GLenum error = glGetError();
    if (error == GL_NO_ERROR) return;
    fail(ErrorKind::device, "OpenGL ES could not {}: {}error 0x{:x}", action,
         error == GL_OUT_OF_MEMORY ? "out of memory, " : "", error);
}

void Gl::finish() const {
    GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    const auto ends_within = [&](GLuint64 nanoseconds) {
        return glClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, nanoseconds) !=
               GL_TIMEOUT_EXPIRED;
    };
    // NVIDIA's wait spins.
    if (!ends_within(5'000'000)) sleep_until([&] { return ends_within(0); });
    glDeleteSync(fence);
    check("finish its work");
}

// A display is shared with the rest of the process, so it is never terminated.
std::vector<EGLDisplay> find_displays() {
    const auto& egl = immortal<Egl>();
    PFNEGLQUERYDEVICESEXTPROC query_devices = nullptr;
    PFNEGLGETPLATFORMDISPLAYEXTPROC display_of = nullptr;
    egl.find(query_devices, "eglQueryDevicesEXT");
    egl.find(display_of, "eglGetPlatformDisplayEXT");
    std::vector<EGLDisplay> displays;
    const auto add = [&](EGLDisplay display) {
        if (display != EGL_NO_DISPLAY && egl.eglInitialize(display, nullptr, nullptr) == EGL_TRUE)
            displays.push_back(display);
    };
    if (display_of != nullptr) {
        std::array<EGLDeviceEXT, 64> devices{};
        EGLint count = 0;
        if (query_devices != nullptr) query_devices(devices.size(), devices.data(), &count);
        for (EGLint i = 0; i < count; ++i)
            add(display_of(EGL_PLATFORM_DEVICE_EXT, devices.at(i), nullptr));
        if (displays.empty()) add(display_of(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr));
    }
    if (displays.empty()) add(egl.eglGetDisplay({}));
    return displays;
}

std::string vendor_of(EGLDisplay display) {
    const char* vendor = immortal<Egl>().eglQueryString(display, EGL_VENDOR);
    return vendor != nullptr ? vendor : "an unnamed vendor";
}

Context* Context::open(EGLDisplay display) {
    std::promise<Context*> opened;
    std::future<Context*> result = opened.get_future();
    std::thread([display, opened = std::move(opened)]() mutable {
        const auto& egl = immortal<Egl>();
        // After a fault or a watchdog's reset, an ordinary context goes on with garbage and no
        // error.
        const bool reports_resets = make_current(egl, display, true);
        if (!reports_resets && !make_current(egl, display, false)) return opened.set_value(nullptr);
        Context context;
        if (reports_resets) egl.find(context.gl_.reset_status, "glGetGraphicsResetStatusEXT");
#define FW_BIND_GL(name) egl.find(context.gl_.name, #name);
        FW_GL_FUNCTIONS(FW_BIND_GL)
#undef FW_BIND_GL
        opened.set_value(&context);
        context.serve();
    }).detach();
    result.wait();
    watch_for_exit();
    return result.get();
}

void Context::serve() {
    for (;;) {
        std::unique_lock lock(mutex_);
        has_tasks_.wait(lock, [&] { return !tasks_.empty(); });
        const Task task = std::move(tasks_.front());
        tasks_.pop_front();
        lock.unlock();
        try {
            if (!process_is_exiting()) task(gl_);
        } catch (...) {
            if (!failure_) failure_ = std::current_exception();
        }
    }
}

void Context::post(Task task) {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    has_tasks_.notify_one();
}

std::future<void> Context::submit(Task task) {
    if (process_is_exiting())
        fail(ErrorKind::device, "OpenGL ES cannot be used while the process exits");
    const auto job = std::make_shared<std::packaged_task<void(const Gl&)>>(
        [this, task = std::move(task)](const Gl& gl) {
            if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
            task(gl);
        });
    std::future<void> done = job->get_future();
    post([job](const Gl& gl) { (*job)(gl); });
    return done;
}

}  // namespace fw::devices::gles
