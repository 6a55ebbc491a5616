#include "devices/cuda/module.h"

namespace fw::devices::cuda {

Module::Module(const Context& context, const std::string& image)
    : context_(context), api_(context.api) {
    const Context::Current current(context);
    api_.check(api_.cuModuleLoadData(&module_, image.data()), "load a kernel");
}

Module::~Module() {
    if (!context_.is_alive()) return;
    const Context::Current current(context_);
    api_.cuStreamSynchronize(context_.stream);
    api_.cuModuleUnload(module_);
}

Handle Module::find(const char* symbol) const {
    const Context::Current current(context_);
    Handle function = nullptr;
    api_.check(api_.cuModuleGetFunction(&function, module_, symbol), "find a kernel");
    return function;
}

void Module::launch(Handle function, std::array<unsigned, 3> blocks,
                    std::array<unsigned, 3> threads, void** arguments, unsigned shared_bytes,
                    Handle other_stream) const {
    const auto launch_on = [&](Handle stream) {
        api_.check(
            api_.cuLaunchKernel(function, blocks[0], blocks[1], blocks[2], threads[0], threads[1],
                                threads[2], shared_bytes, stream, arguments, nullptr),
            "launch a kernel");
    };
    if (other_stream != nullptr)
        return context_.visit(other_stream, [&] { launch_on(other_stream); });
    const Context::Current current(context_);
    launch_on(context_.stream);
}

}  // namespace fw::devices::cuda
