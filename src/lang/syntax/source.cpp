#include "lang/syntax/source.h"

#include <algorithm>

#include "lang/syntax/limits.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::lang {
namespace {

/// How much of a long line is shown on each side of the caret.
constexpr std::size_t context_bytes = 72;

std::size_t characters_in(std::string_view text) {
    return text.size() - std::ranges::count_if(text, continues_character);
}

}  // namespace

std::string without_mark(std::string text) {
    if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
    return text;
}

Source::Source(std::string name, std::string text, std::vector<ast::Excerpt> excerpts)
    : name_(std::move(name)),
      text_(std::move(text)),
      excerpts_(std::move(excerpts)),
      line_starts_{0} {
    excerpts_.insert(excerpts_.begin(), {0, name_});
    if (text_.size() > most_source_bytes) {
        fw::fail(ErrorKind::kernel, "{} has {} bytes; the limit is {}", name_, text_.size(),
                 most_source_bytes);
    }
    for (std::uint32_t i = 0; i < text_.size(); ++i) {
        if (text_[i] == '\r' && text_[i + 1] != '\n') text_[i] = '\n';
        if (text_[i] == '\n') line_starts_.push_back(i + 1);
    }
}

const ast::Excerpt& Source::excerpt_at(Span span) const {
    return std::ranges::upper_bound(excerpts_, span.begin, {}, &ast::Excerpt::begin)[-1];
}

std::size_t Source::line_at(std::uint32_t offset) const {
    return std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin() - 1;
}

std::uint32_t Source::line_of(Span span) const {
    const ast::Excerpt& excerpt = excerpt_at(span);
    return excerpt.first_line + line_at(span.begin) - line_at(excerpt.begin);
}

std::string Source::annotate(Span span, std::string_view message) const {
    if (name_.empty()) return std::string(message);
    const std::uint32_t number = line_of(span);
    const std::size_t start = line_starts_[line_at(span.begin)];
    const std::size_t stop = std::min(text_.find_first_of("\r\n", span.begin), text_.size());

    std::size_t first = span.begin - std::min<std::size_t>(span.begin - start, context_bytes);
    std::size_t last = std::min(stop, span.begin + context_bytes);
    while (first > start && continues_character(text_[first])) --first;
    while (last < stop && continues_character(text_[last])) ++last;
    const std::string before =
        (first > start ? "..." : "") + text_.substr(first, span.begin - first);
    const std::string after = text_.substr(span.begin, last - span.begin);
    std::string line = before + after + (last < stop ? "..." : "");
    std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' '; }, ' ');

    const std::size_t marked = characters_in(after.substr(0, span.end - span.begin));
    const std::size_t column = characters_in(text().substr(start, span.begin - start)) + 1;
    return fmt::format("{}:{}:{}: {}\n{:>5} | {}\n      | {}^{}", excerpt_at(span).file, number,
                       column, message, number, line, std::string(characters_in(before), ' '),
                       std::string(std::max<std::size_t>(marked, 1) - 1, '~'));
}

void Source::throw_error(Span span, std::string_view message) const {
    throw Error(ErrorKind::kernel, annotate(span, message));
}

}  // namespace fw::lang
