#include "lang/syntax/lexer.h"

#include <algorithm>
#include <array>
#include <span>

namespace fw::lang {
namespace {

using namespace std::string_view_literals;

// Longest first.
constexpr std::array function_symbols{
    "<<="sv, ">>="sv, "++"sv, "--"sv, "<<"sv, ">>"sv, "<="sv, ">="sv, "=="sv, "!="sv, "&&"sv,
    "||"sv,  "^^"sv,  "+="sv, "-="sv, "*="sv, "/="sv, "%="sv, "&="sv, "|="sv, "^="sv, "**"sv};
constexpr std::array formula_symbols{"..."sv, "**="sv, "//="sv, "<<="sv, ">>="sv, "**"sv,
                                     "//"sv,  "<<"sv,  ">>"sv,  "<="sv,  ">="sv,  "=="sv,
                                     "!="sv,  "&&"sv,  "||"sv,  "+="sv,  "-="sv,  "*="sv,
                                     "/="sv,  "%="sv,  "&="sv,  "|="sv,  "@="sv,  "@"sv};
constexpr std::string_view single_symbols = "+-*/%<>=!~&|^?:;,.()[]{}#";

/// What word processors and web pages turn ASCII into.
struct Lookalike {
    std::string_view text;
    std::string_view description;
    std::string_view replacement;
};
constexpr std::array<Lookalike, 13> lookalikes{{
    {"\u2212", "a typographic minus", "'-'"},
    {"\u2013", "an en dash", "'-'"},
    {"\u2014", "an em dash", "'-'"},
    {"\u00d7", "a multiplication sign", "'*'"},
    {"\u00b7", "a middle dot", "'*'"},
    {"\u00f7", "a division sign", "'/'"},
    {"\u2264", "a less-or-equal sign", "'<='"},
    {"\u2265", "a greater-or-equal sign", "'>='"},
    {"\u00a0", "a no-break space", "a plain space"},
    {"\u2018", "a typographic quote", "a plain quote"},
    {"\u2019", "a typographic quote", "a plain quote"},
    {"\u201c", "a typographic quote", "a plain quote"},
    {"\u201d", "a typographic quote", "a plain quote"},
}};

bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

bool is_word(char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

class Lexer {
public:
    Lexer(const Source& source, Form form) : source_(source), text_(source.text()), form_(form) {}

    std::vector<Lexeme> run() {
        while (skip_blanks(), at_ < text_.size()) {
            if (peek() == '\n') {
                if (form_ == Form::function || open_brackets_ == 0) {
                    take(LexemeKind::line_end, 1);
                } else {
                    ++at_;
                }
            } else if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) {
                take(LexemeKind::number, number_length());
            } else if (peek() == '"' || (peek() == '\'' && form_ == Form::formula)) {
                take(LexemeKind::text, text_length());
            } else if (is_word(peek())) {
                take(LexemeKind::name, std::ranges::find_if_not(rest(), is_word) - rest().begin());
            } else {
                if (peek() == '(' || peek() == '[') ++open_brackets_;
                if ((peek() == ')' || peek() == ']') && open_brackets_ > 0) --open_brackets_;
                take(LexemeKind::symbol, symbol_length());
            }
        }
        take(LexemeKind::end, 0);
        return std::move(tokens_);
    }

private:
    std::string_view rest() const { return text_.substr(at_); }
    char peek(std::size_t ahead = 0) const {
        return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
    }
    Span span(std::size_t length) const {
        return {static_cast<std::uint32_t>(at_), static_cast<std::uint32_t>(at_ + length)};
    }

    void take(LexemeKind kind, std::size_t length) {
        tokens_.push_back({kind, text_.substr(at_, length), span(length)});
        at_ += length;
    }

    void skip_blanks() {
        for (;;) {
            if (" \t\r\f\v"sv.find(peek()) != std::string_view::npos) {
                ++at_;
            } else if (rest().starts_with("\\\n") || rest().starts_with("\\\r\n")) {
                at_ = text_.find('\n', at_) + 1;
            } else if (rest().starts_with(form_ == Form::formula ? "#" : "//")) {
                at_ = std::min(text_.find('\n', at_), text_.size());
            } else if (form_ == Form::function && rest().starts_with("/*")) {
                const std::size_t close = text_.find("*/", at_ + 2);
                if (close == std::string_view::npos) {
                    source_.fail(span(2), "this comment is never closed");
                }
                at_ = close + 2;
            } else {
                return;
            }
        }
    }

    /// Takes in any letters too, so that `2x` is one bad number and not two good tokens.
    std::size_t number_length() const {
        const bool is_hex = rest().starts_with("0x") || rest().starts_with("0X");
        const std::string_view exponent_marks = is_hex ? "pP" : "eE";
        std::size_t length = 1;
        while (is_word(peek(length)) || peek(length) == '.' ||
               ((peek(length) == '+' || peek(length) == '-') &&
                exponent_marks.find(peek(length - 1)) != std::string_view::npos)) {
            ++length;
        }
        return length;
    }

    /// With its quotes.
    std::size_t text_length() const {
        std::size_t length = 1;
        for (; peek(length) != peek(); length += peek(length) == '\\' ? 2 : 1) {
            if (peek(length) == '\n' || peek(length) == '\0')
                source_.fail(span(1), "this quote is never closed");
        }
        return length + 1;
    }

    std::size_t symbol_length() const {
        using Symbols = std::span<const std::string_view>;
        for (const std::string_view symbol :
             form_ == Form::formula ? Symbols(formula_symbols) : Symbols(function_symbols)) {
            if (rest().starts_with(symbol)) return symbol.size();
        }
        if (single_symbols.find(peek()) == std::string_view::npos) refuse_character();
        return 1;
    }

    [[noreturn]] void refuse_character() const {
        for (const auto& [text, description, replacement] : lookalikes) {
            if (!rest().starts_with(text)) continue;
            source_.fail(span(text.size()), "'{}' is {}; write {} in its place", text, description,
                         replacement);
        }
        const auto byte = static_cast<unsigned char>(peek());
        if (byte >= 0x80) source_.fail(span(1), "only comments may hold characters beyond ASCII");
        if (byte < ' ' || byte == 0x7f) source_.fail(span(1), "unexpected byte 0x{:02x}", byte);
        source_.fail(span(1), "unexpected character '{}'", peek());
    }

    const Source& source_;
    std::string_view text_;
    Form form_;
    std::size_t at_ = 0;
    int open_brackets_ = 0;
    std::vector<Lexeme> tokens_;
};

}  // namespace

Form form_of(std::string_view text) {
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '"') at = std::min(text.find_first_of("\"\n", at + 1), text.size() - 1);
        if (text[at] == '{') return Form::function;
        if (text.substr(at).starts_with("/*")) return Form::function;
        if (text[at] == '#') at = std::min(text.find('\n', at), text.size());
    }
    return Form::formula;
}

std::vector<Lexeme> tokenize(const Source& source, Form form) {
    return Lexer(source, form).run();
}

}  // namespace fw::lang
