#include "runtime/compile/build.h"

#include <list>

#include "ir/analysis.h"
#include "ir/loops.h"
#include "runtime/compile/disk_cache.h"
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

    struct Entry {
        const Key key;
        std::mutex making = {};
        /// Null until someone has made it.
        std::shared_ptr<devices::Program> program = nullptr;
    };

    std::shared_ptr<Entry> find_or_add(Key key) {
        const SetupLock lock;
        const auto found =
            std::ranges::find_if(entries_, [&](const auto& entry) { return entry->key == key; });
        if (found != entries_.end()) {
            entries_.splice(entries_.begin(), entries_, found);
        } else {
            entries_.emplace_front(new Entry{std::move(key)});
        }
        if (entries_.size() > capacity) entries_.pop_back();
        return entries_.front();
    }

private:
    static constexpr std::size_t capacity = 256;
    std::list<std::shared_ptr<Entry>> entries_;
};

std::vector<std::uint32_t> scalar_loop_bounds(const Code& code) {
    std::vector<std::uint32_t> bounds = loop_bounds(code.function);
    std::erase_if(bounds, [&](std::uint32_t i) {
        return code.variant.bindings[i].access != Access::scalar ||
               !is_integer(code.variant.bindings[i].storage);
    });
    return bounds;
}

}  // namespace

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

Built build(Queue& queue, const Code& code) {
    const CompileScope scope;
    const IeeeMode mode;
    const auto built = [&](std::shared_ptr<devices::Program> program, std::string_view origin) {
        const ir::Function& function = code.function;
        return Built{
            {std::move(program), std::make_shared<const std::vector<Fault>>(function.faults),
             cost_of(function, function.body), scalar_loop_bounds(code), team_size(function)},
            code.variant.tuning,
            origin};
    };
    if (code.source.empty()) return built(queue.device.load(code, {}), "interpreted");

    MemoryCache::Key identity{&queue, code.variant, {}, code.source};
    for (const ir::Parameter& parameter : code.function.parameters)
        identity.roles_and_widths.emplace_back(parameter.role, parameter.width);
    const auto entry = immortal<MemoryCache>().find_or_add(std::move(identity));
    const std::scoped_lock making(entry->making);
    if (entry->program) return built(entry->program, "from the memory cache");

    bool was_cached = false;
    const std::string blob = compile_cached(*queue.device.compiler(), code.source, &was_cached);
    const SetupLock lock;
    entry->program = queue.device.load(code, blob);
    return built(entry->program, was_cached ? "from the disk cache" : "compiled");
}

}  // namespace fw::runtime
