#include <xmmintrin.h>
#include <algorithm>
#include <deque>
#include "metal/simulator/shader.h"

/// Leaves this stack, noting where, and resumes another. `swapcontext` would make a system call.
extern "C" void switch_stacks(void*** left, void** resumed);
asm(R"(.pushsection .text
switch_stacks:
    push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx
    ret
.popsection)");

namespace fw::test::metal {
namespace {

constexpr int saved_registers = 6;
constexpr unsigned nearest_and_flushing = 0x9fc0;
constexpr int finished = -1;

struct alignas(16) Stack : std::array<void*, 32 << 10> {};

constexpr std::uint32_t narrowest_simd_group = 8;

struct Fiber {
    std::unique_ptr<Stack> stack = std::make_unique_for_overwrite<Stack>();
    void** top = nullptr;
    Invocation invocation{};
    /// The line of the barrier that it waits at.
    int place = 0;
    /// A shuffle waits only for its SIMD group.
    bool is_shuffling = false;
    std::uint32_t offered = 0;
};

/// The big lock guards this.
struct Scheduler {
    void** top = nullptr;
    std::deque<Fiber> fibers;
    Fiber* running = nullptr;
    const Kernel* kernel = nullptr;
    bool has_weak_barrier = false;
};

Scheduler& scheduler() {
    static auto* const only = new Scheduler;
    return *only;
}

void run_fiber() {
    Fiber& self = *scheduler().running;
    scheduler().kernel->enter(&self.invocation);
    self.place = finished;
    switch_stacks(&self.top, scheduler().top);
}

void run_in_turns(std::size_t count) {
    Scheduler& s = scheduler();
    for (std::size_t i = 0; i < count; ++i) {
        Fiber& fiber = s.fibers[i];
        // A function expects to start with one word past a multiple of 16 bytes on the stack.
        void** const entry = &fiber.stack->back() - 1;
        *entry = reinterpret_cast<void*>(run_fiber);
        fiber.top = entry - saved_registers;
        fiber.place = 0;
    }
    for (bool has_work = true; has_work;) {
        bool has_barrier = false;
        has_work = false;
        for (std::size_t i = 0; i < count; ++i) {
            Fiber& fiber = *(s.running = &s.fibers[i]);
            if (fiber.place != finished) switch_stacks(&s.top, fiber.top);
            has_work = has_work || fiber.place != finished;
            has_barrier = has_barrier || (fiber.place != finished && !fiber.is_shuffling);
        }
        for (std::size_t i = 0; i < count; ++i) {
            require(
                s.fibers[i].place == s.fibers[has_barrier ? 0 : i - i % narrowest_simd_group].place,
                "not every thread of a group reaches the same barrier");
        }
    }
    require(!std::exchange(s.has_weak_barrier, false),
            "a barrier does not order threadgroup memory");
}

template <class Visitor>
void for_each_place(Size size, Visitor visit) {
    for (std::uint32_t z = 0; z < size[2]; ++z) {
        for (std::uint32_t y = 0; y < size[1]; ++y) {
            for (std::uint32_t x = 0; x < size[0]; ++x) visit(std::array{x, y, z});
        }
    }
}

}  // namespace

void run_grid(const Kernel& kernel, const std::array<void*, slot_count>& buffers, Size groups,
              Size group_size) {
    const std::shared_ptr<void> restore(nullptr,
                                        [mode = _mm_getcsr()](void*) { _mm_setcsr(mode); });
    _mm_setcsr(nearest_and_flushing);
    Scheduler& s = scheduler();
    s.kernel = &kernel;
    Invocation next{buffers, {}};
    for_each_place(groups, [&](auto group) {
        std::size_t count = 0;
        for_each_place(group_size, [&](auto member) {
            next.positions = {member, member, group};
            for (int axis = 0; axis < 3; ++axis)
                next.positions[0][axis] += group[axis] * group_size[axis];
            if (!kernel.has_barriers) return kernel.enter(&next);
            if (count == s.fibers.size()) s.fibers.emplace_back();
            s.fibers[count++].invocation = next;
        });
        if (kernel.has_barriers) run_in_turns(count);
    });
}

// NOLINTBEGIN(misc-use-internal-linkage): kernels call these
extern "C" [[gnu::visibility("default")]] void metal_simulator_barrier(bool orders_group_memory,
                                                                       int line) {
    Scheduler& s = scheduler();
    s.has_weak_barrier |= !orders_group_memory;
    s.running->place = line;
    switch_stacks(&s.running->top, s.top);
}

extern "C" [[gnu::visibility("default")]] std::uint32_t metal_simulator_shuffle(std::uint32_t value,
                                                                                std::uint32_t bits,
                                                                                int line) {
    Scheduler& s = scheduler();
    s.running->offered = value;
    s.running->is_shuffling = true;
    metal_simulator_barrier(true, line);
    const std::uint32_t lane = s.running->invocation.positions[1][0];
    const std::uint32_t taken = bits < narrowest_simd_group ? s.fibers[lane ^ bits].offered : ~0U;
    metal_simulator_barrier(true, -line);
    s.running->is_shuffling = false;
    return taken;
}

extern "C" [[gnu::visibility("default")]] bool metal_simulator_fails_spuriously() {
    static unsigned attempts = 0;
    return ++attempts % 3 == 0;
}
// NOLINTEND(misc-use-internal-linkage)

}  // namespace fw::test::metal
