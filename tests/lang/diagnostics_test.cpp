#include <fmt/format.h>

#include "harness/harness.h"
#include "support/parallel.h"

namespace fw::test {
namespace {

std::string message_for(const std::string& text) {
    try {
        const Kernel kernel(text, {.name = "k.fw"});
    } catch (const Error& error) {
        return error.kind() == ErrorKind::kernel ? error.what() : "another kind of error";
    }
    return "no error";
}

/// In `marked`, an @ stands before the character that the caret should point to.
void expect_mistake(std::string marked, std::string_view cause) {
    const std::size_t column = marked.find('@');
    const std::string message = message_for(marked.erase(column, 1));
    EXPECT_TRUE(message.starts_with(fmt::format("k.fw:1:{}: ", column + 1))) << message << "\n"
                                                                             << marked;
    EXPECT_NE(message.substr(0, message.find('\n')).find(cause), std::string::npos) << message;
}

void expect_in_body(const std::string& body, std::string_view cause) {
    expect_mistake("float f(float x, vec3 v, int n) { " + body + " return x; }", cause);
}

std::string repeated(std::string_view text, int count) {
    std::string all;
    for (int i = 0; i < count; ++i) all += text;
    return all;
}

TEST(Diagnostics, ShowTheLineWithACaret) {
    EXPECT_EQ(message_for("\xef\xbb\xbf// caf\xc3\xa9\r\nfloat f(float speed) {\r\n\treturn /* "
                          "\xc3\xa9 */ sped;\r\n}"),
              "k.fw:3:17: unknown name 'sped'; did you mean 'speed'?\n"
              "    3 |  return /* \xc3\xa9 */ sped;\n"
              "      |                 ^~~~");
}

TEST(Diagnostics, InFormulas) {
    expect_mistake("y = x @^ 2", "write '**'");
    expect_mistake("y = @sni(x)", "did you mean 'sin'?");
    expect_mistake("y = @ln(x)", "did you mean 'log'?");
    expect_mistake("y = @2x", "a product needs its '*'");
    expect_mistake("y = a + @a(b + 1)", "a product needs its '*'");
    expect_mistake("y = (x + 1@", "expected ')'");
    expect_mistake("y = x +@", "the text ends");
    expect_mistake("y = x > @0 & z > 0", "in parentheses");
    expect_mistake("y = @sin(x, x)", "takes 1 argument, not 2");
    expect_mistake("y = x @\xe2\x88\x92 1", "typographic minus");
    expect_mistake("y = a @&& b", "(a) & (b)");
    expect_mistake("y = @1e999", "outside the range");
    expect_mistake("@x + 1 = y", "can be assigned");
    expect_mistake("x; @y", "second expression");
    expect_mistake("_t = @x", "no output");
    expect_mistake("y = @np.epsilon * x", "unknown constant 'np.epsilon'");
    expect_mistake("y = np.max(x, @z)", "whole constant");
    expect_mistake("y = math.@remainder(x, 2)", "np.remainder");
    expect_mistake("y = @(x / 2) & 1", "needs bools or integers");
    expect_mistake("result = x; @x + 1", "also assigns");
    expect_mistake("@np.pi = 3", "can be assigned");
    expect_mistake("@", "empty");
    expect_mistake("@float f(float x)", "body in braces");
}

TEST(Diagnostics, InExpressions) {
    expect_in_body("x = @sqr(x);", "did you mean 'sqrt'?");
    expect_in_body("x = @v;", "expected float, but this is vec3");
    expect_in_body("v = @1.0;", "write vec3(...)");
    expect_in_body("v = @v + v.xy;", "different numbers of components");
    expect_in_body("x = v.@w;", "vec3 has no '.w'");
    expect_in_body("@v.xx = v.yz;", "repeats a component");
    expect_in_body("v = @vec3(1, 2);", "needs 3 components, not 2");
    expect_in_body("x = v[@3];", "index out of range for 'v'");
    expect_in_body("x = v[@x];", "must be an integer");
    expect_in_body("x = x@[0];", "a kernel sees one element");
    expect_in_body("x = @x % 2;", "fmod");
    expect_in_body("x = @x ^ 2;", "pow(x, y)");
    expect_in_body("x = x @** 2;", "pow(x, y)");
    expect_in_body("if (v @< v) x = 1;", "lessThan");
    expect_in_body("if (@v) x = 1;", "any() or all()");
    expect_in_body("x = n > 0 @? v : x;", "vec3 and float");
    expect_in_body("const float c = x; @c += 1;", "is const");
    expect_in_body("@(x + 1)++;", "is not a variable");
    expect_in_body("x = @09;", "is not a number");
}

TEST(Diagnostics, InStatements) {
    expect_in_body("x = 1 @x = 2;", "expected ';'");
    expect_in_body("@flaot y = 1;", "did you mean 'float'?");
    expect_in_body("float @n = 1;", "already declared");
    expect_in_body("float @in = 1;", "reserved word");
    expect_in_body("{ float y = 1; } x = @y;", "unknown name 'y'");
    expect_in_body("float a[@n];", "must be a constant integer");
    expect_in_body("float a[@100000];", "from 1 to 16384");
    expect_in_body("float a[1] = {1, @2};", "room for only 1");
    expect_in_body("@static int calls = 0;", "cannot be 'static'");
    expect_in_body("@break;", "not inside a loop");
    expect_in_body("@return;", "needs a value");
    expect_in_body("x = @dFdx(x);", "draw");
    expect_in_body("@sampler2D s;", "draw");
    expect_in_body("switch (n) { case 1: @case 1: break; }", "already has this case");
    expect_in_body("x = @f(x, v, n);", "cannot recurse");
}

TEST(Diagnostics, InFunctions) {
    expect_mistake("float f(float x) { if (x > 0) return 1; @}", "without returning a value");
    expect_mistake("void @f(float x) { x = 1; }", "has no output");
    expect_mistake("float f(float x) @{ return x;", "never closed");
    expect_mistake("#@include <math.h>\nfloat f() { return 1; }", "math functions are built in");
    expect_mistake("void f(float@* x) {}", "no pointers");
    expect_mistake("float unused() { return @nothing; } float f() { return 1; }", "unknown name");
    expect_mistake("void g(out float y) {} float f() { g(@1.0); return 1; }",
                   "writes to its parameter 'y'");
    expect_mistake("void g() {} float f() { return @g() + 1; }", "returns void");
    expect_mistake("float g(float a) { return a; } float f() { return @g(); }",
                   "takes 1 argument, not 0");
    expect_mistake(
        "int g(vec2 a) { return 1; } int g(vec3 a) { return 2; } int f() { return @g(1); }",
        "no version");
    expect_mistake("int @f() { return 1; } int f() { return 2; }", "defined again");
    expect_mistake("float f() { return 1; } @/* open", "never closed");
}

TEST(Diagnostics, InReductions) {
    expect_mistake("sum(x, @axsi=0)", "did you mean 'axis'?");
    expect_mistake("sum(x, axis=@k)", "whole constant");
    expect_mistake("sum(x, 0, @axis=1)", "given twice");
    expect_mistake("@mean()", "something to reduce");
    expect_mistake("sum(@axis=0)", "expected one value");
    expect_mistake("sin(x, @axis=0)", "by position");
    expect_mistake("void f(out(@mean) float y) {}", "'sum', 'min' or 'max'");
    expect_mistake("void f(out(@max) bool y) {}", "of numbers");
    expect_mistake("void f(out(sum) float a, out(@sum, axis=0) float b) {}", "the same axes");
}

TEST(Diagnostics, InArraysAndPrints) {
    const auto expect_with_arrays = [](const std::string& body, std::string_view cause) {
        expect_mistake(
            "void g(inout int a[]) {} void f(float x, const int t[], inout int a[], inout uint8 "
            "b[]) { " +
                body + " }",
            cause);
    };
    expect_with_arrays("@t[0] = 1;", "is const");
    expect_with_arrays("a = @t;", "whole array");
    expect_with_arrays("g(@t);", "writes to its parameter");
    expect_with_arrays("g(@b);", "expected int[], but this is uint8[]");
    expect_with_arrays("g(@x);", "expected int[]");
    expect_with_arrays("x = clamped(t, 1, @2);", "no axis for this index");
    expect_with_arrays("atomicAdd(@x, 1);", "whole 'inout' array");
    expect_with_arrays("atomicAdd(@b[0], 1);", "32- or 64-bit");
    expect_with_arrays("x = random_uniform(@x, 0);", "must be an integer");
    expect_with_arrays("@print(x);", "format in quotes");
    expect_with_arrays("@print(\"%d %d\", 1);", "takes 2 values, not 1");
    expect_with_arrays("print(\"%d\", @x);", "needs an integer");
    expect_with_arrays("print(@\"%s\", x);", "print knows");
    expect_with_arrays("print(@\"open);", "never closed");
    expect_with_arrays("x = @\"one\";", "only print takes text");
    expect_mistake("void f(out float @a[]) {}", "make 'a' 'inout'");
}

TEST(Limits, DeepNestingIsRefusedWithoutACrash) {
    for (const std::string& text :
         {repeated("(", 100000) + "x", repeated("-", 100000) + "x", repeated("x**", 100000) + "x",
          "void f() " + repeated("{", 100000),
          "float f(vec2 v) { return v" + repeated(".x", 100000) + "; }",
          "float f(float x) { return " + repeated("x = ", 100000) + "x; }"}) {
        EXPECT_NE(message_for(text).find("nested over"), std::string::npos) << text.substr(0, 40);
    }
}

TEST(Limits, ExponentialGrowthIsRefused) {
    std::string helpers = "float h0(float x) { return x * x; }\n";
    std::string macros = "#define M0 x +\n";
    for (int i = 1; i < 40; ++i) {
        helpers += fmt::format("float h{0}(float x) {{ return h{1}(h{1}(x)); }}\n", i, i - 1);
        macros += fmt::format("#define M{0} M{1} M{1}\n", i, i - 1);
    }
    EXPECT_NE(message_for(helpers).find("helpers inlined"), std::string::npos);
    EXPECT_NE(message_for(macros + "float f(float x) { return M39 1; }").find("tokens"),
              std::string::npos);
}

TEST(Limits, ThousandsOfLoopsRunFromAThreadWithLittleStack) {
    const Kernel kernel("float f(float x, int n) {" +
                            repeated("for (int i = 0; i < n; i++) x += 1;", 3000) + "return x; }",
                        {.device = "cpu"});
    Floats y(2);
    run_with_stack(0, [&] { kernel(Floats{0, 1}, Ints{1, 2}, y); });
    EXPECT_EQ(y, (Floats{3000, 6001}));
}

TEST(Limits, TheDeepestKernelsRunOnTheStackThatMacOsGivesAThread) {
    const auto nested = [](std::string_view open, const std::string& inner, std::string_view close,
                           int depth) {
        return repeated(open, depth) + inner + repeated(close, depth);
    };
    const auto function = [](const std::string& body) {
        return "float f(float x, int n) {" + body + "return x; }";
    };
    std::vector<std::string> texts{
        nested("(n + ", "x", ")", 250) + " - 250*n + 1",
        function("x = " + nested("(n + ", "x", ")", 250) + " - 250*n + 1;"),
        function(nested("if (exp(x + n--) > -1) ", "x++;", "", 240)),
        function(nested("for (int i = 0; i < n; i++) ", "x++;", "", 240)),
        function(repeated("x = sin(x + n); ", 400) + "x = x * 0 + 3;")};
    const auto run_all = [](void* given) -> void* {
        for (const std::string& text : *static_cast<std::vector<std::string>*>(given)) {
            for (const char* device : {"cpu", "reference"}) {
                const Kernel kernel(text, {.device = device});
                EXPECT_EQ(kernel.evaluate(Arg("x", Floats{2}), Arg("n", 1))[0].to_vector<float>(),
                          Floats{3});
            }
        }
        return nullptr;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 512 << 10);
    pthread_t thread{};
    ASSERT_EQ(pthread_create(&thread, &attributes, run_all, &texts), 0);
    pthread_join(thread, nullptr);
}

TEST(Limits, ALongSumIsNotDeep) {
    const Kernel kernel(repeated("x + ", 20000) + "1", {.device = "reference"});
    EXPECT_EQ(kernel.evaluate(2)[0].to_vector<std::int64_t>(), Longs{40001});
}

}  // namespace
}  // namespace fw::test
