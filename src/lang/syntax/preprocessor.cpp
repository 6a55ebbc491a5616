#include <algorithm>
#include <optional>
#include <span>
#include <unordered_map>

#include "lang/syntax/lexer.h"
#include "lang/syntax/limits.h"
#include "support/text.h"

namespace fw::lang {
namespace {

using Lexemes = std::vector<Lexeme>;
using LexemeSpan = std::span<const Lexeme>;

struct Macro {
    std::optional<std::vector<std::string_view>> parameters;
    Lexemes body;
    bool expanding = false;
};

class Preprocessor {
public:
    explicit Preprocessor(const Source& source) : source_(source) {
        const auto number = [](std::string_view text) {
            return Macro{std::nullopt, {{LexemeKind::number, text, {}}}};
        };
        macros_ = {{"GL_ES", number("1")}, {"__VERSION__", number("300")}};
    }

    Lexemes run(LexemeSpan tokens) {
        Lexemes output;
        Lexemes code;  // Since the last directive. A macro's arguments may span lines.
        for (LexemeSpan rest = tokens; !rest.empty();) {
            const auto stop = std::ranges::find_if(
                rest, [](const Lexeme& token) { return token.kind >= LexemeKind::line_end; });
            const LexemeSpan line(rest.begin(), stop);
            rest = rest.subspan(line.size() + 1);
            if (!line.empty() && line[0].is("#")) {
                expand(code, output, 0);
                code.clear();
                if (line.size() > 1) obey(line[1], line.subspan(2));
            } else if (active()) {
                code.insert(code.end(), line.begin(), line.end());
            }
        }
        if (!conditions_.empty()) source_.fail(conditions_.back().span, "this has no #endif");
        expand(code, output, 0);
        output.push_back(tokens.back());
        return output;
    }

private:
    struct Condition {
        Span span;
        bool active;
        bool settled;  ///< No later #elif or #else can be taken.
    };

    bool active() const { return conditions_.empty() || conditions_.back().active; }

    void obey(const Lexeme& directive, LexemeSpan args) {
        if (directive.is("if") || directive.is("ifdef") || directive.is("ifndef")) {
            const bool taken = active() && holds(directive, args);
            conditions_.push_back({directive.span, taken, taken || !active()});
        } else if (directive.is("elif") || directive.is("else") || directive.is("endif")) {
            if (conditions_.empty()) source_.fail(directive.span, "#{} has no #if", directive.text);
            if (directive.is("endif")) return conditions_.pop_back();
            Condition& open = conditions_.back();
            open.active = !open.settled && (directive.is("else") || holds(directive, args));
            open.settled = open.settled || open.active;
        } else if (!active()) {
            return;
        } else if (directive.is("define")) {
            define(name_in(directive, args), args.subspan(1));
        } else if (directive.is("undef")) {
            macros_.erase(name_in(directive, args).text);
        } else if (directive.is("error")) {
            const Span all{directive.span.begin, (args.empty() ? directive : args.back()).span.end};
            source_.fail(directive.span, "#{}", source_.text(all));
        } else if (directive.is("include")) {
            source_.fail(directive.span,
                         "a kernel cannot '#include' other files: the math functions are built "
                         "in, and anything else must be pasted here");
        } else if (!directive.is("version") && !directive.is("pragma") &&
                   !directive.is("extension") && !directive.is("line")) {
            source_.fail(directive.span, "'#{}' is not supported; comments here start with //",
                         directive.text);
        }
    }

    const Lexeme& name_in(const Lexeme& directive, LexemeSpan args) const {
        if (args.empty() || args[0].kind != LexemeKind::name) {
            source_.fail(directive.span, "#{} needs a name", directive.text);
        }
        return args[0];
    }

    bool holds(const Lexeme& directive, LexemeSpan args) {
        if (directive.is("ifdef") || directive.is("ifndef")) {
            return macros_.contains(name_in(directive, args).text) == directive.is("ifdef");
        }
        Lexemes settled;
        for (std::size_t i = 0; i < args.size(); ++i) {
            if (!args[i].is("defined")) {
                settled.push_back(args[i]);
                continue;
            }
            const bool is_bracketed = i + 1 < args.size() && args[i + 1].is("(");
            const Lexeme& name = name_in(args[i], args.subspan(i + (is_bracketed ? 2 : 1)));
            settled.push_back(
                {LexemeKind::number, macros_.contains(name.text) ? "1" : "0", name.span});
            i += is_bracketed ? 3 : 1;
        }
        Lexemes condition;
        expand(settled, condition, 0);
        condition.push_back({LexemeKind::end, "", directive.span});
        return evaluate_condition(source_, std::move(condition));
    }

    void define(const Lexeme& name, LexemeSpan rest) {
        Macro macro;
        if (!rest.empty() && rest[0].is("(") && rest[0].span.begin == name.span.end) {
            macro.parameters.emplace();
            for (const LexemeSpan parameter : take_arguments(name, rest)) {
                if (parameter.size() != 1) source_.fail(name.span, "a parameter must be one name");
                macro.parameters->push_back(parameter[0].text);
            }
        }
        macro.body.assign(rest.begin(), rest.end());
        macros_[name.text] = std::move(macro);
    }

    /// Splits the parenthesised list at the front of `rest`, and removes it.
    std::vector<LexemeSpan> take_arguments(const Lexeme& name, LexemeSpan& rest) const {
        std::vector<LexemeSpan> arguments;
        int depth = 0;
        for (std::size_t start = 1, i = 0; i < rest.size(); ++i) {
            depth += rest[i].is("(") ? 1 : (rest[i].is(")") ? -1 : 0);
            if ((depth == 0 && i > 1) || (depth == 1 && rest[i].is(","))) {
                arguments.push_back(rest.subspan(start, i - start));
                start = i + 1;
            }
            if (depth == 0) {
                rest = rest.subspan(i + 1);
                return arguments;
            }
        }
        source_.fail(name.span, "the '(' after '{}' is never closed", name.text);
    }

    void expand(LexemeSpan rest, Lexemes& output, int depth) {
        while (!rest.empty()) {
            const Lexeme& token = rest[0];
            rest = rest.subspan(1);
            if (depth > most_nesting || ++work_ > most_tokens) {
                source_.fail(token.span,
                             "the kernel has over {} tokens, or macros nest over {} deep",
                             most_tokens, most_nesting);
            }
            const auto entry = macros_.find(token.text);
            if (entry == macros_.end() || entry->second.expanding ||
                (entry->second.parameters && (rest.empty() || !rest[0].is("(")))) {
                output.push_back(token);
                continue;
            }
            Macro& macro = entry->second;
            const Lexemes body = substitute(token, macro, rest, depth);
            macro.expanding = true;
            expand(body, output, depth + 1);
            macro.expanding = false;
        }
    }

    Lexemes substitute(const Lexeme& use, const Macro& macro, LexemeSpan& rest, int depth) {
        const auto parameters = macro.parameters.value_or(std::vector<std::string_view>());
        const auto arguments =
            macro.parameters ? take_arguments(use, rest) : std::vector<LexemeSpan>();
        if (arguments.size() != parameters.size()) {
            source_.fail(use.span, "the macro '{}' takes {}, not {}", use.text,
                         count_of(parameters.size(), "argument"), arguments.size());
        }
        Lexemes body;
        for (const Lexeme& token : macro.body) {
            const auto parameter = std::ranges::find(parameters, token.text);
            if (parameter == parameters.end()) {
                body.push_back({token.kind, token.text, use.span});
            } else {
                expand(arguments[parameter - parameters.begin()], body, depth + 1);
            }
        }
        return body;
    }

    const Source& source_;
    std::unordered_map<std::string_view, Macro> macros_;
    std::vector<Condition> conditions_;
    std::size_t work_ = 0;
};

}  // namespace

std::vector<Lexeme> preprocess(const Source& source, const std::vector<Lexeme>& tokens) {
    return Preprocessor(source).run(tokens);
}

}  // namespace fw::lang
