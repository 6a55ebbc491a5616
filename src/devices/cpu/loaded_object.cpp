#include "devices/cpu/loaded_object.h"

#include <dlfcn.h>

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <span>
#include <system_error>
#include <vector>

#include "devices/cpu/elf.h"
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
void relocate(std::byte* image, elf::Relocation::Type type, std::uint64_t from, std::uint64_t to) {
    std::byte* place = image + from;
    const auto low_bits = [&](int scale) { patch(place, (to & 0xfff) >> scale, 10, 12); };
    switch (type) {
        using enum elf::Relocation::Type;
        case x86_pc32:
        case x86_plt32: return patch(place, to - from);
        case x86_gotpcrel:
        case x86_gotpcrelx:
        case x86_rex_gotpcrelx: return patch(place, to + offsetof(Stub, target) - from);
        case arm_call:
        case arm_jump: return patch(place, (to - from) >> 2, 0, 26);
        case arm_page:
            patch(place, (to >> 12) - (from >> 12), 29, 2);
            return patch(place, ((to >> 12) - (from >> 12)) >> 2, 5, 19);
        case arm_add_low:
        case arm_access8_low: return low_bits(0);
        case arm_access16_low: return low_bits(1);
        case arm_access32_low: return low_bits(2);
        case arm_access64_low: return low_bits(3);
        case arm_access128_low: return low_bits(4);
        default: internal_error(fmt::format("LLVM used the relocation {}", static_cast<int>(type)));
    }
}

class Linker {
public:
    explicit Linker(std::string_view object) : object_(object) {
        const auto header = read<elf::Header>(0, sizeof(elf::Header)).at(0);
        sections_ =
            read<elf::Section>(header.sections_offset, header.section_count * sizeof(elf::Section));
        for (elf::Section& section : sections_) {
            if (is_loaded(section)) section.address = place(contents(section), section.alignment);
        }
        const auto table =
            std::ranges::find(sections_, elf::Section::Type::symbols, &elf::Section::type);
        if (table == sections_.end()) internal_error("an object file has no symbols");
        names_ = contents(sections_.at(table->link));
        symbols_ = read<elf::Symbol>(table->offset, table->size);
        for (elf::Symbol& symbol : symbols_) resolve(symbol);
        for (const elf::Section& section : sections_) {
            if (section.type == elf::Section::Type::relocations) apply(section);
        }
    }

    std::vector<std::byte> image;

    std::size_t offset_of(std::string_view name) const {
        for (const elf::Symbol& symbol : symbols_) {
            if (name_of(symbol) == name) return symbol.value;
        }
        internal_error("an object file has no entry");
    }

private:
    static bool is_loaded(const elf::Section& section) {
        return section.type == elf::Section::Type::contents &&
               (section.flags & elf::Section::allocated) != 0;
    }

    template <class T>
    std::vector<T> read(std::size_t offset, std::size_t bytes) const {
        const std::string_view stored = object_.substr(offset, bytes);
        std::vector<T> items(stored.size() / sizeof(T));
        stored.copy(reinterpret_cast<char*>(items.data()), items.size() * sizeof(T));
        return items;
    }

    std::string_view contents(const elf::Section& section) const {
        return object_.substr(section.offset, section.size);
    }

    std::string name_of(const elf::Symbol& symbol) const {
        const std::string_view rest = names_.substr(symbol.name);
        return std::string(rest.substr(0, rest.find('\0')));
    }

    std::size_t place(std::span<const char> bytes, std::size_t alignment) {
        while (alignment > 1 && image.size() % alignment != 0) image.emplace_back();
        const std::size_t offset = image.size();
        std::ranges::copy(std::as_bytes(bytes), std::back_inserter(image));
        return offset;
    }

    void resolve(elf::Symbol& symbol) {
        if (symbol.section != elf::Symbol::undefined) {
            if (symbol.section < sections_.size())
                symbol.value += sections_[symbol.section].address;
        } else if (symbol.name != 0) {
            const Stub stub{.target = dlsym(RTLD_DEFAULT, name_of(symbol).c_str())};
            if (stub.target == nullptr) internal_error("generated code calls " + name_of(symbol));
            symbol.value = place({reinterpret_cast<const char*>(&stub), sizeof stub}, sizeof stub);
        }
    }

    void apply(const elf::Section& relocations) {
        const elf::Section& section = sections_.at(relocations.info);
        if (!is_loaded(section)) return;
        for (const auto& entry : read<elf::Relocation>(relocations.offset, relocations.size)) {
            relocate(image.data(), entry.type, section.address + entry.offset,
                     symbols_.at(entry.symbol).value + entry.addend);
        }
    }

    std::string_view object_;
    std::string_view names_;
    std::vector<elf::Section> sections_;
    std::vector<elf::Symbol> symbols_;
};

[[noreturn]] void refuse_memory() {
    fail(ErrorKind::device, "the system gives no executable memory: {}",
         std::generic_category().message(errno));
}

}  // namespace

LoadedObject::LoadedObject(std::string_view object, std::string_view entry_symbol) {
    const Linker linker(object);
    const std::size_t size = linker.image.size();
    // Never writable and executable at once, which macOS forbids. MAP_JIT would be the other way,
    // but its switch belongs to the thread, and so to the host.
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) refuse_memory();
    image_.reset(static_cast<std::byte*>(pages), [size](std::byte* start) { munmap(start, size); });
    std::ranges::copy(linker.image, image_.get());
    if (mprotect(pages, size, PROT_READ | PROT_EXEC) != 0) refuse_memory();
    __builtin___clear_cache(static_cast<char*>(pages), static_cast<char*>(pages) + size);
    entry_ = image_.get() + linker.offset_of(entry_symbol);
}

}  // namespace fw::devices::cpu
