#include "lang/syntax/parser.h"

#include <algorithm>

namespace fw::lang {

const Lexeme& Parser::next() {
    const Lexeme& token = peek();
    if (token.kind != LexemeKind::end) ++at_;
    return token;
}

bool Parser::accept(std::string_view spelling) {
    if (!peek().is(spelling)) return false;
    next();
    return true;
}

const Lexeme& Parser::expect(std::string_view spelling) {
    if (!peek().is(spelling)) fail_expecting(fmt::format("'{}'", spelling));
    return next();
}

void Parser::fail_expecting(std::string_view what) const {
    const Lexeme& found = peek();
    Span place = found.span;
    if (at_ > 0) {
        const Span last = tokens_[at_ - 1].span;
        if (source_.line_of(last) != source_.line_of(place)) place = {last.end, last.end};
    }
    if (found.kind == LexemeKind::end) source_.fail(place, "expected {}, but the text ends", what);
    if (found.kind == LexemeKind::line_end) {
        source_.fail(place, "expected {}, but the line ends", what);
    }
    source_.fail(place, "expected {}, found '{}'", what, found.text);
}

Span Parser::since(Span start) const {
    return {start.begin, std::max(start.end, tokens_[at_ - 1].span.end)};
}

Expr Parser::binary(std::span<const std::string_view> levels, FunctionRef<Expr()> operand) {
    Expr left = operand();
    for (;;) {
        const auto level = std::ranges::find_if(
            levels, [&](std::string_view operators) { return is_one_of(peek().text, operators); });
        if (level == levels.end()) return left;
        const Span start = left.span;
        left = node(Expr::Kind::chain, peek(), start, std::move(left));
        while (is_one_of(peek().text, *level)) {
            left.operators.push_back(next());
            left.operands.push_back(binary({level + 1, levels.end()}, operand));
        }
        left.span = since(start);
    }
}

std::vector<Expr> Parser::list_until(std::string_view closer, FunctionRef<Expr()> item) {
    std::vector<Expr> items;
    while (!accept(closer)) {
        items.push_back(item());
        if (!accept(",") && !peek().is(closer)) fail_expecting(fmt::format("',' or '{}'", closer));
    }
    return items;
}

Expr Parser::keyword_argument(FunctionRef<Expr()> value) {
    const Lexeme name = next();
    expect("=");
    return node(Expr::Kind::keyword, name, name.span, at_tuple() ? tuple(value) : value());
}

bool Parser::at_tuple() const {
    if (!peek().is("(")) return false;
    int open = 1;
    std::size_t ahead = 1;
    for (; open > 0 && peek(ahead).kind != LexemeKind::end; ++ahead) {
        if (open == 1 && peek(ahead).is(",")) return true;
        if (is_one_of(peek(ahead).text, "( [")) ++open;
        if (is_one_of(peek(ahead).text, ") ]")) --open;
    }
    return open == 0 && ahead == 2;
}

Expr Parser::tuple(FunctionRef<Expr()> item) {
    const Lexeme open = next();
    std::vector<Expr> items = list_until(")", item);
    return {Expr::Kind::list, open, since(open.span), std::move(items)};
}

}  // namespace fw::lang
