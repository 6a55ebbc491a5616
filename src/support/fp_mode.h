#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace fw {

/// Selects IEEE arithmetic for a scope (round to nearest, subnormals kept, no traps) and then gives
/// the host its own mode back. Hosts linked with -ffast-math flush subnormals, for one.
class IeeeMode {
public:
    IeeeMode() : saved_(read()) {
        if (differs()) write(ieee);
    }
    ~IeeeMode() {
        if (differs()) write(saved_);
    }
    IeeeMode(const IeeeMode&) = delete;
    IeeeMode& operator=(const IeeeMode&) = delete;

private:
#if defined(__x86_64__)
    static constexpr std::uint64_t ieee = 0x1f80;
    static constexpr std::uint64_t sticky_flags = 0x3f;
    static std::uint64_t read() { return _mm_getcsr(); }
    static void write(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
    static constexpr std::uint64_t ieee = 0;
    static constexpr std::uint64_t sticky_flags = 0;
    static std::uint64_t read() {
        std::uint64_t mode = 0;
        asm volatile("mrs %0, fpcr" : "=r"(mode));
        return mode;
    }
    static void write(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "flopwise runs on x86-64 and arm64"
#endif

    bool differs() const { return (saved_ & ~sticky_flags) != ieee; }

    std::uint64_t saved_;
};

}  // namespace fw
