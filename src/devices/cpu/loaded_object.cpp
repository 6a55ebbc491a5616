#include "devices/cpu/loaded_object.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <span>
#include <system_error>
#include <vector>

#include "support/fail.h"

namespace fw::devices::cpu {
namespace {

/// A jump to a function of the C library, which may be out of a direct call's reach. LLVM calls
/// memcpy, and on old processors floor and fma.
struct Stub {
#if defined(__x86_64__)
    std::array<std::uint8_t, 8> code{0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc};  // jmp *target(%rip)
#else
    std::array<std::uint32_t, 2> code{0x58000050, 0xd61f0200};  // ldr x16, target; br x16
#endif
    void* target = nullptr;
};

/// Replaces `width` bits of the 32 at `place`, from bit `first`.
void patch(std::byte* place, std::uint64_t value, int first = 0, int width = 32) {
    const std::uint64_t mask = ((std::uint64_t{1} << width) - 1) << first;
    std::uint32_t word = 0;
    std::memcpy(&word, place, sizeof word);
    word = (word & ~mask) | (value << first & mask);
    std::memcpy(place, &word, sizeof word);
}

/// The image starts on a page, so offsets in it serve as addresses.
void relocate(std::byte* image, std::uint32_t type, std::uint64_t from, std::uint64_t to) {
    std::byte* place = image + from;
    const auto low_bits = [&](int scale) { patch(place, (to & 0xfff) >> scale, 10, 12); };
    switch (type) {
        case R_X86_64_PC32:
        case R_X86_64_PLT32: return patch(place, to - from);
        case R_X86_64_GOTPCREL:
        case R_X86_64_GOTPCRELX:
        case R_X86_64_REX_GOTPCRELX: return patch(place, to + offsetof(Stub, target) - from);
        case R_AARCH64_CALL26:
        case R_AARCH64_JUMP26: return patch(place, (to - from) >> 2, 0, 26);
        case R_AARCH64_ADR_PREL_PG_HI21:
            patch(place, (to >> 12) - (from >> 12), 29, 2);
            return patch(place, ((to >> 12) - (from >> 12)) >> 2, 5, 19);
        case R_AARCH64_ADD_ABS_LO12_NC:
        case R_AARCH64_LDST8_ABS_LO12_NC: return low_bits(0);
        case R_AARCH64_LDST16_ABS_LO12_NC: return low_bits(1);
        case R_AARCH64_LDST32_ABS_LO12_NC: return low_bits(2);
        case R_AARCH64_LDST64_ABS_LO12_NC: return low_bits(3);
        case R_AARCH64_LDST128_ABS_LO12_NC: return low_bits(4);
        default: internal_error(fmt::format("LLVM used the relocation {}", type));
    }
}

class Linker {
public:
    explicit Linker(std::string_view object) : object_(object) {
        const auto header = read<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr)).at(0);
        sections_ = read<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
        for (Elf64_Shdr& section : sections_) {
            if (is_loaded(section))
                section.sh_addr = place(contents(section), section.sh_addralign);
        }
        const auto table = std::ranges::find(sections_, SHT_SYMTAB, &Elf64_Shdr::sh_type);
        if (table == sections_.end()) internal_error("an object file has no symbols");
        names_ = contents(sections_.at(table->sh_link));
        symbols_ = read<Elf64_Sym>(table->sh_offset, table->sh_size);
        for (Elf64_Sym& symbol : symbols_) resolve(symbol);
        for (const Elf64_Shdr& section : sections_) {
            if (section.sh_type == SHT_RELA) apply(section);
        }
    }

    std::vector<std::byte> image;

    std::size_t offset_of(std::string_view name) const {
        for (const Elf64_Sym& symbol : symbols_) {
            if (name_of(symbol) == name) return symbol.st_value;
        }
        internal_error("an object file has no entry");
    }

private:
    static bool is_loaded(const Elf64_Shdr& section) {
        return section.sh_type == SHT_PROGBITS && (section.sh_flags & SHF_ALLOC) != 0;
    }

    template <class T>
    std::vector<T> read(std::size_t offset, std::size_t bytes) const {
        const std::string_view stored = object_.substr(offset, bytes);
        std::vector<T> items(stored.size() / sizeof(T));
        stored.copy(reinterpret_cast<char*>(items.data()), items.size() * sizeof(T));
        return items;
    }

    std::string_view contents(const Elf64_Shdr& section) const {
        return object_.substr(section.sh_offset, section.sh_size);
    }

    std::string name_of(const Elf64_Sym& symbol) const {
        const std::string_view rest = names_.substr(symbol.st_name);
        return std::string(rest.substr(0, rest.find('\0')));
    }

    std::size_t place(std::span<const char> bytes, std::size_t alignment) {
        while (alignment > 1 && image.size() % alignment != 0) image.emplace_back();
        const std::size_t offset = image.size();
        std::ranges::copy(std::as_bytes(bytes), std::back_inserter(image));
        return offset;
    }

    void resolve(Elf64_Sym& symbol) {
        if (symbol.st_shndx != SHN_UNDEF) {
            if (symbol.st_shndx < sections_.size())
                symbol.st_value += sections_[symbol.st_shndx].sh_addr;
        } else if (symbol.st_name != 0) {
            const Stub stub{.target = dlsym(RTLD_DEFAULT, name_of(symbol).c_str())};
            if (stub.target == nullptr) internal_error("generated code calls " + name_of(symbol));
            symbol.st_value =
                place({reinterpret_cast<const char*>(&stub), sizeof stub}, sizeof stub);
        }
    }

    void apply(const Elf64_Shdr& relocations) {
        const Elf64_Shdr& section = sections_.at(relocations.sh_info);
        if (!is_loaded(section)) return;
        for (const auto& entry : read<Elf64_Rela>(relocations.sh_offset, relocations.sh_size)) {
            relocate(image.data(), ELF64_R_TYPE(entry.r_info), section.sh_addr + entry.r_offset,
                     symbols_.at(ELF64_R_SYM(entry.r_info)).st_value + entry.r_addend);
        }
    }

    std::string_view object_;
    std::string_view names_;
    std::vector<Elf64_Shdr> sections_;
    std::vector<Elf64_Sym> symbols_;
};

[[noreturn]] void refuse_memory() {
    fail(ErrorKind::device, "the system gives no executable memory: {}",
         std::generic_category().message(errno));
}

}  // namespace

LoadedObject::LoadedObject(std::string_view object, std::string_view entry_symbol) {
    const Linker linker(object);
    const std::size_t size = linker.image.size();
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) refuse_memory();
    image_.reset(static_cast<std::byte*>(pages), [size](std::byte* start) { munmap(start, size); });
    std::ranges::copy(linker.image, image_.get());
    if (mprotect(pages, size, PROT_READ | PROT_EXEC) != 0) refuse_memory();
    __builtin___clear_cache(static_cast<char*>(pages), static_cast<char*>(pages) + size);
    entry_ = image_.get() + linker.offset_of(entry_symbol);
}

}  // namespace fw::devices::cpu
