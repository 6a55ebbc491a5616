#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "lang/syntax/source.h"

namespace fw::lang {

enum class Form : std::uint8_t { formula, function };

/// Text with a brace outside its comments is in function form.
Form form_of(std::string_view text);

enum class LexemeKind : std::uint8_t { name, number, text, symbol, line_end, end };

struct Lexeme {
    LexemeKind kind = LexemeKind::end;
    std::string_view text;
    /// Where errors point. For a token that came from a macro, that is the macro's use.
    Span span;

    bool is(std::string_view spelling) const { return text == spelling; }
    operator ast::Token() const { return {std::string(text), span}; }
};

/// Ends with an `end` token. A formula has no line ends inside parentheses.
std::vector<Lexeme> tokenize(const Source& source, Form form);

/// Obeys the `#` lines of function form, expands its macros and drops its line ends.
std::vector<Lexeme> preprocess(const Source& source, const std::vector<Lexeme>& tokens);

/// That of an `#if`, whose macros have been expanded. As in C, any other name is 0.
bool evaluate_condition(const Source& source, std::vector<Lexeme> tokens);

}  // namespace fw::lang
