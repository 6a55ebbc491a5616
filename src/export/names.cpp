#include "export/names.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/fail.h"
#include "support/text.h"

namespace fw::emit {
namespace {

constexpr std::string_view reserved_words =
    // C and C++.
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await "
    "co_return co_yield compl concept const const_cast consteval constexpr constinit continue "
    "decltype default delete do double dynamic_cast else enum explicit export extern false float "
    "for friend goto if inline int long main mutable namespace new noexcept not not_eq nullptr "
    "operator or or_eq private protected public register reinterpret_cast requires restrict return "
    "short signed sizeof static static_assert static_cast struct switch template this thread_local "
    "throw true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void "
    "volatile while xor xor_eq "
    // Macros and types that a program is likely to have.
    "EOF I INFINITY NAN NO NULL Nil YES complex errno i386 imaginary linux nil noreturn stderr "
    "stdin "
    "stdout unix char8_t char16_t char32_t int8_t int16_t int32_t int64_t size_t uint8_t uint16_t "
    "uint32_t uint64_t wchar_t GLuint "
    // Ours.
    "f32v f64v i32v i64v maskv u32v u64v";

/// Compilers know what these compute, and a program that defined one would break its libraries.
constexpr std::string_view library_functions =
    "abort abs acos acosh asin asinh atan atan2 atanh calloc cbrt ceil conj copysign cos cosh div "
    "erf erfc exit exp exp2 expm1 fabs floor fma fmax fmin fmod free gamma hypot index j0 j1 ldexp "
    "lgamma log log10 log1p log2 logb malloc memcpy memset pow printf rand random read remainder "
    "rint round select signal sin sincos sinh sqrt tan tanh tgamma time trunc write y0 y1";

bool is_among(std::string_view word, std::string_view words) {
    return std::ranges::count(split(words, ' '), word) > 0;
}

bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool is_word_character(char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_';
}

/// As INT32_MAX and GL_ZERO do.
bool looks_like_a_macro(std::string_view name) {
    return name.size() > 3 && name.find('_') < name.size() - 1 &&
           std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
}

bool has_reserved_start(std::string_view name) {
    return name.empty() || !is_letter(name[0]) || lowered(name).starts_with("fw_");
}

}  // namespace

std::string Identifiers::add(std::string_view wanted) {
    std::string name(wanted);
    std::ranges::replace_if(name, std::not_fn(is_word_character), '_');
    if (has_reserved_start(name)) name.insert(0, name.starts_with('_') ? "the" : "the_");
    if (is_among(name, reserved_words) || looks_like_a_macro(name)) name += '_';
    const std::string stem = name.ends_with('_') ? name : name + '_';
    for (int number = 2; !taken_.insert(name).second; ++number)
        name = stem + std::to_string(number);
    return name;
}

void require_export_name(const std::string& name) {
    if (has_reserved_start(name) || !std::ranges::all_of(name, is_word_character)) {
        fail(ErrorKind::argument,
             "the name '{}' will not do: it must start with a letter, but not with fw_, and have "
             "only letters, digits and _",
             name);
    }
    const std::string_view for_double(name.data(), name.size() - (name.ends_with('f') ? 1 : 0));
    if (is_among(name, reserved_words) || is_among(name, library_functions) ||
        is_among(for_double, library_functions))
        fail(ErrorKind::argument, "the name '{}' already has a meaning in C; choose another", name);
}

std::string c_string(std::string_view text) {
    std::string literal = "\"";
    for (const char c : text) {
        // Two question marks may start a trigraph.
        const bool is_special = c == '"' || c == '\\' || (c == '?' && literal.back() == '?');
        if (c == '\n') {
            literal += "\\n";
        } else if (c < ' ' || c > '~') {
            literal += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
        } else {
            literal += fmt::format("{}{}", is_special ? "\\" : "", c);
        }
    }
    return literal + '"';
}

std::string c_lines(std::string_view text) {
    std::vector<std::string> lines;
    for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
        length = std::min(text.find('\n'), text.size() - 1) + 1;
        lines.push_back(c_string(text.substr(0, length)));
    }
    return join(lines, "\n     ");
}

std::string javascript_string(std::string_view text) {
    const std::string json =
        nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
    std::string literal;
    for (const char c : json) literal += c == '<' ? "\\u003c" : std::string(1, c);
    return literal;
}

}  // namespace fw::emit
