#include "formats/csv_numbers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "formats/encoding.h"
#include "support/numbers.h"
#include "support/text.h"

namespace fw::formats {
namespace {

template <class T>
bool reads_whole(std::string_view text, T& value) {
    const auto [stop, error] = parse_number(text, value);
    return error == std::errc() && stop == text.data() + text.size();
}

std::optional<Scalar> read_plain(std::string_view text) {
    double real = 0;
    if (!reads_whole(text, real)) return std::nullopt;
    if (std::abs(real) >= 0x1p53) {
        if (std::int64_t whole = 0; reads_whole(text, whole)) return Scalar::of(whole);
        if (std::uint64_t whole = 0; reads_whole(text, whole)) return Scalar::of(whole);
    }
    return Scalar::of(real);
}

std::optional<Scalar> read_word(std::string_view text) {
    const std::string word = lowered(text);
    if (word == "true" || word == "false") return Scalar::of(word == "true");
    constexpr std::array missing{"na", "n/a", "#n/a", "<na>", "null"};
    return std::ranges::count(missing, word) > 0 ? std::optional(Scalar::of<double>(NAN))
                                                 : std::nullopt;
}

std::string in_ascii(std::string_view text) {
    std::string plain = as_utf8(text);
    constexpr std::array<std::array<std::string_view, 2>, 6> lookalikes{{{"\u2212", "-"},
                                                                         {"\u2013", "-"},
                                                                         {"\u00a0", " "},
                                                                         {"\u202f", " "},
                                                                         {"\u2009", " "},
                                                                         {"\u2019", "'"}}};
    for (const auto& [fancy, ascii] : lookalikes) {
        for (std::size_t at = plain.find(fancy); at != std::string::npos;
             at = plain.find(fancy, at))
            plain.replace(at, fancy.size(), ascii);
    }
    return std::string(trimmed(plain));
}

/// Takes the marks out of the whole part, if they stand between groups of three digits.
bool ungroup(std::string& whole, char mark) {
    const std::size_t first = whole.find_first_of(std::string{mark, ' ', '\''});
    if (first == std::string::npos) return true;
    const std::vector<std::string_view> groups =
        split(std::string_view(whole).substr(whole[0] == '-' ? 1 : 0), whole[first]);
    const auto are_digits = [](std::string_view group) {
        return !group.empty() && group.find_first_not_of("0123456789") == std::string_view::npos;
    };
    if (!std::ranges::all_of(groups, are_digits) || groups[0].size() > 3 || groups[0][0] == '0' ||
        std::ranges::any_of(std::span(groups).subspan(1),
                            [](std::string_view group) { return group.size() != 3; }))
        return false;
    std::erase(whole, char{whole[first]});
    return true;
}

}  // namespace

std::optional<Scalar> read_cell(std::string_view text, char decimal_mark) {
    // Well above any number's, and it bounds the work on a cell of text.
    constexpr std::size_t longest = 1100;
    if (decimal_mark == '.' || text.find('.') == std::string_view::npos) {
        if (const auto plain = read_plain(text)) return plain;
    }
    if (text.size() > longest) return std::nullopt;
    if (const auto word = read_word(text)) return word;
    std::string plain = in_ascii(text);
    if (plain.starts_with('+') && !plain.starts_with("+-")) plain.erase(0, 1);
    const std::size_t mark = plain.find(decimal_mark);
    std::string whole = plain.substr(0, mark);
    if (!ungroup(whole, decimal_mark == '.' ? ',' : '.')) return std::nullopt;
    return read_plain(mark == std::string::npos ? whole : whole + '.' + plain.substr(mark + 1));
}

}  // namespace fw::formats
