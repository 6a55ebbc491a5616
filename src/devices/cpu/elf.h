// As much of little-endian ELF64 as a kernel's object file needs. macOS has no <elf.h>.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace fw::devices::cpu::elf {

struct Header {
    std::array<std::byte, 40> unused;
    std::uint64_t sections_offset;
    std::array<std::byte, 12> also_unused;
    std::uint16_t section_count;
    std::uint16_t names_section;
};

struct Section {
    enum class Type : std::uint32_t {  // NOLINT(performance-enum-size): the format sets it
        contents = 1,
        symbols = 2,
        relocations = 4
    };  // NOLINT(performance-enum-size)
    static constexpr std::uint64_t allocated = 2;

    std::uint32_t name;
    Type type;
    std::uint64_t flags;
    std::uint64_t address;
    std::uint64_t offset;
    std::uint64_t size;
    /// For symbols, the section of their names.
    std::uint32_t link;
    /// For relocations, the section that they change.
    std::uint32_t info;
    std::uint64_t alignment;
    std::uint64_t entry_size;
};

struct Symbol {
    static constexpr std::uint16_t undefined = 0;

    std::uint32_t name;
    std::uint16_t kind_and_visibility;
    std::uint16_t section;
    std::uint64_t value;
    std::uint64_t size;
};

struct Relocation {
    enum class Type : std::uint32_t {  // NOLINT(performance-enum-size)
        x86_pc32 = 2,
        x86_plt32 = 4,
        x86_gotpcrel = 9,
        x86_gotpcrelx = 41,
        x86_rex_gotpcrelx = 42,
        arm_page = 275,
        arm_add_low = 277,
        arm_access8_low = 278,
        arm_jump = 282,
        arm_call = 283,
        arm_access16_low = 284,
        arm_access32_low = 285,
        arm_access64_low = 286,
        arm_access128_low = 299,
    };

    std::uint64_t offset;
    Type type;
    std::uint32_t symbol;
    std::int64_t addend;
};

static_assert(sizeof(Header) == 64 && sizeof(Section) == 64 && sizeof(Symbol) == 24 &&
              sizeof(Relocation) == 24);

}  // namespace fw::devices::cpu::elf
