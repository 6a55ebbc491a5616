#include "lang/syntax/definitions.h"

#include <algorithm>

#include "support/once_map.h"
#include "support/text.h"

namespace fw::lang {
namespace {

struct Text {
    std::string_view signature;
    std::string_view body;
    bool gives_tuple = false;

    std::string_view name() const { return signature.substr(0, signature.find('(')); }
};

// clang-format off
constexpr auto texts = std::to_array<Text>({
    {"count_nonzero(a, axis=None, keepdims=False)", "sum(a != 0, axis, keepdims=keepdims)"},
    {"any(a, axis=None, keepdims=False)", "count_nonzero(a, axis, keepdims) > 0"},
    {"all(a, axis=None, keepdims=False)", "sum(a == 0, axis, keepdims=keepdims) == 0"},
    {"nansum(a, axis=None, keepdims=False)",
     "sum(where(a != a, 0, a) if _is_float(a) else a, axis, keepdims=keepdims)"},
    {"nanmean(a, axis=None, keepdims=False)",
     "nansum(a, axis, keepdims) / _whole(sum(a == a, axis, keepdims=keepdims))"},
    {"nanmin(a, axis=None, keepdims=False)", R"(
        least = min(where(a != a, inf, a) if _is_float(a) else a, axis=axis, keepdims=keepdims)
        _unless_all_nan(least, a, axis, keepdims))"},
    {"nanmax(a, axis=None, keepdims=False)", R"(
        most = max(where(a != a, -inf, a) if _is_float(a) else a, axis=axis, keepdims=keepdims)
        _unless_all_nan(most, a, axis, keepdims))"},
    {"_unless_all_nan(value, a, axis, keepdims)",
     "where(max(a == a, axis=axis, keepdims=keepdims), value, nan) if _is_float(a) else value"},

    {"sort(a, axis=-1, kind=None, stable=None)", "_sort(a, axis)"},
    {"argsort(a, axis=-1, kind=None, stable=None)", "_argsort(a, axis)"},
    {"searchsorted(a, v, side='left')", "_search(_vector(a), v, side)"},
    {"median(a, axis=None, keepdims=False)", R"(
        s = _sort_first(a, axis, keepdims)
        n = _length(s, 0)
        last = _require(n - 1, n > 0, 'there is no median of nothing')
        low = s[last // 2] / 1
        _or_nan(where(n % 2 == 1, low, (low + s[n // 2]) / 2), s[last]))"},
    {"quantile(a, q, axis=None, keepdims=False)", R"(
        s = _sort_first(a, axis, keepdims)
        last = _require(_length(s, 0) - 1, _length(s, 0) > 0, 'there is no quantile of nothing')
        share = _require(q, (q >= 0) & (q <= 1), 'a quantile must be from 0 to 1')
        at = last * (share if _is_weak(q) else float64(share))
        low = s[int32(floor(at))] / 1
        high = s[int32(minimum(floor(at) + 1, last))]
        t = _beside(at - floor(at), s)
        _or_nan(where(t < 0.5, low + (high - low) * t, high - (high - low) * (1 - t)), s[last]))"},
    {"percentile(a, q, axis=None, keepdims=False)", "quantile(a, q / 100, axis, keepdims)"},
    {"_or_nan(value, last)", "where(last != last, last, value) if _is_float(last) else value"},

    {"flatnonzero(a)", "int64(_place(a, None))[a != 0]"},
    {"nonzero(a)", "int64(_place(a, item))[a != 0] if _is_given(item) else flatnonzero(_vector(a))", true},
    {"unique(ar)", R"(
        s = sort(ar, None)
        i = _place(s, 0)
        before = s[maximum(i - 1, 0)]
        s[(i == 0) | ((s != before) & (before == before))])"},

    {"bincount(indices, weights=None, minlength=0)", R"(
        least = _require(_whole(minlength), _is_number(minlength), 'minlength must be a number')
        keys = _whole(_vector(indices))
        none = _zeros(maximum(_bins(keys), _require(least, least >= 0, 'minlength cannot be negative')))
        none + _sums(none, keys, float64(weights)) if _is_given(weights) else _sums(none, keys, True))"},
    {"add.at(a, indices, b)", R"(
        n = _length(_vector(a), 0)
        i = _whole(indices)
        a + _sums(a, _require(where(i < 0, i + n, i), (i >= -n) & (i < n), 'index out of range'), b))"},
    {"_sums(like, keys, terms)",
     "_sums_in_order(like, keys, terms) if _needs_order(terms) else _scatter(like, keys, terms)"},
    {"_sums_in_order(like, keys, terms)", R"(
        order = argsort(_flat(keys, terms))
        sorted = _flat(keys, terms)[order]
        key = _place(like, 0)
        _segments(_flat(terms, keys)[order], searchsorted(sorted, key), searchsorted(sorted, key, 'right'), 0))"},
    {"add.reduceat(a, indices, axis=0)", R"(
        n = _length(a, axis)
        last = _length(_vector(indices), 0) - 1
        i = _place(indices, 0)
        start = _require(_whole(indices), (indices >= 0) & (indices < n), 'index out of range')
        end = maximum(where(i < last, _whole(indices)[minimum(i + 1, last)], n), start + 1)
        _segments(a, start, end, axis) if _is_float(a) else _differences(a, start, end, axis))"},
    {"_differences(a, start, end, axis)", R"(
        totals = cumsum(a, axis)
        _take(totals, end - 1, axis) - _take(totals, start, axis) + _take(a, start, axis))"},

    {"histogram(a, bins=10, range=None, weights=None)", R"(
        edges = _even_edges(a / 1, _whole(bins), range) if _is_number(bins) else _rising(_vector(bins))
        place = _bin(a, edges)
        inside = where((a >= edges[0]) & (a <= edges[-1]), minimum(place, _length(edges, 0) - 2), -1)
        counts = _weighted(edges[1:], inside, weights) if _is_given(weights) else _sums(edges[1:], inside, True)
        (_require(edges if item % 2 else counts, -2 <= item < 2, 'a histogram is counts and edges')
         if _is_given(item) else counts))", true},
    {"_weighted(like, keys, weights)",
     R"(
        wide = float64(weights) if _is_float(weights) else weights
        _like(0 + _sums(like, keys, wide), weights / 1) if _is_float(weights) else _sums(like, keys, wide))"},
    {"_rising(edges)", "_require(edges, all(edges[1:] >= edges[:-1]), 'the edges of the bins must rise')"},
    {"_even_edges(x, bins, range)", R"(
        least = range[0] if _is_given(range) else min(x)
        most = range[1] if _is_given(range) else max(x)
        margin = _require(where(least == most, 0.5, 0.0), isfinite(most - least) & (least <= most),
                          'the range of a histogram must be finite, and must not fall')
        low = least - _like(margin, least / 1)
        high = most + _like(margin, most / 1)
        i = _place(_zeros(_require(bins, bins > 0, 'a histogram needs at least one bin') + 1), 0)
        _like(where(i == bins, high, i * ((high - low) / bins) + low), x))"},
    // Where the edges are even, the estimate is nearly always right, and the search takes no step.
    {"_bin(a, edges)", R"(
        bins = _length(edges, 0) - 1
        guess = int32((a / 1 - edges[0]) * (bins / (edges[-1] / 1 - edges[0])))
        _search(edges, a, 'right', _whole(guess) + 1) - 1)"},
});
// clang-format on

const Text* text_of(std::string_view function) {
    if (function.starts_with('_')) return nullptr;
    if (function.starts_with(private_mark)) function.remove_prefix(1);
    if (function.starts_with("np.")) function.remove_prefix(3);
    const auto* found = std::ranges::find(texts, function, &Text::name);
    return found != texts.end() ? found : nullptr;
}

}  // namespace

bool is_defined(std::string_view function) {
    return text_of(function) != nullptr;
}

const Definition& definition_of(std::string_view function) {
    const Text* text = text_of(function);
    return immortal<OnceMap<const Text*, Definition>>().get(text, [&] {
        const auto parsed = [](std::string_view own) {
            return parse_equations(Source("definition", std::string(own)), true);
        };
        return Definition{parsed(text->signature)[0].value, parsed(text->body), text->gives_tuple};
    });
}

std::vector<std::string> defined_names() {
    std::vector<std::string> names;
    for (const Text& text : texts) {
        if (!text.name().starts_with('_')) names.emplace_back(text.name());
    }
    return names;
}

std::map<std::string, Expr> arguments_by_name(const Source& source, const Expr& call) {
    const std::vector<Expr>& parameters = definition_of(call.token.text).signature.operands;
    std::vector<std::string> names;
    for (const Expr& parameter : parameters) names.push_back(parameter.token.text);
    std::map<std::string, Expr> given;
    for (const Expr& argument : call.operands) {
        const bool is_named = argument.kind == Kind::keyword;
        const auto place = static_cast<std::size_t>(&argument - call.operands.data());
        if (!is_named && place >= names.size())
            source.fail(argument.span, "'{}' takes only {}", call.token.text, join(names));
        const std::string& name = is_named ? argument.token.text : names[place];
        if (std::ranges::count(names, name) == 0)
            source.fail(argument.token.span, "'{}' has no '{}'; it takes {}{}", call.token.text,
                        name, join(names), did_you_mean(name, names));
        if (!given.emplace(name, is_named ? argument.operands[0] : argument).second)
            source.fail(argument.span, "'{}' is given twice", name);
    }
    for (const Expr& parameter : parameters) {
        if (given.contains(parameter.token.text)) continue;
        if (parameter.kind != Kind::keyword)
            source.fail(call.span, "'{}' needs '{}'", call.token.text, parameter.token.text);
        given[parameter.token.text] = placed_at(parameter.operands[0], call.span);
    }
    return given;
}

}  // namespace fw::lang
