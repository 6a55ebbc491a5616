#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fw::lang {

/// A stretch of the text, in bytes.
struct Span {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;

    /// As ir::Inst has it.
    std::uint32_t origin() const { return begin + 1; }
};

/// A kernel's text, and the errors that point into it. Tokens refer to it, so it never moves.
class Source {
public:
    Source(std::string name, std::string text);
    Source(const Source&) = delete;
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
    [[noreturn]] void throw_error(Span span, std::string_view message) const;

    std::string name_;
    std::string text_;
    std::vector<std::uint32_t> line_starts_;
};

}  // namespace fw::lang
