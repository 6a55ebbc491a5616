#include "formats/csv_records.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "formats/encoding.h"
#include "support/text.h"

namespace fw::formats {

std::string_view Cell::content() const {
    return is_quoted() ? trimmed(raw.substr(1, raw.size() - 2)) : raw;
}

std::string Cell::text() const {
    if (!is_quoted()) return as_utf8(raw);
    std::string single;
    for (std::size_t i = 1; i + 1 < raw.size(); i += raw[i] == '"' && raw[i + 1] == '"' ? 2 : 1)
        single += raw[i];
    return as_utf8(single);
}

void Records::skip_quoted() {
    do {
        const std::size_t close = text_.find('"', at_ + 1);
        is_unclosed_ = close == std::string_view::npos;
        at_ = is_unclosed_ ? text_.size() : close + 1;
    } while (at_ < text_.size() && text_[at_] == '"');
}

std::size_t Records::end_of_cell(std::size_t at) const {
    using Bytes [[gnu::vector_size(16)]] = char;
    const char other = separator_ == ' ' ? '\t' : separator_;
    const auto ends = [&](auto letters) {
        return (letters == separator_) | (letters == other) | (letters == '\n') | (letters == '\r');
    };
    for (Bytes letters{}; at + sizeof letters <= text_.size(); at += sizeof letters) {
        std::memcpy(&letters, &text_[at], sizeof letters);
        const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(ends(letters));
        if ((low | high) != 0)
            return at + (std::countr_zero(low) + (low == 0 ? std::countr_zero(high) : 0)) / 8;
    }
    while (at < text_.size() && ends(text_[at]) == 0) ++at;
    return at;
}

bool Records::take_cell() {
    const std::size_t size = text_.size();
    while (at_ < size && is_padding(text_[at_])) ++at_;
    const std::size_t first = at_;
    if (at_ < size && text_[at_] == '"') skip_quoted();
    at_ = end_of_cell(at_);
    std::size_t last = at_;
    while (last > first && is_padding(text_[last - 1])) --last;
    if (last > first || separator_ != ' ')
        cells_.emplace_back().raw = {text_.data() + first, last - first};
    if (at_ == size) return false;
    const char ending = text_[at_++];
    return ending != '\n' && ending != '\r';
}

bool Records::next() {
    // DOS ends a file with Ctrl-Z.
    while (at_ < text_.size() && text_.substr(at_) != "\x1a") {
        start_ = at_;
        cells_.clear();
        while (take_cell()) {
        }
        // A lone pair of quotes is how a table of one column shows an empty cell.
        const auto has_content = [&](const Cell& cell) {
            return !(cells_.size() == 1 ? cell.raw : cell.content()).empty();
        };
        if (std::ranges::any_of(cells_, has_content)) return true;
    }
    return false;
}

std::size_t count_line_ends(std::string_view text) {
    std::size_t count = 0;
    for (std::size_t at = text.find('\n'); at != std::string_view::npos;
         at = text.find('\n', at + 1))
        ++count;
    for (std::size_t at = text.find('\r'); at != std::string_view::npos;
         at = text.find('\r', at + 1))
        count += at + 1 < text.size() && text[at + 1] == '\n' ? 0 : 1;
    return count;
}

}  // namespace fw::formats
