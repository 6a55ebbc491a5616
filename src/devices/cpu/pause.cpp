#include "devices/cpu/pause.h"

#include "support/interrupt.h"

namespace fw::devices::cpu {

using codegen::llvm::Meter;

namespace {

std::int64_t next_stretch() {
    return checkpoint() ? 0 : WorkMeter::stretch;
}

}  // namespace

#if defined(__x86_64__)

namespace {

/// The assembly below calls it by this name, on macOS too.
[[gnu::used]] void renew_meter(Meter* meter) noexcept asm("flopwise_renew_meter");

void renew_meter(Meter* meter) noexcept {
    meter->left = next_stretch();
}

// LLVM can write such a function too, but ends it with a vzeroupper, which spoils what it has just
// restored. XSAVE takes under 4 KiB for the components in 0xe6, which are those of SSE, AVX and
// AVX-512, and needs its header cleared.
#define FW_RENEW_KEEPING_REGISTERS(save, restore)                  \
    asm("push %rbp; mov %rsp, %rbp\n"                              \
        ".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"      \
        "push %\\r\n"                                              \
        ".endr\n"                                                  \
        "sub $4096, %rsp; and $-64, %rsp\n"                        \
        ".irp at, 512, 520, 528, 536, 544, 552, 560, 568\n"        \
        "movq $0, \\at(%rsp)\n"                                    \
        ".endr\n"                                                  \
        "mov $0xe6, %eax; xor %edx, %edx\n" save                   \
        "\ncall flopwise_renew_meter\n"                            \
        "mov $0xe6, %eax; xor %edx, %edx\n" restore                \
        "\nlea -72(%rbp), %rsp\n"                                  \
        ".irp r, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbp\n" \
        "pop %\\r\n"                                               \
        ".endr\n"                                                  \
        "ret")

[[gnu::naked]] void pause_with_avx() {
    FW_RENEW_KEEPING_REGISTERS("xsave (%rsp); vzeroupper", "xrstor (%rsp)");
}

[[gnu::naked]] void pause_with_sse() {
    FW_RENEW_KEEPING_REGISTERS("fxsave (%rsp)", "fxrstor (%rsp)");
}

}  // namespace

Meter make_meter() {
    return {
        WorkMeter::stretch,
        reinterpret_cast<void*>(__builtin_cpu_supports("avx") ? pause_with_avx : pause_with_sse)};
}

#else

namespace {

// Clang ignores this attribute in any other spelling.
__attribute__((aarch64_vector_pcs)) void renew_meter(Meter* meter) noexcept {
    meter->left = next_stretch();
}

}  // namespace

Meter make_meter() {
    return {WorkMeter::stretch, reinterpret_cast<void*>(renew_meter)};
}

#endif

}  // namespace fw::devices::cpu
