#include "lang/syntax/literal.h"

#include <algorithm>
#include <charconv>
#include <string>

#include "support/numbers.h"

namespace fw::lang {
namespace {

/// A number's text in lower case, read from the front. No locale affects it.
class Digits {
public:
    Digits(const Source& source, const Token& token) : source_(source), token_(token) {
        for (const char c : token.text) {
            if (c != '_') text_ += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
        }
        is_hex_ = text_.starts_with("0x");
        if (is_hex_) text_.erase(0, 2);
    }

    bool is_float() const { return text_.find_first_of(is_hex_ ? ".p" : ".ef") != text_.npos; }
    int base() const { return is_hex_ ? 16 : (text_.starts_with('0') ? 8 : 10); }

    /// Nothing if it is anything else, or has over 120 bits.
    std::optional<Int128> as_python_integer() const {
        const int radix =
            is_hex_ ? 16 : (text_.starts_with("0b") ? 2 : (text_.starts_with("0o") ? 8 : 10));
        const std::string_view digits = std::string_view(text_).substr(radix < 10 ? 2 : 0);
        Int128 value = 0;
        for (const char& c : digits) {
            int digit = 0;
            if (std::from_chars(&c, &c + 1, digit, radix).ec != std::errc()) return std::nullopt;
            value = value * radix + digit;
            if (value >> 120 != 0) return std::nullopt;
        }
        return digits.empty() ? std::nullopt : std::optional(value);
    }

    template <class T>
    std::optional<T> as_float() {
        return read<T>(is_hex_ ? std::chars_format::hex : std::chars_format::general);
    }

    /// Nothing if the number is out of the type's range.
    template <class T, class Format>
    std::optional<T> read(Format format) {
        T value{};
        const char* end = text_.data() + text_.size();
        const auto [stop, error] = parse_number(text_, value, format);
        if (error == std::errc::invalid_argument) refuse();
        suffix_ = {stop, end};
        return error == std::errc() ? std::optional(value) : std::nullopt;
    }

    /// What follows the digits that were read, which must be nothing or one of `allowed`.
    std::string_view suffix(std::string_view allowed) const {
        if (!suffix_.empty() && !is_one_of(suffix_, allowed)) refuse();
        return suffix_;
    }

    template <class T>
    T in_range(std::optional<T> value, std::string_view type) const {
        if (!value) source_.fail(token_.span, "{} is outside the range of {}", token_.text, type);
        return *value;
    }

private:
    [[noreturn]] void refuse() const {
        const bool then_name = !suffix_.empty() && suffix_[0] >= 'a' && suffix_[0] <= 'z';
        source_.fail(token_.span, "'{}' is not a number{}", token_.text,
                     then_name ? "; a product needs its '*'" : "");
    }

    const Source& source_;
    const Token& token_;
    std::string text_;
    std::string_view suffix_;
    bool is_hex_;
};

Literal read_float(Digits& digits) {
    const double wide = digits.in_range(digits.as_float<double>(), "a double");
    const std::string_view suffix = digits.suffix("f lf l");
    if (suffix.starts_with('l')) return {Scalar::of(wide)};
    // Read again, since going through the double could round twice.
    const float narrow = digits.as_float<float>().value_or(static_cast<float>(wide));
    return {Scalar::of(narrow), suffix.empty() ? std::optional(wide) : std::nullopt};
}

Literal read_integer(Digits& digits) {
    const auto value = digits.in_range(digits.read<std::uint64_t>(digits.base()), "a ulong");
    const std::string_view suffix = digits.suffix("u l ul lu ll ull llu");
    const bool wants_unsigned = suffix.find('u') != suffix.npos;
    const bool wants_long = suffix.find('l') != suffix.npos;
    const auto fits = [&](DType type) { return value <= highest_of(type); };
    if (!wants_long && !wants_unsigned && fits(DType::int32)) return {{DType::int32, value}};
    if (!wants_long && (wants_unsigned || digits.base() != 10) && fits(DType::uint32)) {
        return {{DType::uint32, value}};
    }
    return {{!wants_unsigned && fits(DType::int64) ? DType::int64 : DType::uint64, value}};
}

}  // namespace

Literal read_literal(const Source& source, const Token& token) {
    Digits digits(source, token);
    return digits.is_float() ? read_float(digits) : read_integer(digits);
}

PythonLiteral read_python_literal(const Source& source, const Token& token) {
    Digits digits(source, token);
    if (const auto whole = digits.as_python_integer()) return {whole, static_cast<double>(*whole)};
    const double value = digits.in_range(digits.as_float<double>(), "a double");
    digits.suffix("");
    return {std::nullopt, value};
}

}  // namespace fw::lang
