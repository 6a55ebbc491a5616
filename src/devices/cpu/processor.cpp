#include "devices/cpu/processor.h"

#include <array>
#include <fstream>

#include <unistd.h>
#include <algorithm>
#include "support/fail.h"
#include "support/process.h"

#if defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace fw::devices::cpu {

using codegen::llvm::Isa;

Isa host_isa() {
#if defined(__x86_64__)
    // Every processor with AVX2 and FMA also has F16C.
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Isa::sse2;
    const bool has_avx512 = __builtin_cpu_supports("avx512bw") &&
                            __builtin_cpu_supports("avx512dq") &&
                            __builtin_cpu_supports("avx512vl");
    return has_avx512 ? Isa::avx512 : Isa::avx2;
#else
    return Isa::neon;
#endif
}

Isa chosen_isa() {
    const Isa host = host_isa();
    const auto wanted = environment("FLOPWISE_CPU_ISA");
    if (!wanted || *wanted == name_of(host)) return host;
    for (const Isa older : {Isa::sse2, Isa::avx2}) {
        if (host != Isa::neon && older < host && *wanted == name_of(older)) return older;
    }
    fail(ErrorKind::argument, "FLOPWISE_CPU_ISA is '{}', which this processor, with {}, cannot run",
         *wanted, name_of(host));
}

std::string_view name_of(Isa isa) {
    constexpr std::array names{"sse2", "avx2", "avx512", "neon"};
    return names[static_cast<std::size_t>(isa)];
}

std::string processor_name() {
#if defined(__APPLE__)
    std::array<char, 128> brand{};
    std::size_t size = brand.size() - 1;
    if (sysctlbyname("machdep.cpu.brand_string", brand.data(), &size, nullptr, 0) == 0)
        return brand.data();
#endif
    std::ifstream lines("/proc/cpuinfo");
    for (std::string line; std::getline(lines, line);) {
        const std::size_t colon = line.find(": ");
        if (line.starts_with("model name") && colon != std::string::npos)
            return line.substr(colon + 2);
    }
    return "CPU";
}

std::size_t second_cache_bytes() {
    long bytes = 0;
#if defined(_SC_LEVEL2_CACHE_SIZE)
    bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
#elif defined(__APPLE__)
    std::size_t size = sizeof bytes;
    sysctlbyname("hw.l2cachesize", &bytes, &size, nullptr, 0);
#endif
    return bytes > 0 ? std::clamp(bytes, 256L << 10, 2L << 20) : 512 << 10;
}

}  // namespace fw::devices::cpu
