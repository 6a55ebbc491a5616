#include "formats/csv_numbers.h"

#include <algorithm>
#include <array>
#include <string>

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
    if (!is_large(real)) return Scalar::of(real);
    if (const std::size_t last = text.find_last_not_of('0'); text[last] == '.')
        text = text.substr(0, last);
    if (std::int64_t whole = 0; reads_whole(text, whole)) return Scalar::of(whole);
    if (std::uint64_t whole = 0; reads_whole(text, whole)) return Scalar::of(whole);
    const Scalar rounded = Scalar::of(real);
    if (text.find_first_of("eE") == std::string_view::npos) return rounded;
    return rounded.to(real < 0 ? DType::int64 : DType::uint64).value_or(rounded);
}

std::optional<Scalar> read_word(std::string_view text) {
    const std::string word = lowered(text);
    if (word == "true" || word == "false") return Scalar::of(word == "true");
    constexpr std::array missing{"na", "n/a", "#n/a", "<na>", "null"};
    return std::ranges::count(missing, word) > 0 ? std::optional(Scalar::of<double>(NAN))
                                                 : std::nullopt;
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

std::string in_ascii(std::string_view text) {
    constexpr std::array<std::pair<std::string_view, char>, 9> lookalikes{{{"\u2212", '-'},
                                                                           {"\u2013", '-'},
                                                                           {"\x96", '-'},
                                                                           {"\u2019", '\''},
                                                                           {"\x92", '\''},
                                                                           {"\u00a0", ' '},
                                                                           {"\u202f", ' '},
                                                                           {"\u2009", ' '},
                                                                           {"\xa0", ' '}}};
    std::string plain;
    while (!text.empty()) {
        std::pair next(text.substr(0, 1), text[0]);
        for (std::size_t i = 0; (text[0] & 0x80) != 0 && i < lookalikes.size(); ++i) {
            if (text.starts_with(lookalikes[i].first)) next = lookalikes[i];
        }
        plain += next.second;
        text.remove_prefix(next.first.size());
    }
    return std::string(trimmed(plain));
}

std::string excerpt(std::string_view text) {
    std::size_t end = 40;
    while (end < std::min<std::size_t>(text.size(), 44) && continues_character(text[end])) ++end;
    return std::string(text.substr(0, end)) + (end < text.size() ? "..." : "");
}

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
