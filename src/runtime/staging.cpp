#include "runtime/staging.h"

#include <map>

#include "lang/program.h"
#include "runtime/map.h"
#include "runtime/operands.h"
#include "runtime/overlap.h"
#include "runtime/registry.h"
#include "runtime/streaming/shared_arrays.h"
#include "runtime/transfer.h"
#include "support/fail.h"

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
    Routine& routine = [&]() -> Routine& {
        const SetupLock lock;
        auto& known = immortal<std::map<std::pair<std::string, std::string>, Routine>>();
        const std::pair key(text, parameter.name);
        if (known.contains(key)) return known.at(key);
        ir::Function function =
            lang::Program("conversion", text).translate({}, "", Precision::precise);
        for (ir::Parameter& own : function.parameters) own.name = parameter.name;
        return known.try_emplace(key, std::move(function)).first->second;
    }();
    std::array arguments{Argument{.array = from}, Argument{.array = to}};
    wait(run_map({cpu_queue(), "auto"}, routine, {arguments.data(), &arguments[1]}, from.shape));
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
bool may_leave_alone(const ir::Function& function, std::size_t i) {
    const ir::Parameter& parameter = function.parameters[i];
    if (parameter.role != ir::Role::inout || is_integer(parameter.type)) return false;
    return parameter.is_indexed || std::ranges::any_of(function.body.insts, [&](ir::Value value) {
               const ir::Inst& inst = function[value];
               return inst.op == ir::Op::output && inst.ref == i &&
                      function[inst.args[0]].op == ir::Op::retain;
           });
}

class Staging {
public:
    Staging(Queue& queue, const ir::Function& function, const Slots& originals)
        : queue_(queue), function_(function), originals_(originals), own_(originals) {
        for (std::size_t i = 0; i < originals.size(); ++i) {
            if (!originals[i]->number && array(i).is_on_host()) guests_.push_back({i});
        }
    }

    void run(bool is_map, SlotLaunch launch) {
        for (const Guest& guest : guests_) convert_if_needed(guest.slot);
        for (Guest& guest : guests_)
            guest.shared = share(queue_, array(guest.slot), !may_be_overwritten(guest.slot));
        const bool streams = should_stream(is_map);
        if (streams) copy_overlapped_inputs(parameters_, own_.slots, is_map);
        for (Guest& guest : guests_) place(guest, streams);

        wait(launch(own_.slots));
        for (const auto& [i, shared, host] : guests_) {
            if (!parameters_[i].is_output()) continue;
            if (!shared && !array(i).is_on_host()) download(array(i), host);
            if (host.type == originals_[i]->array.type) continue;
            (may_leave_alone(function_, i) ? convert_changes : convert)(parameters_[i], host,
                                                                        originals_[i]->array);
        }
    }

private:
    /// An argument in the host's memory.
    struct Guest {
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
        const devices::Features& features = queue_.device.features;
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
        return !parameters_[i].is_output() && std::ranges::any_of(guests_, [&](const Guest& other) {
            return parameters_[other.slot].is_output() && may_overlap(array(i), array(other.slot));
        });
    }

    bool can_stream(const Guest& guest) const {
        return !guest.shared && parameters_[guest.slot].whole_axes == 0 &&
               array(guest.slot).count() > 0;
    }

    /// A reduction may read its inputs several times, so it streams only what it must.
    bool should_stream(bool is_map) const {
        std::size_t bytes = 0;
        for (const Guest& guest : guests_) {
            const Array& host = array(guest.slot);
            if (can_stream(guest)) bytes += std::min(host.bytes(), host.extent().bytes());
        }
        return !fits_easily(queue_, bytes) || (is_map && bytes >= least_conveyed_bytes(queue_));
    }

    void place(Guest& guest, bool streams) {
        Array& argument = array(guest.slot);
        // An input that has just been copied must not be read where it was.
        if (argument.origin != originals_[guest.slot]->array.origin &&
            argument.type == originals_[guest.slot]->array.type)
            guest.shared.reset();
        guest.host = argument;
        if (guest.shared) {
            argument = *guest.shared;
        } else if (!streams || !can_stream(guest)) {
            argument = stage(queue_, guest.host, parameters_[guest.slot].is_input());
        }
    }

    Queue& queue_;
    const ir::Function& function_;
    Parameters parameters_ = function_.parameters;
    const Slots& originals_;
    OwnSlots own_;
    std::vector<Guest> guests_;
};

}  // namespace

bool fits_easily(const Queue& queue, std::size_t bytes) {
    return bytes <= std::min(queue.allocator.room() / 4, queue.device.limits.most_array_bytes);
}

void run_staged(Queue& queue, const ir::Function& function, const Slots& slots, SlotLaunch launch) {
    Staging(queue, function, slots).run(!has_reductions(function), launch);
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
