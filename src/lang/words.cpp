#include "lang/words.h"

#include <algorithm>
#include <set>

#include "lang/syntax/lexer.h"
#include "lang/syntax/parser.h"

namespace fw::lang {
namespace {

std::string unquoted(std::string_view literal) {
    std::string word;
    for (std::size_t i = 1; i + 1 < literal.size(); ++i)
        word += literal[literal[i] == '\\' ? ++i : i];
    return word;
}

/// Whether what stands beside a comparison leaves its operand alone, as `+` would not.
bool is_boundary(const Lexeme& token) {
    return token.kind == LexemeKind::line_end || token.kind == LexemeKind::end ||
           is_one_of(token.text, "( ) [ ] , ; = and or not if else");
}

}  // namespace

NumberedWords number_words(const std::string& name, const std::string& text) {
    NumberedWords numbered{text, {}};
    if (text.find_first_of("\"'") == std::string::npos || form_of(text) != Form::formula)
        return numbered;
    const Source source(name, without_mark(text));
    const std::vector<Lexeme> tokens = tokenize(source, Form::formula);
    numbered.text = source.text();
    std::set<const Lexeme*> compared;
    for (std::size_t i = 1; i + 2 < tokens.size(); ++i) {
        const bool is_word_first = tokens[i - 1].kind == LexemeKind::text;
        const Lexeme& word = tokens[is_word_first ? i - 1 : i + 1];
        const Lexeme& column = tokens[is_word_first ? i + 1 : i - 1];
        if (!is_one_of(tokens[i].text, "== !=") || word.kind != LexemeKind::text ||
            column.kind != LexemeKind::name)
            continue;
        if ((i > 1 && !is_boundary(tokens[i - 2])) || !is_boundary(tokens[i + 2]))
            source.fail(word.span,
                        "put this comparison in parentheses, as in (kind == \"call\") & (x > 0)");
        std::vector<std::string>& words = numbered.by_column[std::string(column.text)];
        const std::size_t place = std::ranges::find(words, unquoted(word.text)) - words.begin();
        if (place == words.size()) words.push_back(unquoted(word.text));
        const std::string number = fmt::format("{:<{}}", place, word.text.size());
        if (number.size() > word.text.size())
            source.fail(word.span, "put a string this short among the column's first hundred");
        numbered.text.replace(word.span.begin, number.size(), number);
        compared.insert(&column);
    }
    for (const Lexeme& token : tokens) {
        if (token.kind == LexemeKind::name && numbered.by_column.contains(token.text) &&
            !compared.contains(&token))
            source.fail(
                token.span,
                "'{}' is compared with text elsewhere, so it can only be compared with text",
                token.text);
    }
    return numbered;
}

}  // namespace fw::lang
