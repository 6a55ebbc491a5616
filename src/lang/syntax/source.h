#pragma once

#include <flopwise/ast.h>
#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fw::lang {

using ast::Span;

/// As ir::Inst has it.
inline std::uint32_t origin_of(Span span) {
    return span.end == 0 ? 0 : span.begin + 1;
}

inline Span span_at(std::uint32_t origin) {
    return {origin == 0 ? 0 : origin - 1, origin};
}

/// As some editors save it, a text starts with a byte-order mark.
std::string without_mark(std::string text);

/// A kernel's text, and the errors that point into it. Lexemes refer to it, so it never moves.
class Source {
public:
    /// With no name, there is no text to point into.
    Source(std::string name, std::string text, std::vector<ast::Excerpt> excerpts = {});
    explicit Source(const Source&) = default;
    Source& operator=(const Source&) = delete;

    std::string_view text() const { return text_; }
    std::string_view text(Span span) const {
        return text().substr(span.begin, span.end - span.begin);
    }
    /// Cut short, so that a long expression does not fill a message.
    std::string_view excerpt(Span span) const { return text(span).substr(0, 40); }
    /// Counted from 1.
    std::uint32_t line_of(Span span) const;

    /// The message, after the place's name and before its line with a caret under the span.
    std::string annotate(Span span, std::string_view message) const;

    template <class... Args>
    [[noreturn]] void fail(Span span, fmt::format_string<Args...> format, Args&&... args) const {
        throw_error(span, fmt::format(format, std::forward<Args>(args)...));
    }

private:
    const ast::Excerpt& excerpt_at(Span span) const;
    /// From 0, in the whole text.
    std::size_t line_at(std::uint32_t offset) const;
    [[noreturn]] void throw_error(Span span, std::string_view message) const;

    std::string name_;
    std::string text_;
    std::vector<ast::Excerpt> excerpts_;
    std::vector<std::uint32_t> line_starts_;
};

}  // namespace fw::lang
