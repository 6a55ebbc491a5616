#include "runtime/build.h"

#include <list>

#include "ir/analysis.h"
#include "ir/loops.h"
#include "runtime/disk_cache.h"
#include "runtime/requirements.h"
#include "support/fail.h"
#include "support/fp_mode.h"
#include "support/process.h"

namespace fw::runtime {
namespace {

/// The programs used most recently, so that a kernel made again from the same text compiles
/// nothing. A kernel also holds on to its own.
class MemoryCache {
public:
    /// The source decides the machine code, but a program also knows how to pass its arrays.
    struct Key {
        const Queue* queue;
        Variant variant;
        std::vector<std::pair<ir::Role, int>> roles_and_widths;
        std::string source;

        bool operator==(const Key&) const = default;
    };

    std::shared_ptr<devices::Program> find(const Key& key) {
        const auto entry = std::ranges::find(entries_, key, &Entry::key);
        if (entry == entries_.end()) return nullptr;
        entries_.splice(entries_.begin(), entries_, entry);
        return entry->program;
    }

    void store(Key key, std::shared_ptr<devices::Program> program) {
        entries_.push_front({std::move(key), std::move(program)});
        if (entries_.size() > capacity) entries_.pop_back();
    }

private:
    struct Entry {
        Key key;
        std::shared_ptr<devices::Program> program;
    };

    static constexpr std::size_t capacity = 256;
    std::list<Entry> entries_;
};

std::vector<std::uint32_t> scalar_loop_bounds(const devices::Code& code) {
    std::vector<std::uint32_t> bounds = loop_bounds(code.function);
    std::erase_if(bounds, [&](std::uint32_t i) {
        return code.variant.bindings[i].access != Access::scalar ||
               !is_integer(code.variant.bindings[i].storage);
    });
    return bounds;
}

}  // namespace

const devices::Compiler* compiler_for(Queue& queue, const ir::Function& function) {
    return contains(function, ir::Op::print) ? nullptr : queue.device.compiler();
}

devices::Code specialize_for(Queue& queue, const ir::Function& function, const Variant& variant) {
    queue.device.require_usable();
    const SetupLock lock;
    require_operations(queue, function, variant);
    devices::Code code{lower::bind_storage(function, variant.bindings), variant};
    // What is never touched need not be moved, or even be of a type that the device has.
    const std::vector<bool> used = used_parameters(code.function);
    for (std::size_t i = 0; i < used.size(); ++i) {
        if (!used[i]) code.variant.bindings[i].access = Access::scalar;
    }
    require_types(queue, code);
    if (const devices::Compiler* compiler = compiler_for(queue, function))
        code.function =
            lower::for_target(code.function, compiler->target(), variant.is_reproducible);
    return code;
}

std::string compile_cached(const devices::Compiler& compiler, const std::string& source,
                           bool* was_cached) {
    const DiskCache disk = DiskCache::for_user();
    const std::string key = compiler.fingerprint() + "\n" + source;
    std::optional<std::string> blob = disk.find(key);
    if (was_cached != nullptr) *was_cached = blob.has_value();
    if (blob) return *blob;
    std::string made;
    const auto make = [&] {
        blob = disk.find(key);
        made = blob ? *blob : compiler.compile(source);
        if (!blob) disk.store(key, made);
    };
    compiler.needs_turns() ? disk.in_turn(key, make) : make();
    return made;
}

Built build(Queue& queue, const devices::Code& code) {
    const SetupLock lock;
    const IeeeMode mode;
    const auto built = [&](std::shared_ptr<devices::Program> program, std::string_view origin) {
        const ir::Function& function = code.function;
        return Built{
            {std::move(program), std::make_shared<const std::vector<Fault>>(function.faults),
             cost_of(function, function.body), scalar_loop_bounds(code), team_size(function)},
            code.variant.tuning,
            origin};
    };
    const devices::Compiler* compiler = compiler_for(queue, code.function);
    if (compiler == nullptr) return built(queue.device.load(code, {}), "interpreted");

    const std::string source = compiler->generate(code);
    MemoryCache::Key identity{&queue, code.variant, {}, source};
    for (const ir::Parameter& parameter : code.function.parameters) {
        identity.roles_and_widths.emplace_back(parameter.role, parameter.width);
    }
    auto& memory = immortal<MemoryCache>();
    if (auto program = memory.find(identity))
        return built(std::move(program), "from the memory cache");

    bool was_cached = false;
    const std::shared_ptr<devices::Program> program =
        queue.device.load(code, compile_cached(*compiler, source, &was_cached));
    memory.store(std::move(identity), program);
    return built(program, was_cached ? "from the disk cache" : "compiled");
}

}  // namespace fw::runtime
