#include "runtime/build.h"

#include <list>

#include "runtime/disk_cache.h"
#include "support/fp_mode.h"
#include "support/process.h"

namespace fw::runtime {
namespace {

/// The programs used most recently, so that a kernel made again from the same text compiles
/// nothing. A kernel also holds on to its own.
class MemoryCache {
public:
    std::shared_ptr<devices::Program> find(const Queue& queue, const std::string& source) {
        const auto entry = std::ranges::find_if(
            entries_, [&](const Entry& e) { return e.queue == &queue && e.source == source; });
        if (entry == entries_.end()) return nullptr;
        entries_.splice(entries_.begin(), entries_, entry);
        return entry->program;
    }

    void store(const Queue& queue, std::string source, std::shared_ptr<devices::Program> program) {
        entries_.push_front({&queue, std::move(source), std::move(program)});
        if (entries_.size() > capacity) entries_.pop_back();
    }

private:
    struct Entry {
        const Queue* queue;
        std::string source;
        std::shared_ptr<devices::Program> program;
    };

    static constexpr std::size_t capacity = 256;
    std::list<Entry> entries_;
};

}  // namespace

devices::Code specialize(const ir::Function& function, const Variant& variant,
                         const lower::Target* target) {
    std::vector<DType> storage;
    storage.reserve(variant.bindings.size());
    for (const Binding& binding : variant.bindings) storage.push_back(binding.storage);
    ir::Function bound = lower::bind_storage(function, storage);
    return {target != nullptr ? lower::for_target(bound, *target) : std::move(bound), variant};
}

Variant plain_variant(const ir::Function& function) {
    Variant variant;
    for (const ir::Parameter& parameter : function.parameters) {
        const bool is_array = parameter.is_input() || parameter.is_output();
        variant.bindings.push_back(
            {parameter.type, parameter.role == ir::Role::size ? Access::scalar : Access::dense,
             is_array});
    }
    return variant;
}

Built build(Queue& queue, const ir::Function& function, const Variant& variant) {
    queue.device.require_usable();
    const SetupLock lock;
    const IeeeMode mode;
    const devices::Compiler* compiler = queue.device.compiler();
    const lower::Target target = compiler != nullptr ? compiler->target() : lower::Target();
    const devices::Code code =
        specialize(function, variant, compiler != nullptr ? &target : nullptr);
    const auto faults = std::make_shared<const std::vector<std::string>>(code.function.faults);
    if (compiler == nullptr) return {{queue.device.load(code, {}), faults}, "interpreted"};

    std::string source = compiler->generate(code);
    auto& memory = immortal<MemoryCache>();
    if (auto program = memory.find(queue, source))
        return {{std::move(program), faults}, "from the memory cache"};

    const DiskCache disk = DiskCache::for_user();
    const std::string key = compiler->fingerprint() + "\n" + source;
    std::optional<std::string> blob = disk.find(key);
    const std::string_view origin = blob ? "from the disk cache" : "compiled";
    if (!blob) disk.store(key, blob.emplace(compiler->compile(source)));
    const std::shared_ptr<devices::Program> program = queue.device.load(code, *blob);
    memory.store(queue, std::move(source), program);
    return {{program, faults}, origin};
}

}  // namespace fw::runtime
