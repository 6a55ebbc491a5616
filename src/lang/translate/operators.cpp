#include "lang/translate/operators.h"

namespace fw::lang {

ir::Value Operators::condition(const Rvalue& x) const {
    if (x.type.is_complex())
        return (term(condition(x.items[0])) | term(condition(x.items[1]))).value;
    if (!x.type.is_scalar()) {
        source_.fail(x.span, "a condition must be one value, but this is {}{}", x.type.name(),
                     x.type.is_vector() ? "; use any() or all()" : "");
    }
    return b_.convert(x.parts[0], DType::boolean);
}

std::int64_t Operators::constant_integer(const Rvalue& x, std::string_view what) const {
    const bool is_whole = x.type.is_scalar() && is_integer(x.scalar());
    const auto value = is_whole ? b_.known(x.parts[0]) : std::nullopt;
    if (!value || !is_integer(value->type))
        source_.fail(x.span, "{} must be a constant integer", what);
    return value->as_signed();
}

void Operators::require_value(const Rvalue& x) const {
    if (x.type.is_void()) source_.fail(x.span, "this has no value: the function returns void");
    if (x.type.is_struct() && !x.type.fields().empty())
        source_.fail(x.span, "this is a struct ({}); choose a field with '.'", x.type.name());
    if (x.type.is_array()) {
        source_.fail(x.span, "this is an array ({}); choose an element with []", x.type.name());
    }
}

}  // namespace fw::lang
