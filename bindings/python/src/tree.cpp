// flopwise._syntax's nested tuples, as a syntax tree.
#include <nanobind/stl/pair.h>

#include "binding.h"

namespace fw::python {
namespace {

template <class Kind, std::size_t count>
Kind kind_named(nb::handle name,
                const std::array<std::pair<std::string_view, Kind>, count>& kinds) {
    const auto found = std::ranges::find(kinds, nb::cast<std::string_view>(name),
                                         [](const auto& kind) { return kind.first; });
    if (found == kinds.end()) refuse("the syntax tree has an unknown kind of node");
    return found->second;
}

template <class Convert>
auto each(nb::handle items, Convert convert) {
    std::vector<decltype(convert(items))> all;
    for (const nb::handle item : items) all.push_back(convert(item));
    return all;
}

ast::Span span_of(nb::handle ends) {
    const auto [begin, end] = nb::cast<std::pair<std::uint32_t, std::uint32_t>>(ends);
    return {begin, end};
}

ast::Token token_of(nb::handle token) {
    return {nb::cast<std::string>(token.attr("text")), span_of(token.attr("span"))};
}

ast::Expr expr_of(nb::handle node) {
    using enum ast::Expr::Kind;
    constexpr auto kinds =
        std::to_array<std::pair<std::string_view, ast::Expr::Kind>>({{"number", number},
                                                                     {"text", text},
                                                                     {"keyword", keyword},
                                                                     {"name", name},
                                                                     {"call", call},
                                                                     {"prefix", prefix},
                                                                     {"chain", chain},
                                                                     {"comparison", comparison},
                                                                     {"assign", assign},
                                                                     {"conditional", conditional},
                                                                     {"member", member},
                                                                     {"subscript", subscript},
                                                                     {"list", list},
                                                                     {"slice", slice}});
    if (node.is_none()) return {};
    return {kind_named(node.attr("kind"), kinds), token_of(node.attr("token")),
            span_of(node.attr("span")), each(node.attr("operands"), expr_of),
            each(node.attr("operators"), token_of)};
}

ast::Statement statement_of(nb::handle node) {
    using Kind = ast::Statement::Kind;
    constexpr auto kinds =
        std::to_array<std::pair<std::string_view, Kind>>({{"expression", Kind::expression},
                                                          {"block", Kind::block},
                                                          {"if", Kind::if_},
                                                          {"while", Kind::for_},
                                                          {"for", Kind::each},
                                                          {"break", Kind::break_},
                                                          {"continue", Kind::continue_},
                                                          {"return", Kind::return_}});
    return {kind_named(node.attr("kind"), kinds),
            token_of(node.attr("token")),
            expr_of(node.attr("value")),
            expr_of(node.attr("target")),
            {},
            each(node.attr("body"), statement_of)};
}

ast::Declaration parameter_of(nb::handle node) {
    return {.name = token_of(node.attr("name")), .initializer = expr_of(node.attr("default"))};
}

ast::Function function_of(nb::handle node) {
    return {.result = {.name = token_of(node.attr("name"))},
            .parameters = each(node.attr("parameters"), parameter_of),
            .body = each(node.attr("body"), statement_of),
            .end = span_of(node.attr("end"))};
}

ast::Excerpt excerpt_of(nb::handle node) {
    return {nb::cast<std::uint32_t>(node[0]), nb::cast<std::string>(node[1]),
            nb::cast<std::uint32_t>(node[2])};
}

}  // namespace

ast::Module module_of(nb::handle tree) {
    return {.rules = ast::Rules::python,
            .text = nb::cast<std::string>(tree.attr("text")),
            .globals = each(tree.attr("globals"), parameter_of),
            .functions = each(tree.attr("functions"), function_of),
            .excerpts = each(tree.attr("excerpts"), excerpt_of)};
}

}  // namespace fw::python
