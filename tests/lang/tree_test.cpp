// Kernels from syntax trees, as a binding hands them in.
#include "lang/syntax/tree.h"
#include "harness/harness.h"

namespace fw::test {
namespace {

using ast::Expr;
using ast::Statement;

ast::Module tree_of(const std::string& formula, ast::Rules rules) {
    const lang::Source source("formula", formula);
    ast::Module module = parse_formula(source);
    module.text = formula;
    module.rules = rules;
    return module;
}

template <class T, class... Args>
std::vector<T> as_numpy(const std::string& formula, Args&&... args) {
    const Kernel kernel(tree_of(formula, ast::Rules::numpy), {.device = "cpu"});
    return kernel.evaluate(std::forward<Args>(args)...)[0].template to_vector<T>();
}

TEST(Tree, NumPysRulesWrapAsNumPyDoes) {
    using Bytes = std::vector<std::uint8_t>;
    using Shorts = std::vector<std::int16_t>;
    const Bytes a{200, 3};
    EXPECT_EQ(as_numpy<std::uint8_t>("a + a", a), (Bytes{144, 6}));
    EXPECT_EQ(as_numpy<std::uint8_t>("~a // 2 - 100", a), (Bytes{183, 26}));
    EXPECT_EQ(as_numpy<std::uint8_t>("a ** a", a), (Bytes{0, 27}));
    EXPECT_EQ(as_numpy<std::int16_t>("a * b", a, std::vector<std::int8_t>{-128, 5}),
              (Shorts{-25600, 15}));
    EXPECT_EQ(as_numpy<std::uint8_t>("uint8(x)", Ints{257, -1}), (Bytes{1, 255}));
    EXPECT_EQ(as_numpy<std::uint64_t>("sum(a)", a), std::vector<std::uint64_t>{203});
    EXPECT_EQ(as_numpy<bool>("(a > 1) + (a > 2)", a), (Bools{true, true}));
    EXPECT_EQ(as_numpy<bool>("a < 300", a), (Bools{true, true}));
    EXPECT_EQ(as_numpy<double>("u + i", std::vector<std::uint64_t>{1}, Longs{-2}), Doubles{-1});
    EXPECT_EQ(as_numpy<float>("float32(float16(x) + 1)", Floats{2048}), Floats{2048});
    EXPECT_EQ(as_numpy<float>("x*x + y", Floats{1 + 0x1p-12F}, Floats{-1}), Floats{0x1p-11F});
    EXPECT_TRUE(
        fails(ErrorKind::run, "overflows uint8", [&] { as_numpy<std::uint8_t>("a + 300", a); }));
}

TEST(Tree, AVariableIsAsWideAsAnythingAssignedToIt) {
    // total = 0; while (total < 3) total = total + x
    ast::Module module =
        tree_of("total = 0; _goes_on = total < 3; _next = total + x", ast::Rules::formula);
    std::vector<Statement>& body = module.functions[0].body;
    Expr step{Expr::Kind::assign,
              {"="},
              {},
              {{Expr::Kind::name, {"total"}}, body[2].declarations[0].initializer}};
    body[0].declarations[0].is_const = false;
    body[1] = {.kind = Statement::Kind::for_,
               .value = body[1].declarations[0].initializer,
               .step = std::move(step),
               .body = std::vector<Statement>(2)};
    body.pop_back();
    const Kernel kernel(module, {.device = "cpu"});
    EXPECT_EQ(kernel.evaluate(Ints{2, 5})[0].to_vector<std::int64_t>(), (Longs{4, 5}));
    EXPECT_EQ(kernel.evaluate(Doubles{1.25})[0].to_vector<double>(), Doubles{3.75});
}

TEST(Tree, ErrorsPointIntoTheBindingsOwnText) {
    EXPECT_TRUE(fails(ErrorKind::kernel, "user.py:2:5: unknown function 'sni'", [] {
        Kernel(tree_of("_a = 1\ny = sni(x)", ast::Rules::formula), {.name = "user.py"});
    }));
}

TEST(Tree, AMalformedOneIsRefused) {
    const auto is_refused = [](std::string_view cause,
                               const std::function<void(ast::Module&, Expr&)>& damage) {
        ast::Module module = tree_of("y = x + 1", ast::Rules::formula);
        damage(module, module.functions[0].body[0].declarations[0].initializer);
        return fails(ErrorKind::kernel, cause, [&] { Kernel{module}; });
    };
    EXPECT_TRUE(is_refused("wrong operands", [](auto&, Expr& sum) { sum.operands.pop_back(); }));
    EXPECT_TRUE(is_refused("outside the text", [](auto&, Expr& sum) { sum.span.end = 99; }));
    EXPECT_TRUE(
        is_refused("no operator '$'", [](auto&, Expr& sum) { sum.operators[0].text = "$"; }));
    EXPECT_TRUE(
        is_refused("no function", [](ast::Module& module, auto&) { module.functions.clear(); }));
    EXPECT_TRUE(is_refused("too deep", [](auto&, Expr& sum) {
        for (int i = 0; i < 300; ++i) sum = {Expr::Kind::prefix, {"-"}, {}, {sum}};
    }));
}

}  // namespace
}  // namespace fw::test
