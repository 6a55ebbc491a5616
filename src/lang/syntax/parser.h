// What the parsers of the two forms share.
#pragma once

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "lang/syntax/lexer.h"
#include "lang/syntax/tree.h"
#include "support/function_ref.h"

namespace fw::lang {

class Parser {
protected:
    Parser(const Source& source, std::vector<Lexeme> tokens)
        : source_(source), tokens_(std::move(tokens)) {}

    const Lexeme& peek(std::size_t ahead = 0) const {
        return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
    }
    const Lexeme& next();
    bool accept(std::string_view spelling);
    const Lexeme& expect(std::string_view spelling);
    /// "expected WHAT, found ...", at the next token, or after the last if a line ends between.
    [[noreturn]] void fail_expecting(std::string_view what) const;

    Nesting nest() { return {depth_, source_, peek().span}; }

    /// A node from `start` to the last token taken.
    template <class... Operands>
    Expr node(Expr::Kind kind, Token token, Span start, Operands... operands) const {
        Expr expr{kind, std::move(token), since(start)};
        (expr.operands.push_back(std::move(operands)), ...);
        return expr;
    }
    Span since(Span start) const;

    /// Left-associative binary operators. Each level lists its operators; the loosest is first.
    /// A run of one level is one node, so that a sum of 10,000 terms is not 10,000 deep.
    Expr binary(std::span<const std::string_view> levels, FunctionRef<Expr()> operand);

    /// Items separated by commas, up to and including `closer`.
    std::vector<Expr> list_until(std::string_view closer, FunctionRef<Expr()> item);
    /// `name=value` or `name=(values...)`.
    bool at_keyword_argument() const { return peek().kind == LexemeKind::name && peek(1).is("="); }
    Expr keyword_argument(FunctionRef<Expr()> value);
    /// Whether a parenthesis opens here that holds a comma of its own, or nothing.
    bool at_tuple() const;
    Expr tuple(FunctionRef<Expr()> item);

    const Source& source_;

private:
    std::vector<Lexeme> tokens_;
    std::size_t at_ = 0;
    int depth_ = 0;
};

}  // namespace fw::lang
