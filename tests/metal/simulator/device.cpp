#include <sys/mman.h>
#include <unistd.h>
#include <algorithm>
#include "metal/simulator/resources.h"

namespace fw::test::metal {
namespace {

/// That of the device in GitHub's virtual Macs.
constexpr UInt largest_buffer = UInt{3584} << 20;

/// It ends at a page that faults, and starts out as NaNs.
Object* new_buffer(UInt length) {
    constexpr UInt alignment = 16;
    constexpr UInt most_poisoned = 16 << 20;
    const UInt page = sysconf(_SC_PAGESIZE);
    const UInt padded = (length + alignment - 1) / alignment * alignment;
    const UInt usable = (padded + page - 1) / page * page;
    void* pages = mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return nullptr;
    std::byte* const start = static_cast<std::byte*>(pages) + page;
    mprotect(start, usable, PROT_READ | PROT_WRITE);
    std::fill_n(start, std::min(usable, most_poisoned), std::byte{0xff});
    return new Buffer(
        {start + usable - padded, [=](std::byte*) { munmap(pages, usable + 2 * page); }}, length);
}

void require_buffer(UInt length, UInt options) {
    require(length > 0 && length <= largest_buffer, "a buffer cannot have {} bytes", length);
    require(options == 0, "only shared buffers are simulated");
}

struct Options : Object {
    Options() : Object("MTLCompileOptions") {}
    bool has_fast_arithmetic = true;
    bool has_fast_functions = true;
};

struct Library : Object {
    explicit Library(std::map<std::string, Kernel> all)
        : Object("MTLLibrary"), kernels(std::move(all)) {}
    std::map<std::string, Kernel> kernels;
};

struct Function : Object {
    explicit Function(Kernel code) : Object("MTLFunction"), kernel(std::move(code)) {}
    Kernel kernel;
};

struct Reflection : Object {
    explicit Reflection(std::vector<Kernel::Buffer> all)
        : Object("MTLComputePipelineReflection"), buffers(std::move(all)) {}
    std::vector<Kernel::Buffer> buffers;
};

struct Binding : Object {
    explicit Binding(Kernel::Buffer parameter) : Object("MTLBufferBinding"), buffer(parameter) {}
    Kernel::Buffer buffer;
};

[[gnu::constructor]] void define_device() {
    Class::named("MTLDevice")
        .on("name", [](Device&) { return make_string("Simulated Metal GPU"); })
        .on("hasUnifiedMemory", [](Device&) { return true; })
        .on("maxBufferLength", [](Device&) { return largest_buffer; })
        .on("maxThreadgroupMemoryLength", [](Device&) -> UInt { return 32 << 10; })
        .on("recommendedMaxWorkingSetSize", [](Device&) { return 2 * largest_buffer; })
        .on("newCommandQueue", [](Device&) -> Object* { return new Queue; })
        .on("newBufferWithLength:options:",
            [](Device&, UInt length, UInt options) {
                require_buffer(length, options);
                ++counts().buffers_made;
                return circumstances().has_memory ? new_buffer(length) : nullptr;
            })
        .on("newBufferWithBytesNoCopy:length:options:deallocator:",
            [](Device&, void* pages, UInt length, UInt options, Block* deallocator) -> Object* {
                require_buffer(length, options);
                require(deallocator == nullptr, "blocks are not simulated");
                require((reinterpret_cast<UInt>(pages) | length) % sysconf(_SC_PAGESIZE) == 0,
                        "a buffer with no copy needs whole pages");
                if (!circumstances().takes_host_pages) return nullptr;
                ++counts().buffers_over_host_pages;
                return new Buffer({static_cast<std::byte*>(pages), [](std::byte*) {}}, length);
            })
        .on("newLibraryWithSource:options:error:",
            [](Device&, Object* source, Object* options, Object** error) -> Object* {
                const auto& chosen = as<Options>(options, "the options");
                const Compiled compiled =
                    compile_shaders(as<String>(source, "the source").text,
                                    chosen.has_fast_arithmetic || chosen.has_fast_functions);
                if (compiled.errors.empty()) return new Library(compiled.kernels);
                *error = make_error(compiled.errors);
                return nullptr;
            })
        .on("newComputePipelineStateWithFunction:options:reflection:error:",
            [](Device&, Object* function, UInt options, Object** reflection,
               Object** /*error*/) -> Object* {
                const Kernel& kernel = as<Function>(function, "the function").kernel;
                if ((options & 1) != 0) *reflection = autorelease(new Reflection(kernel.buffers));
                return new Pipeline(kernel, std::min(kernel.most_threads.value_or(1024),
                                                     circumstances().largest_group));
            });
    Class::named("MTLBuffer").on("length", [](Buffer& self) -> UInt { return self.length; });
    Class::named("MTLBuffer").on("contents", [](Buffer& self) -> void* {
        return self.contents.get();
    });
}

[[gnu::constructor]] void define_compiling() {
    const bool* is_recent = &circumstances().has_math_mode;
    Class::named("+MTLCompileOptions").on("alloc", [](Object&) -> Object* { return new Options; });
    Class::named("MTLCompileOptions")
        .on("init", [](Options& self) -> Object* { return &self; })
        .on("setLanguageVersion:",
            [](Options&, UInt version) {
                require(version >> 16 == 2 && (version & 0xffff) >= 3,
                        "a buffer of long needs MSL 2.3");
            })
        .on("setFastMathEnabled:",
            [](Options& self, bool is_on) {
                self.has_fast_arithmetic = self.has_fast_functions = is_on;
            })
        .on(
            "setMathMode:", [](Options& self, Int mode) { self.has_fast_arithmetic = mode != 0; },
            is_recent)
        .on(
            "setMathFloatingPointFunctions:",
            [](Options& self, Int kind) { self.has_fast_functions = kind == 0; }, is_recent);
    Class::named("MTLLibrary")
        .on("newFunctionWithName:", [](Library& self, Object* name) -> Object* {
            const auto found = self.kernels.find(as<String>(name, "the name").text);
            return found != self.kernels.end() ? new Function(found->second) : nullptr;
        });
    Class::named("MTLComputePipelineState")
        .on("maxTotalThreadsPerThreadgroup", [](Pipeline& self) { return self.most_threads; })
        .on("threadExecutionWidth", [](Pipeline&) -> UInt { return 32; });
    Class::named("MTLComputePipelineReflection").on("bindings", [](Reflection& self) {
        std::vector<Object*> bindings;
        for (const Kernel::Buffer& buffer : self.buffers) bindings.push_back(new Binding(buffer));
        return autorelease(new List(bindings));
    });
    Class::named("MTLBufferBinding")
        .on("type", [](Binding&) -> Int { return 0; })
        .on("index", [](Binding& self) { return self.buffer.slot; })
        .on("bufferDataSize", [](Binding& self) { return self.buffer.element_bytes; });
}

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage)
extern "C" [[gnu::visibility("default")]] Object* MTLCreateSystemDefaultDevice() {
    const std::scoped_lock lock(big_lock());
    return new Device;
}

extern "C" [[gnu::visibility("default")]] Object* MTLCopyAllDevices() {
    const std::scoped_lock lock(big_lock());
    return circumstances().lists_its_devices ? new List({new Device}) : new List({});
}
// NOLINTEND(misc-use-internal-linkage)

}  // namespace fw::test::metal
