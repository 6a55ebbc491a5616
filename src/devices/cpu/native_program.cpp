#include "devices/cpu/native_program.h"

#include <algorithm>
#include <bit>

#include "devices/cpu/loaded_object.h"
#include "devices/cpu/pause.h"
#include "devices/cpu/prefaulter.h"
#include "devices/cpu/private_copies.h"
#include "devices/host/host_device.h"
#include "devices/host/runs.h"
#include "ir/analysis.h"
#include "ir/loops.h"
#include "support/fp_mode.h"
#include "support/interrupt.h"
#include "support/parallel.h"
#include "support/process.h"
#include "support/stack.h"

namespace fw::devices::cpu {
namespace {

using codegen::llvm::Cursor;
using codegen::llvm::Isa;
using codegen::llvm::stream_alignment;

/// A task's worth of work, in operations on whole registers: a couple of microseconds.
constexpr double smallest_task_cost = 12'000;
/// Bringing in another core takes longer than a task, so it slows a launch with no more than this.
constexpr double most_tasks_alone = 2.5;
/// Large launches get larger tasks, but still this many for each thread, to even out their loads.
constexpr std::int64_t tasks_per_thread = 16;
constexpr std::int64_t largest_task = 1 << 18;
/// In smallest tasks. Code without loops can be interrupted only between one task and the next.
constexpr double longest_task = 4096;
/// Walking down columns this wide keeps a transposed array's cache lines in use.
constexpr std::int64_t strided_run = 256;
/// A launch that moves this much would push its output out of the caches anyway. Streaming stores
/// then save reading each line before it is overwritten.
constexpr std::int64_t streaming_bytes = 32 << 20;
constexpr std::int64_t shortest_streaming_run = 1024;
/// Longer code may keep more on its stack than a thread has. An instruction takes at least 4 bytes
/// to put 64 there.
constexpr std::size_t longest_code_for_any_stack = 8 << 10;
constexpr std::size_t most_stack_per_code_byte = 16;

/// Of a team that awaits others. Without one, a single thread runs them all in order.
struct TeamContext {
    Ticket& ticket;
    Prefaulter& pages;
};

codegen::llvm::Meter meter_for_teams() {
    using codegen::llvm::Meter;
    Meter meter = make_meter();
    meter.await_earlier = [](Meter* own) {
        auto* const team = static_cast<TeamContext*>(own->context);
        return static_cast<std::int32_t>(team != nullptr ? team->ticket.await_earlier().value_or(-1)
                                                         : 0);
    };
    meter.prefault = [](Meter* own, std::int64_t address) {
        if (own->context != nullptr) static_cast<TeamContext*>(own->context)->pages.reach(address);
    };
    return meter;
}

/// What each thread reuses from one run to the next.
struct Workspace {
    std::vector<Cursor> cursors;
    std::unique_ptr<Memory> scratch;
    codegen::llvm::Meter meter = meter_for_teams();
};

class NativeProgram final : public Program {
public:
    NativeProgram(Isa isa, const Code& code, const std::string& object)
        : object_(object, codegen::llvm::entry_name),
          layout_(choose_vectorization(code.function, code.variant, isa)),
          tallies_(find_tallies(code.function)),
          loops_(counted_loops(code.function)),
          cost_(cost_of(code.function, code.function.body)),
          code_bytes_(object.size()),
          awaits_(contains(code.function, ir::Op::await_earlier)) {
        const ir::Function& function = code.function;
        std::erase_if(loops_, [&](const ir::CountedLoop& loop) {
            return code.variant.bindings[loop.bound].access != Access::scalar;
        });
        std::vector<bool> is_read(function.parameters.size());
        function.walk(function.body, [&](ir::Value, const ir::Inst& inst) {
            if (inst.op == ir::Op::read) is_read[inst.ref] = true;
        });
        for (std::size_t i = 0; i < function.parameters.size(); ++i) {
            const ir::Parameter& parameter = function.parameters[i];
            const Binding& binding = code.variant.bindings[i];
            const bool is_swept = binding.access == Access::indexed && parameter.whole_axes == 0;
            if (is_swept) swept_.push_back(i);
            if (parameter.role == ir::Role::out && !is_read[i]) {
                streamable_.push_back(i);
                if (binding.access == Access::dense && !first_dense_) first_dense_ = i;
            }
            if (binding.access < Access::dense) continue;
            const std::optional<int> step = known_step(binding, parameter.width);
            if (binding.access == Access::strided && !step && parameter.role != ir::Role::index)
                longest_run_ = strided_run;
            if (parameter.is_counter() || binding.record) continue;
            bytes_per_element_ +=
                std::int64_t{std::abs(step.value_or(parameter.width))} * size_of(parameter.type);
            if (!step) cost_ += 2 * layout_.register_lanes;
        }
    }

    void launch(const Launch& launch) override {
        const std::int64_t elements = launch.elements();
        const double cost = cost_for(launch);
        const double task_cost = smallest_task_cost * layout_.register_lanes;
        const bool is_alone = elements <= layout_.lanes ||
                              static_cast<double>(elements) * cost <= most_tasks_alone * task_cost;
        if (is_alone && tallies_.empty() && is_one_run(launch, longest_run_)) {
            const IeeeMode mode;
            if (const auto status = execute(launch, whole_of(launch), false))
                *launch.status = status;
            return;
        }
        if (awaits_ && !is_alone) return share_in_order(launch, cost);
        share_out(launch, is_alone ? elements : shared_task(elements, task_cost / cost), cost);
    }

private:
    void share_out(const Launch& launch, std::int64_t task, double cost) const {
        const std::int64_t elements = launch.elements();
        const double task_work = cost * static_cast<double>(task) / layout_.lanes;
        const Grain grain{
            task, longest_run_,
            static_cast<std::int64_t>(std::min<double>(task_work, WorkMeter::stretch))};
        if (!tallies_.empty()) {
            PrivateCopies copies(tallies_, launch, cost * static_cast<double>(elements));
            for_each_run(launch, grain,
                         [&](const Run& run) { return execute(launch, run, false, &copies); });
            const IeeeMode mode;
            return copies.merge();
        }
        const std::int64_t bytes = bytes_of(launch);
        for_each_run(launch, grain, [&](const Run& run) {
            if (bytes < streaming_bytes) return execute(launch, run, false);
            if (!first_dense_ || run.count < shortest_streaming_run)
                return execute(launch, run, !first_dense_);
            return for_each_row(run, launch.rank,
                                [&](const Run& row) { return execute_streaming(launch, row); });
        });
    }

    void share_in_order(const Launch& launch, double cost) const {
        Prefaulter pages;
        for (const std::size_t i : streamable_) pages.add(launch.operands[i]);
        const bool streams = bytes_of(launch) >= streaming_bytes;
        for_each_row_in_order(launch, static_cast<std::int64_t>(cost),
                              [&](const Run& row, Ticket& ticket) {
                                  TeamContext team{ticket, pages};
                                  return execute(launch, row, streams, nullptr, &team);
                              });
    }

    std::int64_t bytes_of(const Launch& launch) const {
        std::int64_t bytes = launch.elements() * bytes_per_element_;
        for (const std::size_t i : swept_)
            bytes += static_cast<std::int64_t>(launch.operands[i].reach.bytes());
        return bytes;
    }

    std::int64_t shared_task(std::int64_t elements, double task_worth) const {
        const std::int64_t even_share =
            std::min(elements / (tasks_per_thread * thread_count()),
                     static_cast<std::int64_t>(longest_task * task_worth));
        return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(
            std::max<std::int64_t>({static_cast<std::int64_t>(task_worth), layout_.lanes,
                                    std::min(even_share, largest_task)}))));
    }

    double cost_for(const Launch& launch) const {
        if (launch.cost > 0) return launch.cost;
        double cost = cost_;
        for (const auto [bound, cost_of_trip] : loops_) {
            const std::int64_t trips = std::max<std::int64_t>(launch.operands[bound].origin, 0);
            cost += cost_of_trip * (static_cast<double>(trips) - ir::assumed_trips);
        }
        return std::max(cost, 1.0);
    }

    /// Streaming stores need alignment, so the elements before the first aligned one go apart.
    std::uint32_t execute_streaming(const Launch& launch, Run run) const {
        const int inner = launch.rank - 1;
        const Operand& output = launch.operands[first_dense_.value()];
        const std::int64_t origin = run.origin_of(output, launch.rank);
        std::int64_t head = 0;
        while (head < stream_alignment &&
               (origin + head * output.strides[inner]) % stream_alignment != 0) {
            ++head;
        }
        if (head > 0) {
            if (const auto status = execute(launch, {run.place, head}, false)) return status;
        }
        run.place[inner] += head;
        run.count -= head;
        return execute(launch, run, true);
    }

    std::uint32_t execute(const Launch& launch, const Run& run, bool streams,
                          PrivateCopies* copies = nullptr, TeamContext* team = nullptr) const {
        auto& workspace = per_thread<Workspace>();
        auto& [cursors, scratch, meter] = workspace;
        meter.context = team;
        if (layout_.scratch_bytes > (scratch ? scratch->size : 0)) {
            scratch = allocate_on_host(layout_.scratch_bytes);
        }
        if (cursors.size() < launch.operands.size()) cursors.resize(launch.operands.size());
        const std::span own(cursors.data(), launch.operands.size());
        std::ranges::transform(launch.operands, cursors.begin(), [&](const Operand& operand) {
            return Cursor{run.origin_of(operand, launch.rank), operand.strides[launch.rank - 1],
                          operand.component_stride, operand.strides[std::max(launch.rank - 2, 0)]};
        });
        for (std::size_t i = 0; streams && i < streamable_.size(); ++i) {
            Cursor& output = cursors[streamable_[i]];
            // An output that is also an input has just been read into the cache.
            output.stream = std::ranges::count(own, output.at, &Cursor::at) == 1 ? 1 : 0;
        }
        const auto entry = reinterpret_cast<codegen::llvm::Entry*>(object_.entry());
        void* const locals = scratch ? host_pointer(scratch->address) : nullptr;
        const auto run_rows = [&, first = cursors.data(), own_meter = &meter] {
            return entry(run.count, run.rows, first, locals, own_meter);
        };
        const auto call = [&] {
            const std::size_t most_stack =
                most_stack_per_code_byte * (code_bytes_ + longest_code_for_any_stack);
            if (code_bytes_ <= longest_code_for_any_stack || most_stack <= stack_room())
                return run_rows();
            std::uint32_t status = 0;
            run_with_stack(most_stack, [&] { status = run_rows(); });
            return status;
        };
        const std::uint32_t status = copies != nullptr ? copies->borrow(own, call) : call();
#if defined(__x86_64__)
        if (streams) _mm_sfence();
#endif
        if (status == codegen::llvm::interrupted) throw Interrupted();
        return status;
    }

    LoadedObject object_;
    codegen::llvm::Vectorization layout_;
    std::vector<ir::Tally> tallies_;
    std::vector<ir::CountedLoop> loops_;
    double cost_;
    std::size_t code_bytes_;
    bool awaits_;
    /// The arrays that a lower::Sweep reaches by offset.
    std::vector<std::size_t> swept_;
    /// The outputs that are only written, and the first of them that is dense.
    std::vector<std::size_t> streamable_;
    std::optional<std::size_t> first_dense_;
    std::int64_t bytes_per_element_ = 0;
    std::int64_t longest_run_ = INT64_MAX;
};

}  // namespace

std::unique_ptr<Program> load_native(Isa isa, const Code& code, const std::string& object) {
    return std::make_unique<NativeProgram>(isa, code, object);
}

}  // namespace fw::devices::cpu
