#include "lang/translate/translator.h"
#include "support/text.h"

namespace fw::lang {
namespace {

/// Text, and then a value if there is a conversion.
struct Piece {
    std::string text;
    /// printf's letter, or '}' for `{}`. 0 at the end.
    char conversion = 0;
    /// The value's format, in the syntax of fmt.
    std::string format = {};
};

class FormatReader {
public:
    FormatReader(const Source& source, const Token& token)
        : source_(source),
          span_(token.span),
          rest_(std::string_view(token.text).substr(1, token.text.size() - 2)) {}

    std::vector<Piece> pieces() {
        std::vector<Piece> all(1);
        while (!rest_.empty()) {
            if (accept("{}")) {
                all.back() = {all.back().text, '}', "{}"};
            } else if (!accept("%") || rest_.starts_with('%')) {
                all.back().text += character();
                continue;
            } else {
                read_conversion(all.back());
            }
            all.emplace_back();
        }
        if (!all.back().text.ends_with('\n')) all.back().text += '\n';
        return all;
    }

private:
    bool accept(std::string_view start) {
        if (!rest_.starts_with(start)) return false;
        rest_.remove_prefix(start.size());
        return true;
    }

    std::string_view take(std::string_view allowed, std::size_t most) {
        const std::string_view run =
            rest_.substr(0, std::min(rest_.find_first_not_of(allowed), most));
        rest_.remove_prefix(run.size());
        return run;
    }

    std::string character() {
        if (accept("\\n")) return "\n";
        if (accept("\\t")) return "\t";
        accept("\\");
        if (rest_.empty()) return {};
        const char c = rest_.front();
        rest_.remove_prefix(1);
        return std::string(c == '{' || c == '}' ? 2 : 1, c);
    }

    void read_conversion(Piece& piece) {
        const std::string_view flags = take("-+ #0", 5);
        const auto flag = [&](char c, const char* spelling) {
            return flags.find(c) != flags.npos ? spelling : "";
        };
        const std::string_view width = take("0123456789", 3);
        const std::string precision =
            accept(".") ? fmt::format(".{}", std::stoi(fmt::format("0{}", take("0123456789", 3))))
                        : "";
        take("l", 2);
        const std::string_view letter = take("diuxXofeEgG", 1);
        if (letter.empty() || (!precision.empty() && letter.find_first_of("feEgG") != 0)) {
            source_.fail(span_,
                         "print knows %d, %i, %u, %x, %o, %f, %e and %g, with a precision on the "
                         "last three, and {{}} for any value");
        }
        piece.conversion = letter[0];
        piece.format =
            fmt::format("{{:{}{}{}{}{}{}{}}}", flag('-', "<"),
                        *flag('+', "+") != 0 ? "+" : flag(' ', " "), flag('#', "#"), flag('0', "0"),
                        width, precision, letter == "i" || letter == "u" ? "d" : letter);
    }

    const Source& source_;
    Span span_;
    std::string_view rest_;
};

DType printed_type(char conversion, DType given) {
    const bool is_long = size_of(given) == 8;
    switch (conversion) {
        case '}': return ir::promoted(given);
        case 'd':
        case 'i': return is_long || given == DType::uint32 ? DType::int64 : DType::int32;
        case 'u':
        case 'x':
        case 'X':
        case 'o': return is_long ? DType::uint64 : DType::uint32;
        default: return DType::float64;
    }
}

}  // namespace

Rvalue Translator::print(const Expr& call) {
    if (call.operands.empty() || call.operands[0].kind != Expr::Kind::text) {
        source_.fail(call.span, "print takes a format in quotes first, as in print(\"x = %g\", x)");
    }
    const std::vector<Piece> pieces = FormatReader(source_, call.operands[0].token).pieces();
    if (pieces.size() != call.operands.size()) {
        source_.fail(call.span, "the format takes {}, not {}", count_of(pieces.size() - 1, "value"),
                     call.operands.size() - 1);
    }
    // They may print too, so all are found before the line starts.
    std::vector<Rvalue> values;
    for (const Expr& operand : std::span(call.operands).subspan(1))
        values.push_back(translate(operand));

    for (std::size_t i = 0; i < values.size(); ++i) {
        const Rvalue& value = values[i];
        if (value.type.is_void()) operators_->require_value(value);
        const DType type = printed_type(pieces[i].conversion, value.type.scalar());
        if (is_float(value.type.scalar()) && !is_float(type)) {
            source_.fail(value.span, "%{} needs an integer, but this is {}", pieces[i].conversion,
                         value.type.name());
        }
        const ir::Values parts = operators_->convert(value, value.type.of(type)).parts;
        for (const ir::Value& part : parts) {
            const bool is_list = !value.type.is_scalar();
            const std::string before =
                &part == parts.data() ? pieces[i].text + (is_list ? "(" : "") : ", ";
            b_.print(before + pieces[i].format + (is_list && &part == &parts.back() ? ")" : ""),
                     part);
        }
    }
    b_.print(pieces.back().text, integer(0));
    return {Type(), {}, call.span};
}

}  // namespace fw::lang
