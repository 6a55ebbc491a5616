#include "lang/parser.h"

#include <algorithm>

#include "lang/limits.h"

namespace fw::lang {

Nesting::Nesting(int& depth, const Source& source, Span span) : depth_(depth) {
    if (depth == most_nesting) source.fail(span, "this is nested over {} deep", most_nesting);
    ++depth;
}

bool is_one_of(std::string_view word, std::string_view words) {
    for (std::size_t start = 0; start < words.size();) {
        const std::size_t stop = std::min(words.find(' ', start), words.size());
        if (words.substr(start, stop - start) == word) return true;
        start = stop + 1;
    }
    return false;
}

const Token& Parser::next() {
    const Token& token = peek();
    if (token.kind != TokenKind::end) ++at_;
    return token;
}

bool Parser::accept(std::string_view spelling) {
    if (!peek().is(spelling)) return false;
    next();
    return true;
}

const Token& Parser::expect(std::string_view spelling) {
    if (!peek().is(spelling)) fail_expecting(fmt::format("'{}'", spelling));
    return next();
}

void Parser::fail_expecting(std::string_view what) const {
    const Token& found = peek();
    Span place = found.span;
    if (at_ > 0) {
        const Span last = tokens_[at_ - 1].span;
        if (source_.line_of(last) != source_.line_of(place)) place = {last.end, last.end};
    }
    if (found.kind == TokenKind::end) source_.fail(place, "expected {}, but the text ends", what);
    if (found.kind == TokenKind::line_end) {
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
    const Token name = next();
    expect("=");
    if (!peek().is("(")) return node(Expr::Kind::keyword, name, name.span, value());
    const Token open = next();
    std::vector<Expr> items = list_until(")", value);
    return node(Expr::Kind::keyword, name, name.span,
                Expr{Expr::Kind::list, open, since(open.span), std::move(items)});
}

}  // namespace fw::lang
