#include "runtime/memory/staging.h"

#include <map>

#include "runtime/call/overlap.h"
#include "runtime/kernel.h"
#include "runtime/memory/shared_arrays.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"
#include "support/once_map.h"

namespace fw::runtime {
namespace {

/// Arguments that can be changed without changing the caller's.
struct OwnSlots {
    explicit OwnSlots(const Slots& originals) {
        arguments.reserve(originals.size());
        for (const Argument* original : originals)
            slots.push_back(&arguments.emplace_back(*original));
    }

    std::vector<Argument> arguments;
    Slots slots;
};

/// Runs a function of an input and an output on the host. Its errors name `parameter`.
void copy_by(const std::string& text, const ir::Parameter& parameter, const Array& from,
             const Array& to) {
    if (from.count() == 0) return;
    using Known = OnceMap<std::pair<std::string, std::string>, Kernel>;
    Kernel& kernel = immortal<Known>().get(std::pair(text, parameter.name), [&] {
        graph::Draft draft = lang::Unit("conversion", text).draft({}, "", Precision::precise);
        for (ir::Parameter& own : draft.function.parameters) own.name = parameter.name;
        return Kernel(std::move(draft), {.device = "cpu"});
    });
    std::array arguments{Argument{.array = from}, Argument{.array = to}};
    wait(kernel.run({.arguments = arguments}));
}

/// Between host arrays of different types, by way of the parameter's.
void convert(const ir::Parameter& parameter, const Array& from, const Array& to) {
    copy_by(fmt::format("{0} same({0} x) {{ return x; }}", name_of(parameter.type)), parameter,
            from, to);
}

/// The same, where what the kernel has left as it was keeps all its bits.
void convert_changes(const ir::Parameter& parameter, const Array& from, const Array& to) {
    copy_by(fmt::format("void update({0} fresh, inout {0} x) {{"
                        "    if (floatBitsToUint(fresh) != floatBitsToUint(x)) x = fresh;"
                        "}}",
                        name_of(parameter.type)),
            parameter, from, to);
}

/// Whether the kernel may leave some of an `inout` unassigned, that its own type could not restore.
bool may_leave_alone(const graph::Graph& graph, std::uint32_t i) {
    const ir::Parameter& parameter = graph.parameters[i];
    if (parameter.role != ir::Role::inout || is_integer(parameter.type)) return false;
    const auto [id, result] = graph[graph.output_of(i)].operands[0];
    const graph::Map& map = *graph[id].as<graph::Map>();
    return parameter.is_indexed ||
           std::ranges::any_of(map.body.insts, [&, own = map.reads + result](const ir::Inst& inst) {
               return inst.op == ir::Op::output && inst.ref == own &&
                      map.body[inst.args[0]].op == ir::Op::retain;
           });
}

class Staging {
public:
    Staging(Queue& queue, const graph::Graph& graph, const std::vector<bool>& is_whole,
            const Slots& originals)
        : queue_(queue),
          graph_(graph),
          is_whole_(is_whole),
          originals_(originals),
          own_(originals) {
        for (std::size_t i = 0; i < originals.size(); ++i) {
            if (!originals[i]->number && array(i).is_on_host()) staged_.push_back({i});
        }
    }

    void run(bool is_map, SlotLaunch launch) {
        for (const HostArray& staged : staged_) convert_if_needed(staged.slot);
        for (HostArray& staged : staged_)
            staged.shared = share(queue_, array(staged.slot), !may_be_overwritten(staged.slot));
        const bool streams = should_stream(is_map);
        if (streams) copy_overlapped_inputs(parameters_, own_.slots, is_map);
        for (HostArray& staged : staged_) place(staged, streams);

        wait(launch(own_.slots));
        for (const auto& [i, shared, host] : staged_) {
            if (!parameters_[i].is_output()) continue;
            if (!shared && !array(i).is_on_host()) download(array(i), host);
            if (host.type == originals_[i]->array.type) continue;
            (may_leave_alone(graph_, i) ? convert_changes : convert)(parameters_[i], host,
                                                                     originals_[i]->array);
        }
    }

private:
    /// An argument in the host's memory.
    struct HostArray {
        std::size_t slot;
        std::optional<Array> shared = std::nullopt;
        /// After any conversion.
        Array host = {};
    };

    Array& array(std::size_t i) const { return own_.slots[i]->array; }

    /// The host does the conversion on load or store, if the device lacks only the array's type.
    void convert_if_needed(std::size_t i) {
        const ir::Parameter& parameter = parameters_[i];
        const DType held =
            parameter.type == DType::boolean ? DType::int32 : ir::promoted(parameter.type);
        const Features& features = queue_.device.features;
        if (features.supports(array(i).type) || !features.supports(held)) return;
        array(i) = Array::allocate(cpu_queue(), held, array(i).shape);
        if (!parameter.is_input()) return;
        try {
            convert(parameter, originals_[i]->array, array(i));
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::run || !parameter.stands_for) throw;
            fail(ErrorKind::device,
                 "{} has no {}, which a value of '{}' needs; use another device, such as 'cpu'",
                 queue_.id, name_of(*parameter.stands_for), parameter.name);
        }
    }

    bool may_be_overwritten(std::size_t i) const {
        return !parameters_[i].is_output() &&
               std::ranges::any_of(staged_, [&](const HostArray& other) {
                   return parameters_[other.slot].is_output() &&
                          may_overlap(array(i), array(other.slot));
               });
    }

    bool can_stream(const HostArray& staged) const {
        return !staged.shared && parameters_[staged.slot].whole_axes == 0 &&
               !is_whole_[staged.slot] && array(staged.slot).count() > 0;
    }

    /// A reduction may read its inputs several times, so it streams only what it must.
    bool should_stream(bool is_map) const {
        std::size_t bytes = 0;
        for (const HostArray& staged : staged_) {
            const Array& host = array(staged.slot);
            if (can_stream(staged)) bytes += std::min(host.bytes(), host.extent().bytes());
        }
        return !fits_easily(queue_, bytes) || (is_map && bytes >= least_pipelined_bytes(queue_));
    }

    void place(HostArray& staged, bool streams) {
        Array& argument = array(staged.slot);
        // An input that has just been copied must not be read where it was.
        if (argument.origin != originals_[staged.slot]->array.origin &&
            argument.type == originals_[staged.slot]->array.type)
            staged.shared.reset();
        staged.host = argument;
        if (staged.shared) {
            argument = *staged.shared;
        } else if (!streams || !can_stream(staged)) {
            argument = stage(queue_, staged.host, parameters_[staged.slot].is_input());
        }
    }

    Queue& queue_;
    const graph::Graph& graph_;
    const std::vector<bool>& is_whole_;
    Parameters parameters_ = graph_.parameters;
    const Slots& originals_;
    OwnSlots own_;
    std::vector<HostArray> staged_;
};

}  // namespace

bool fits_easily(const Queue& queue, std::size_t bytes) {
    return bytes <= std::min(queue.allocator.room() / 4, queue.device.limits.most_array_bytes);
}

void copy_on(Queue& queue, const Array& from, const Array& to) {
    const DType type = ir::promoted(from.type);
    Kernel& kernel = immortal<OnceMap<DType, Kernel>>().get(type, [&] {
        return Kernel(fmt::format("{0} same({0} x) {{ return x; }}", name_of(type)),
                      {.device = "cpu"});
    });
    std::array arguments{Argument{.array = from}, Argument{.array = to}};
    kernel.run({.arguments = arguments, .queue = &queue});
}

void run_staged(Queue& queue, const graph::Graph& graph, const std::vector<bool>& is_whole,
                const Slots& slots, SlotLaunch launch) {
    Staging(queue, graph, is_whole, slots).run(graph.is_elementwise(), launch);
}

void run_on_host_copies(Parameters parameters, const Slots& slots, SlotLaunch launch) {
    // Whole allocations are copied, so that their views keep their layouts and overlaps.
    struct Mirror {
        Array on_device;
        Array on_host;
        bool is_written = false;
    };
    std::map<const Storage*, Mirror> mirrors;
    OwnSlots own(slots);
    for (std::size_t i = 0; i < slots.size(); ++i) {
        Array& array = own.arguments[i].array;
        if (slots[i]->number || array.is_on_host()) continue;
        Mirror& mirror = mirrors[array.storage.get()];
        if (!mirror.on_host.storage) {
            const auto bytes = static_cast<std::int64_t>(array.memory()->size);
            mirror.on_device = Array::over(array.storage->queue, array.storage->memory,
                                           DType::uint8, Axes({&bytes, 1}));
            mirror.on_host = upload(cpu_queue(), mirror.on_device);
            mirror.on_host.storage->taint = array.storage->taint;
        }
        if (parameters[i].is_input()) require_sound(array);
        mirror.is_written |= parameters[i].is_output();
        array.origin += mirror.on_host.origin - mirror.on_device.origin;
        array.storage = mirror.on_host.storage;
    }
    wait(launch(own.slots));
    for (const auto& [storage, mirror] : mirrors) {
        if (mirror.is_written) write_bytes(mirror.on_host, mirror.on_device);
    }
}

}  // namespace fw::runtime
