// What the parsers of the two forms share.
#pragma once

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "lang/ast.h"
#include "support/function_ref.h"

namespace fw::lang {

/// Counts the levels of a recursion for a scope, and refuses to go too deep.
class Nesting {
public:
    Nesting(int& depth, const Source& source, Span span);
    ~Nesting() { --depth_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

private:
    int& depth_;
};

/// Whether `word` is among the space-separated `words`.
bool is_one_of(std::string_view word, std::string_view words);

class Parser {
protected:
    Parser(const Source& source, std::vector<Token> tokens)
        : source_(source), tokens_(std::move(tokens)) {}

    const Token& peek(std::size_t ahead = 0) const {
        return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
    }
    const Token& next();
    bool accept(std::string_view spelling);
    const Token& expect(std::string_view spelling);
    /// "expected WHAT, found ...", at the next token, or after the last if a line ends between.
    [[noreturn]] void fail_expecting(std::string_view what) const;

    Nesting nest() { return {depth_, source_, peek().span}; }

    /// A node from `start` to the last token taken.
    template <class... Operands>
    Expr node(Expr::Kind kind, const Token& token, Span start, Operands... operands) const {
        Expr expr{kind, token, since(start)};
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
    bool at_keyword_argument() const { return peek().kind == TokenKind::name && peek(1).is("="); }
    Expr keyword_argument(FunctionRef<Expr()> value);

    const Source& source_;

private:
    std::vector<Token> tokens_;
    std::size_t at_ = 0;
    int depth_ = 0;
};

}  // namespace fw::lang
