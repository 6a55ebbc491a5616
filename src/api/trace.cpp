#include "flopwise/trace.h"
#include <atomic>
#include "api/internals.h"
#include "support/fail.h"

namespace fw::detail {

using Step = lang::Tape::Step;

struct Recording::State {
    /// The innermost that is open on this thread.
    static inline constinit thread_local State* current = nullptr;
    static inline constinit std::atomic<std::uint64_t> started = 0;

    static State& open() {
        if (current == nullptr)
            fail(ErrorKind::kernel,
                 "a traced value can be computed only inside fw::trace, on its thread");
        return *current;
    }

    std::uint32_t step_of(const Traced& value) {
        if (value.recording_ == 0)
            return add({.kind = Step::Kind::literal, .literal = {value.dtype_, value.bits_}}).bits_;
        if (value.recording_ != number)
            fail(ErrorKind::kernel, "this traced value belongs to another fw::trace");
        return value.bits_;
    }

    Traced add(Step step, std::span<const Traced> args = {}) {
        for (const Traced& arg : args) step.args.push_back(step_of(arg));
        Traced value;
        value.recording_ = number;
        value.bits_ = tape.steps.size();
        tape.steps.push_back(std::move(step));
        return value;
    }

    State* const outer = current;
    const std::uint64_t number = ++started;
    lang::Tape tape;
    int open_loops = 0;
};

Recording::Recording() : state_(std::make_unique<State>()) {
    State::current = state_.get();
}

Recording::~Recording() {
    State::current = state_->outer;
}

Traced Recording::input() {
    return State::open().add({Step::Kind::input});
}

Traced Recording::call(std::string_view name, std::initializer_list<Traced> args) {
    return State::open().add({.kind = Step::Kind::call, .name = std::string(name)}, args);
}

Traced Recording::cast(const Traced& value, DType type) {
    return State::open().add({.kind = Step::Kind::cast, .literal = {type}}, {&value, 1});
}

void Recording::begin_loop(std::span<Traced> variables) {
    State& state = State::open();
    ++state.open_loops;
    state.add({Step::Kind::begin}, variables);
    for (Traced& variable : variables) variable = state.add({Step::Kind::variable});
}

void Recording::test_loop(const Traced& goes_on) {
    State::open().add({Step::Kind::test}, {&goes_on, 1});
}

void Recording::end_loop(std::span<const Traced> next_values) {
    State& state = State::open();
    state.add({Step::Kind::end}, next_values);
    --state.open_loops;
}

Kernel Recording::finish(std::span<const Traced> outputs, const Options& options) {
    State& state = State::open();
    if (state.open_loops > 0) fail(ErrorKind::kernel, "an exception left an fw::loop unfinished");
    for (const Traced& output : outputs) state.tape.outputs.push_back(state.step_of(output));
    return Internals::wrap(std::make_shared<runtime::Kernel>(std::move(state.tape), options));
}

}  // namespace fw::detail
