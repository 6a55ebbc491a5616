#include "lang/syntax/tree.h"

#include <algorithm>
#include <array>

#include "lang/syntax/limits.h"
#include "support/fail.h"

namespace fw::lang {
namespace {

class Validator {
public:
    explicit Validator(const Module& module) : module_(module) {}

    void run() {
        require(!module_.functions.empty(), "there is no function");
        for (const Declaration& global : module_.globals) visit(global, is_python_);
        for (const ast::Struct& type : module_.structs) {
            require(!type.fields.empty(), "a struct has no fields");
            visit(type.name.span);
            for (const Declaration& field : type.fields) visit(field, false);
        }
        require(std::ranges::is_sorted(module_.excerpts, {}, &ast::Excerpt::begin),
                "the excerpts are out of order");
        for (const ast::Function& function : module_.functions) visit(function);
    }

private:
    static void require(bool holds, std::string_view problem) {
        if (!holds) fail(ErrorKind::kernel, "the syntax tree is malformed: {}", problem);
    }

    void visit(Span span) const {
        require(span.begin <= span.end && span.end <= module_.text.size(),
                "a span is outside the text");
    }

    void visit(const ast::Function& function) {
        const bool is_generic = function.result.is_inferred();
        require(is_python_ ? is_generic : !is_generic || &function == &module_.functions.back(),
                "only the last function's types can be inferred, or under Python's rules all");
        const bool writes =
            std::ranges::count(function.parameters, Direction::inout, &Declaration::direction) > 0;
        require(is_generic && !is_python_ ? writes || !function.outputs.empty()
                                          : function.outputs.empty(),
                "a function has outputs if its types are inferred, and only then");
        visit(function.result, true);
        visit(function.end);
        for (const Declaration& parameter : function.parameters) {
            require(parameter.is_inferred() == is_generic,
                    "a function's types are inferred all or none");
            visit(parameter, true);
        }
        for (const Statement& statement : function.body) visit(statement, 0);
        for (const Expr& output : function.outputs) {
            require(output.kind == Kind::keyword, "an output is not name=value");
            visit(output, 0);
        }
    }

    void visit(const Declaration& declaration, bool is_parameter) {
        const bool is_plain = declaration.lengths.empty() && declaration.direction <= Direction::in;
        const bool is_lambdas = is_parameter && module_.rules == Rules::c &&
                                declaration.direction != Direction::out &&
                                std::ranges::none_of(declaration.lengths, &Expr::operator bool);
        require(!declaration.is_inferred() || ((is_plain || is_lambdas) && !declaration.reduction &&
                                               (is_parameter || declaration.initializer)),
                "a type cannot be inferred for this declaration");
        visit(declaration.type.span);
        visit(declaration.name.span);
        for (const Expr& length : declaration.lengths) visit(length, 0);
        visit(declaration.reduction, 0);
        visit(declaration.initializer, 0);
    }

    bool has_its_parts(const Statement& statement) const {
        using enum Statement::Kind;
        switch (statement.kind) {
            case if_: return statement.value && statement.body.size() == 2;
            case for_: return statement.body.size() == 2;
            case do_: return !is_python_ && statement.body.size() == 1;
            case each: return is_python_ && statement.step && statement.body.size() == 1;
            case switch_: return !is_python_ && statement.value;
            case declare: return !is_python_;
            default: return statement.kind <= return_;
        }
    }

    void visit(const Statement& statement, int depth) {
        require(depth < most_nesting, "it is nested too deep");
        require(has_its_parts(statement), "a statement lacks its condition or its body");
        visit(statement.token.span);
        visit(statement.value, 0);
        visit(statement.step, 0);
        for (const Declaration& declaration : statement.declarations) visit(declaration, false);
        for (const Statement& inner : statement.body) visit(inner, depth + 1);
    }

    static bool has_its_parts(const Expr& expr) {
        const std::size_t count = expr.operands.size();
        const std::string_view word = expr.token.text;
        switch (expr.kind) {
            case Kind::none:
            case Kind::name:
            case Kind::number: return count == 0;
            case Kind::text: return word.size() >= 2;
            case Kind::call:
            case Kind::list: return true;
            case Kind::array: return count >= 1;
            case Kind::prefix: return count == 1 && is_one_of(word, "+ - ~ ! not ++ --");
            case Kind::postfix: return count == 1 && is_one_of(word, "++ --");
            case Kind::keyword:
            case Kind::member:
            case Kind::length: return count == 1;
            case Kind::assign: return count == 2 && word.ends_with('=');
            case Kind::subscript: return count == 2;
            case Kind::slice:
            case Kind::conditional: return count == 3;
            case Kind::chain:
            case Kind::comparison: return count >= 2 && count == expr.operators.size() + 1;
        }
        return false;
    }

    void visit(const Expr& expr, int depth) {
        require(depth < most_nesting, "it is nested too deep");
        if (!has_its_parts(expr))
            require(false,
                    fmt::format("'{}' has the wrong operands for its kind", expr.token.text));
        visit(expr.span);
        visit(expr.token.span);
        for (const Token& symbol : expr.operators) visit(symbol.span);
        for (const Expr& operand : expr.operands) visit(operand, depth + 1);
    }

    const Module& module_;
    const bool is_python_ = module_.rules == Rules::python;
};

}  // namespace

void validate(const Module& module) {
    Validator(module).run();
}

void refuse_if_it_draws(const Source& source, const Token& name) {
    const std::string_view word = name.text;
    const auto refuse_if = [&](bool is_so, std::string_view way_out) {
        if (is_so) source.fail(name.span, "'{}' is only for drawing; {}", word, way_out);
    };
    const bool samples = word.starts_with("sampler") || word.starts_with("isampler") ||
                         word.starts_with("usampler") || word.starts_with("texture") ||
                         word.starts_with("texelFetch");
    refuse_if(samples, "pass the image as a whole array, such as 'const vec4 image[][]'");
    refuse_if(is_one_of(word, "dFdx dFdy fwidth"), "compute the neighbour's value, and subtract");
    refuse_if(word == "discard", "return a value that marks the element as left out");
    refuse_if(word == "gl_FragCoord", "use vec2(index(1), index(0)) + 0.5");
    refuse_if(word.starts_with("gl_"), "use a parameter in its place");
}

Expr placed_at(Expr expr, Span span) {
    expr.span = expr.token.span = span;
    for (Token& symbol : expr.operators) symbol.span = span;
    for (Expr& operand : expr.operands) operand = placed_at(std::move(operand), span);
    return expr;
}

bool is_one_of(std::string_view word, std::string_view words) {
    for (std::size_t start = 0; start < words.size();) {
        const std::size_t stop = std::min(words.find(' ', start), words.size());
        if (words.substr(start, stop - start) == word) return true;
        start = stop + 1;
    }
    return false;
}

ir::Op operation_for(std::string_view symbol) {
    using ir::Op;
    constexpr std::string_view symbols = "+-*/%&|^<>";
    constexpr std::array operations{Op::add,     Op::sub,    Op::mul,     Op::div, Op::rem,
                                    Op::bit_and, Op::bit_or, Op::bit_xor, Op::shl, Op::shr};
    return operations.at(symbols.find(symbol[0]));
}

Nesting::Nesting(int& depth, const Source& source, Span span) : depth_(depth) {
    if (depth == most_nesting) source.fail(span, "this is nested over {} deep", most_nesting);
    ++depth;
}

}  // namespace fw::lang
