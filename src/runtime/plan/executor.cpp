#include "runtime/plan/executor.h"

#include <future>

#include "runtime/memory/staging.h"
#include "runtime/memory/transfer.h"
#include "runtime/plan/product.h"
#include "runtime/plan/streaming.h"
#include "runtime/queue/registry.h"
#include "runtime/sort/sort.h"
#include "support/interrupt.h"
#include "support/parallel.h"
#include "support/scope_exit.h"

namespace fw::runtime {
namespace {

bool are_worth_keeping(std::span<const Plan::Temporary> temporaries) {
    constexpr std::size_t most_bytes = 32 << 10;
    std::size_t bytes = 0;
    for (const Plan::Temporary& temporary : temporaries) bytes += temporary.layout.bytes();
    return bytes <= most_bytes;
}

std::int64_t planned_origin(const Array& array) {
    return array.origin - array.origin % vector_alignment;
}

}  // namespace

Executor::Executor(Plan plan, Queue& queue, const Options& options)
    : plan_(std::move(plan)),
      queue_(queue),
      options_(options),
      tied_(plan_.commands.size()),
      keeps_temporaries_(queue.is_host && are_worth_keeping(plan_.temporaries)),
      temporaries_(plan_.temporaries.size()) {}

bool Executor::only_launches() const {
    return std::ranges::all_of(plan_.commands, [](const Plan::Command& command) {
        const auto* work = std::get_if<Plan::RunKernel>(&command.work);
        return work != nullptr && !work->is_on_host;
    });
}

bool Executor::is_settled_on_host() const {
    return queue_.is_host && std::ranges::all_of(tied_, [](const Tied& tied) {
               return tied.tuner != nullptr && !tied.tuner->is_interpreted() &&
                      !tied.tuner->may_tune(tied.launch);
           });
}

void Executor::untie() {
    for (std::size_t i = 0; i < tied_.size(); ++i) {
        const auto* work = std::get_if<Plan::RunKernel>(&plan_.commands[i].work);
        if (work == nullptr) continue;
        tied_[i].operands = work->launch.operands;
        tied_[i].launch = work->launch.launch;
        tied_[i].launch.operands = tied_[i].operands;
    }
}

inline Queue& Executor::queue_for(const Plan::RunKernel& work) const {
    return work.is_on_host ? cpu_queue() : queue_;
}

Tuner& Executor::tuner_for(const Plan::RunKernel& work) const {
    return work.launch.code->tuner_for(queue_for(work), work.launch.variant,
                                       work.is_on_host ? "auto" : options_.variant);
}

/// On several threads, if there are several kernels that are new.
void Executor::compile() {
    std::vector<std::size_t> waiting;
    for (std::size_t i = 0; i < tied_.size(); ++i) {
        const auto* work = std::get_if<Plan::RunKernel>(&plan_.commands[i].work);
        if (work == nullptr) continue;
        tied_[i].tuner = work->launch.code->find(queue_for(*work), work->launch.variant);
        if (tied_[i].tuner == nullptr) waiting.push_back(i);
    }
    std::atomic<std::size_t> next = 0;
    const auto take_turns = [&] {
        for (std::size_t turn = next++; turn < waiting.size(); turn = next++) {
            tied_[waiting[turn]].tuner =
                &tuner_for(std::get<Plan::RunKernel>(plan_.commands[waiting[turn]].work));
        }
    };
    std::vector<std::future<void>> helpers;
    while (helpers.size() + 1 < std::min<std::size_t>(waiting.size(), thread_count()))
        helpers.push_back(std::async(std::launch::async | std::launch::deferred, take_turns));
    take_turns();
    for (std::future<void>& helper : helpers) helper.get();
    is_compiled_ = true;
}

Event Executor::run(LaunchContext& context, const Slots& slots,
                    std::span<const std::int64_t> numbers) {
    context_ = &context;
    slots_ = &slots;
    numbers_ = numbers;
    is_streaming_ = !queue_.is_host && std::ranges::any_of(slots, [](const Argument* argument) {
        return !argument->number && argument->array.is_on_host();
    });
    // Before anything has run, so that `auto` can still move the call.
    for (const Plan::Command& command :
         queue_.is_host ? std::span<const Plan::Command>() : plan_.commands) {
        if (const auto* work = std::get_if<Plan::Sort>(&command.work))
            require_room_to_sort(queue_, work->layouts[0].count(), work->length, work->type,
                                 work->gives_places);
    }
    // Chunks have variants of their own.
    if (!is_compiled_ && !is_streaming_) compile();
    if (!std::exchange(is_intact_, false)) untie();
    if (tied_.size() > 1 && (outcome_.taint.use_count() > 1 || outcome_.taint->is_set()))
        outcome_.taint = std::make_shared<Taint>();
    const ScopeExit release([&] {
        if (!keeps_temporaries_) std::ranges::fill(temporaries_, Array());
    });

    Event last;
    for (std::size_t i = 0; Tied & tied : tied_) {
        const Plan::Command& command = plan_.commands[i];
        last = nullptr;  // An event that is held costs a fence.
        if (!temporaries_.empty()) allocate(command);
        note_uses(command);
        last = std::holds_alternative<Plan::RunKernel>(command.work) ? launch(command, tied)
                                                                     : run_library(command);
        if (!temporaries_.empty()) finish(i);
        ++i;
    }
    is_intact_ = true;
    return last;
}

/// What no command writes is empty, but may still be read.
void Executor::allocate(const Plan::Command& command) {
    const auto* work = std::get_if<Plan::RunKernel>(&command.work);
    for (const std::vector<std::uint32_t>* slots : {&command.reads, &command.writes}) {
        for (const std::uint32_t slot : *slots) {
            if (slot < plan_.first_temporary || array(slot).storage) continue;
            const auto& [layout, is_whole, last] = plan_.temporaries[slot - plan_.first_temporary];
            const bool is_on_host =
                (work != nullptr && work->is_on_host) ||
                (is_streaming_ && !is_whole && !fits_easily(queue_, layout.bytes()));
            array(slot) =
                Array::allocate(is_on_host ? cpu_queue() : queue_, layout.type, layout.shape);
        }
    }
}

inline void Executor::note_uses(const Plan::Command& command) {
    uses_.clear();
    for (const std::uint32_t slot : command.reads) note_use(uses_, array(slot), true, false);
    for (const std::uint32_t slot : command.writes) note_use(uses_, array(slot), false, true);
    if (tied_.size() > 1) uses_.push_back({&outcome_, true, true, false});
}

void Executor::finish(std::size_t number) {
    const Plan::Command& command = plan_.commands[number];
    const auto* work = std::get_if<Plan::RunKernel>(&command.work);
    for (const std::vector<std::uint32_t>* slots : {&command.reads, &command.writes}) {
        for (const std::uint32_t slot : *slots) {
            if (slot < plan_.first_temporary || keeps_temporaries_) continue;
            const auto& [layout, is_whole, last] = plan_.temporaries[slot - plan_.first_temporary];
            if (last == number) {
                array(slot) = {};
            } else if (work != nullptr && work->is_on_host && slots == &command.writes &&
                       (is_whole || !is_streaming_ || fits_easily(queue_, layout.bytes()))) {
                array(slot) = upload(queue_, array(slot));
            }
        }
    }
}

inline void Executor::tie(std::span<const Plan::Tie> ties, const Operand* planned,
                          Operand* operands) const {
    for (const auto [i, slot, is_number] : ties) {
        Operand& operand = operands[i];
        if (is_number) {
            operand.origin = numbers_[slot];
            continue;
        }
        const Array& own = array(slot);
        const std::int64_t base = planned_origin(own);
        operand.memory = own.memory();
        operand.origin = base + planned[i].origin;
        operand.reach = {base + planned[i].reach.begin, base + planned[i].reach.end};
    }
}

inline Event Executor::launch(const Plan::Command& command, Tied& tied) {
    const auto& work = std::get<Plan::RunKernel>(command.work);
    if (is_streaming_ && !work.is_on_host && stream(command)) return nullptr;
    if (tied.tuner == nullptr) tied.tuner = &tuner_for(work);
    tie(work.ties, work.launch.operands.data(), tied.operands.data());
    Event event = submit(queue_for(work), work.launch, *tied.tuner, tied.launch, uses_);
    if (work.is_on_host) wait(event);
    return event;
}

bool Executor::stream(const Plan::Command& command) {
    const auto& work = std::get<Plan::RunKernel>(command.work);
    std::vector<StreamedOperand> streamed;
    for (const auto [i, slot, is_number] : work.ties) {
        const bool is_read = std::ranges::count(command.reads, slot) > 0;
        const bool is_written = std::ranges::count(command.writes, slot) > 0;
        if ((is_read || is_written) && array(slot).is_on_host())
            streamed.push_back({i, is_read || work.nest.parameters()[i].is_indexed, is_written});
    }
    if (streamed.empty()) return false;
    LoopNest whole = work.nest;
    tie(work.ties, work.nest.operands.data(), whole.operands.data());
    const Array* ends = nullptr;
    if (whole.packs()) {
        const std::uint32_t carries = whole.sweep.phases[0].reductions[0].carries[0];
        ends = &array(std::ranges::find(work.ties, carries, &Plan::Tie::operand)->slot);
    }
    runtime::stream(queue_, *context_, whole, uses_, streamed, ends,
                    [&](LoopNest chunk, std::span<const Use> uses) {
                        KernelLaunch own = launch_for(std::move(chunk), queue_.device.target);
                        own.launch.operands = own.operands;
                        return submit(queue_, own,
                                      own.code->tuner_for(queue_, own.variant, options_.variant),
                                      own.launch, uses);
                    });
    return true;
}

inline Event Executor::submit(Queue& queue, const KernelLaunch& planned, Tuner& tuner,
                              Launch& launch, std::span<const Use> uses) {
    // Trials run on the device's own queue.
    if (context_->stream != 0 && tuner.may_tune(launch))
        queue.device.neighbours()->follow(context_->stream);
    const Built& built = tuner.choose(launch);
    launch.stream = context_->stream;
    context_->has_launched = context_->has_launched || &queue == &queue_;
    if (context_->explanation != nullptr)
        return submit_and_explain(queue, planned, tuner, launch, uses);
    return queue.submit(built.executable, launch, uses, context_->progress);
}

Event Executor::submit_and_explain(Queue& queue, const KernelLaunch& planned, Tuner& tuner,
                                   Launch& launch, std::span<const Use> uses) {
    const Built& built = tuner.champion();
    const Stopwatch watch;
    Event event = queue.submit(built.executable, launch, uses, context_->progress);
    wait(event);
    context_->explanation->launches
        .emplace_back(Explanation::Entry{&planned.code->function, planned.variant,
                                         tuner.candidates(), std::string(built.origin),
                                         tuner.build_seconds(), watch.seconds()})
        .variant.tuning = built.tuning;
    return event;
}

template <std::size_t count>
std::array<Array, count> Executor::views(const std::array<std::uint32_t, count>& slots,
                                         const std::array<Layout, count>& layouts) const {
    std::array<Array, count> arrays;
    for (std::size_t i = 0; i < count; ++i) {
        const Array& base = array(slots.at(i));
        arrays.at(i) = {layouts.at(i), base.storage};
        arrays.at(i).origin += planned_origin(base);
    }
    return arrays;
}

Event Executor::run_library(const Plan::Command& command) {
    const Stopwatch watch;
    Explanation::Entry entry;
    context_->has_launched = true;
    run_interruptibly(context_->progress, [&] {
        if (const auto* work = std::get_if<Plan::Sort>(&command.work)) {
            const auto [keys, sorted] = views(work->slots, work->layouts);
            entry.code_origin =
                sort({queue_, keys, sorted, work->length, work->type, work->gives_places});
            entry.library = "sort";
            return;
        }
        const auto& work = std::get<Plan::Multiply>(command.work);
        multiply(queue_, views(work.slots, work.layouts), options_.precision,
                 context_->explanation != nullptr ? &entry.code_origin : nullptr);
    });
    Event event = queue_.enqueue(no_faults(), uses_, [](std::uint32_t* /*status*/) {});
    if (context_->explanation == nullptr) return event;
    wait(event);
    entry.run_seconds = watch.seconds();
    context_->explanation->launches.push_back(entry);
    return event;
}

}  // namespace fw::runtime
