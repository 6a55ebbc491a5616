// Declarations and statements of function form.
#include "lang/syntax/expression_parser.h"
#include "lang/types/type.h"
#include "support/text.h"

namespace fw::lang {
namespace {

/// They say nothing about what a kernel computes. Before anything but a word they are plain names.
constexpr std::string_view ignored_qualifiers =
    "highp mediump lowp flat smooth centroid invariant precise static inline";

class FunctionParser : ExpressionParser {
public:
    explicit FunctionParser(const Source& source)
        : ExpressionParser(source, preprocess(source, tokenize(source, Form::function))) {}

    Module module() {
        while (peek().kind != LexemeKind::end) {
            if (accept(";") || skip_setting() || type_definition()) continue;
            const Declaration head = qualified_type();
            if (head.direction == Direction::in && is_block_ && accept(";")) {
                // The fields of a uniform block with no name of its own are plain uniforms.
                for (Declaration field : module_.structs.back().fields) {
                    field.direction = Direction::in;
                    field.is_uniform = head.is_uniform;
                    module_.globals.push_back(std::move(field));
                }
            } else if (!peek(1).is("(")) {
                declarators(head, module_.globals);
            } else if (auto definition = function(head)) {
                module_.functions.push_back(std::move(*definition));
            }
        }
        return std::move(module_);
    }

private:
    /// C's `typedef struct { ... } Name;`.
    bool type_definition() {
        if (!peek().is("typedef") || !peek(1).is("struct")) return false;
        next();
        next();
        if (!peek().is("{")) identifier();
        std::vector<Declaration> fields = fields_in_braces();
        define_struct(identifier(), std::move(fields));
        expect(";");
        return true;
    }

    std::vector<Declaration> fields_in_braces() {
        const Nesting level = nest();
        const Lexeme brace = expect("{");
        std::vector<Declaration> fields;
        while (!accept("}")) declarators(qualified_type(), fields);
        if (fields.empty()) source_.fail(brace.span, "a struct needs a field");
        for (const Declaration& field : fields) {
            if (field.initializer || field.is_const || field.direction != Direction::none)
                source_.fail(field.name.span, "a field has only a type and a name");
        }
        return fields;
    }

    Token define_struct(Token name, std::vector<Declaration> fields) {
        struct_names_.insert(name.text);
        return module_.structs.emplace_back(ast::Struct{std::move(name), std::move(fields)}).name;
    }

    /// What follows `struct`, or `uniform` in a block.
    Token struct_type() {
        if (at_type() && !peek(1).is("{")) return type_name();
        Token name{fmt::format("struct {}", module_.structs.size() + 1), peek().span};
        if (!peek().is("{")) name = identifier();
        return define_struct(std::move(name), fields_in_braces());
    }

    /// Skips `precision highp float;` or `invariant y;`.
    bool skip_setting() {
        const bool is_precision = peek().is("precision") && peek(1).kind == LexemeKind::name;
        if (!is_precision && !(peek().is("invariant") && peek(2).is(";"))) return false;
        while (peek().kind == LexemeKind::name) next();
        expect(";");
        return true;
    }

    bool at_ignored_qualifier() const {
        return is_one_of(peek().text, ignored_qualifiers) && peek(1).kind == LexemeKind::name;
    }

    Declaration qualified_type() {
        Declaration head;
        for (;; next()) {
            if (peek().is("layout") && peek(1).is("(")) {
                while (!peek().is(")") && peek().kind != LexemeKind::end) next();
            } else if (peek().is("const")) {
                head.is_const = true;
            } else if (peek().is("out") && peek(1).is("(")) {
                head.direction = Direction::out;
                head.reduction = reduction();
            } else if (is_one_of(peek().text, "in uniform out inout")) {
                head.direction = peek().is("out")     ? Direction::out
                                 : peek().is("inout") ? Direction::inout
                                                      : Direction::in;
                head.is_uniform = peek().is("uniform");
            } else if (!at_ignored_qualifier()) {
                break;
            }
        }
        const bool is_block =
            head.direction == Direction::in && peek(1).is("{") && !peek().is("struct");
        if (is_block || accept("struct")) {
            head.type = struct_type();
        } else {
            if (!at_type() && !peek().is("void")) refuse_type();
            head.type = type_name();
        }
        is_block_ = is_block;
        array_lengths(head.lengths);
        if (peek().is("*") || peek().is("&")) {
            source_.fail(peek().span,
                         "there are no pointers or references: a kernel sees one "
                         "element, and 'out float y' is an output");
        }
        return head;
    }

    /// Leaves the closing parenthesis.
    Expr reduction() {
        next();
        next();
        if (!is_one_of(peek().text, "sum min max")) fail_expecting("'sum', 'min' or 'max'");
        const Lexeme kind = next();
        Expr call{Expr::Kind::call, kind, kind.span};
        while (accept(",")) {
            if (!at_keyword_argument()) fail_expecting("axis= or keepdims=");
            call.operands.push_back(keyword_argument([&] { return assignment(); }));
        }
        if (!peek().is(")")) fail_expecting("',' or ')'");
        return call;
    }

    [[noreturn]] void refuse_type() const {
        const Lexeme& word = peek();
        if (word.kind != LexemeKind::name) fail_expecting("a type");
        refuse_if_it_draws(source_, word);
        source_.fail(word.span, "unknown type '{}'{}", word.text,
                     did_you_mean(word.text, type_names()));
    }

    /// Adds the name, and the lengths after it, which are the outer ones.
    Declaration named(const Declaration& head, const Lexeme& name) {
        Declaration declaration = head;
        declaration.name = name;
        declaration.lengths.clear();
        array_lengths(declaration.lengths);
        declaration.lengths.insert(declaration.lengths.end(), head.lengths.begin(),
                                   head.lengths.end());
        return declaration;
    }

    void declarators(const Declaration& head, std::vector<Declaration>& declarations) {
        if (struct_names_.contains(head.type.text) && accept(";")) return;
        do {
            declarations.push_back(named(head, identifier()));
            if (accept("=")) declarations.back().initializer = initializer();
        } while (accept(","));
        expect(";");
    }

    /// Nothing for a prototype: a function may be called before it is defined anyway.
    std::optional<ast::Function> function(const Declaration& head) {
        ast::Function definition;
        definition.result = named(head, identifier());
        expect("(");
        if (peek().is("void") && peek(1).is(")")) next();
        std::optional<Span> unnamed;
        while (!accept(")")) {
            if (!definition.parameters.empty() && !accept(",")) fail_expecting("',' or ')'");
            const Declaration type = qualified_type();
            const bool has_name = !peek().is(",") && !peek().is(")");
            if (!has_name) unnamed = type.type.span;
            definition.parameters.push_back(has_name ? named(type, identifier()) : type);
        }
        if (accept(";")) return std::nullopt;
        if (unnamed) source_.fail(*unnamed, "this parameter needs a name");
        definition.body = statements_in_braces();
        definition.end = next().span;
        return definition;
    }

    /// Leaves the closing brace.
    std::vector<Statement> statements_in_braces() {
        const Lexeme brace = expect("{");
        std::vector<Statement> body;
        while (!peek().is("}")) {
            if (peek().kind == LexemeKind::end)
                source_.fail(brace.span, "this '{{' is never closed");
            body.push_back(statement());
        }
        return body;
    }

    Expr in_parentheses() {
        expect("(");
        Expr value = expression();
        expect(")");
        return value;
    }

    Expr optional_before(std::string_view closer) {
        Expr value = peek().is(closer) ? Expr() : expression();
        expect(closer);
        return value;
    }

    Statement statement() {
        const Nesting level = nest();
        Statement s{.token = peek()};
        if (peek().is("{")) {
            s.body = statements_in_braces();
            next();
        } else if (accept("if")) {
            s.kind = Statement::Kind::if_;
            s.value = in_parentheses();
            s.body.push_back(statement());
            s.body.push_back(accept("else") ? statement() : Statement());
        } else if (accept("switch")) {
            s.kind = Statement::Kind::switch_;
            s.value = in_parentheses();
            s.body = statements_in_braces();
            next();
        } else if (accept("case") || accept("default")) {
            s.kind = Statement::Kind::label;
            if (s.token.is("case")) s.value = assignment();
            expect(":");
        } else if (accept("break") || accept("continue")) {
            s.kind = s.token.is("break") ? Statement::Kind::break_ : Statement::Kind::continue_;
            expect(";");
        } else if (accept("return")) {
            s.kind = Statement::Kind::return_;
            s.value = optional_before(";");
        } else if (is_one_of(peek().text, "for while do")) {
            loop(s);
        } else if (!skip_setting()) {
            simple_statement(s);
        }
        return s;
    }

    void loop(Statement& s) {
        s.kind = next().is("do") ? Statement::Kind::do_ : Statement::Kind::for_;
        if (s.kind == Statement::Kind::do_) {
            s.body.push_back(statement());
            expect("while");
            s.value = in_parentheses();
            expect(";");
            return;
        }
        s.body.emplace_back();
        if (s.token.is("while")) {
            s.value = in_parentheses();
        } else {
            expect("(");
            s.body[0].token = peek();
            simple_statement(s.body[0]);
            s.value = optional_before(";");
            s.step = optional_before(")");
        }
        s.body.push_back(statement());
    }

    void simple_statement(Statement& s) {
        const bool two_words = peek().kind == LexemeKind::name &&
                               peek(1).kind == LexemeKind::name && !peek().is("else");
        if (two_words || peek().is("struct") || (at_type() && !peek(1).is("("))) {
            s.kind = Statement::Kind::declare;
            std::optional<Span> keeps_value;
            for (std::size_t i = 0; peek(i + 1).kind == LexemeKind::name; ++i) {
                if (peek(i).is("static")) keeps_value = peek(i).span;
            }
            const Declaration head = qualified_type();
            if (keeps_value && !head.is_const) {
                source_.fail(*keeps_value,
                             "a variable cannot be 'static': each element runs on its own; keep "
                             "what they share in a whole 'inout' array");
            }
            if (head.direction != Direction::none) {
                source_.fail(s.token.span, "only parameters and globals can be in, out or uniform");
            }
            declarators(head, s.declarations);
        } else {
            s.kind = Statement::Kind::expression;
            s.value = optional_before(";");
        }
    }

    Module module_;
    /// Whether the last type was that of a uniform block.
    bool is_block_ = false;
};

}  // namespace

Module parse_functions(const Source& source) {
    return FunctionParser(source).module();
}

}  // namespace fw::lang
