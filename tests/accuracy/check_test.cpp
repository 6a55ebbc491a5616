#include <cmath>
#include "accuracy/measure.h"
#include "harness/harness.h"

namespace fw::test {
namespace {

OutputAccuracy measured(const std::vector<accuracy::Pair>& pairs, DType type = DType::float32) {
    OutputAccuracy output;
    output.dtype = type;
    output.checked = std::ssize(pairs);
    accuracy::measure(output, [&](std::int64_t i) { return pairs[i]; });
    return output;
}

OutputAccuracy checked(const std::string& text, std::initializer_list<Arg> inputs,
                       const CheckOptions& options = {}) {
    return check(compile(text), inputs, options).outputs.at(0);
}

TEST(Measure, CountsUnitsInTheLastPlace) {
    const OutputAccuracy errors =
        measured({{1, 1}, {1 + 0x3p-23, 1}, {-4, -4 - 0x1p-23}, {0x5p-149, 0x3p-149}});
    EXPECT_EQ(errors.ulp.max, 3);
    EXPECT_EQ(errors.ulp.min, 0);
    EXPECT_EQ(errors.ulp.avg, 5.25 / 4);
    EXPECT_DOUBLE_EQ(errors.relative.max, 2.0 / 3);
    EXPECT_EQ(errors.absolute.max, 0x3p-23);
    EXPECT_EQ(errors.identical, 2);
    Longs counts;
    for (const auto& bin : errors.histogram) counts.push_back(bin.count);
    EXPECT_EQ(counts, (Longs{1, 1, 0, 1, 1, 0, 0, 0, 0}));
    EXPECT_EQ(measured({{1 + 0x1p-10, 1}}, DType::float16).ulp.max, 1);
    EXPECT_EQ(measured({{7, 10}}, DType::int32).ulp.max, 3);
}

TEST(Measure, CountsSpecialValuesApart) {
    const OutputAccuracy agreed =
        measured({{NAN, NAN}, {INFINITY, INFINITY}, {INFINITY, 1e39}, {-0.0, 0}, {2, 2 + 0x1p-22}});
    EXPECT_EQ(agreed.ulp.max, 1);
    EXPECT_EQ(agreed.ulp.avg, 0.5);
    EXPECT_EQ(std::tuple(agreed.nans, agreed.infinities, agreed.zeros, agreed.wrong_specials,
                         agreed.identical),
              std::tuple(1, 2, 1, 0, 3));
    for (const accuracy::Pair wrong :
         {accuracy::Pair{NAN, 1}, {1, NAN}, {INFINITY, 1}, {-INFINITY, INFINITY}, {1, 1e39}}) {
        const OutputAccuracy errors = measured({wrong, {1, 1}});
        EXPECT_EQ(errors.wrong_specials, 1);
        EXPECT_EQ(errors.ulp.max, INFINITY);
        EXPECT_EQ(errors.ulp.avg, 0);
    }
}

TEST(Measure, GivesAnAbsoluteErrorNearZero) {
    const OutputAccuracy errors = measured({{100.5, 100}, {0x1p-20, -0x1p-20}, {0x1p-22, 0}});
    EXPECT_EQ(std::tuple(errors.near_zero, errors.opposite_signs, errors.near_zero_error),
              std::tuple(2, 1, 0x1p-19));
    EXPECT_EQ(errors.relative.max, 2);
    EXPECT_EQ(errors.ulp.max, 0x1p127);
}

TEST(Check, BlamesTheSubtractionThatCancels) {
    const Floats x{3, 2e6, 1};
    const OutputAccuracy y = checked("_a = sqrt(x + 1)\ny = _a - sqrt(x)", {x});
    const double truth = 1 / (std::sqrt(2e6 + 1) + std::sqrt(2e6));
    const float got = std::sqrt(2e6F + 1) - std::sqrt(2e6F);
    EXPECT_NEAR(y.ulp.max, std::abs(got - truth) * 0x1p35, 0.01);
    EXPECT_EQ(y.worst->index, Shape{1});
    EXPECT_EQ(y.worst->got, got);
    EXPECT_EQ(y.worst->inputs, (decltype(y.worst->inputs){{"x", "2000000"}}));
    EXPECT_EQ(std::pair(y.cause->operation, y.cause->line),
              std::pair(std::string("subtraction"), 2));
    EXPECT_NEAR(y.cause->bits_lost, 22, 1.5);
    EXPECT_TRUE(y.cause->text.ends_with("y = _a - sqrt(x)\n      |        ^")) << y.cause->text;
    EXPECT_LT(checked("1 / (sqrt(x + 1) + sqrt(x))", {x}).ulp.max, 2);
}

TEST(Check, BlamesOtherKindsOfLoss) {
    const auto blamed = [](const std::string& text, std::initializer_list<Arg> inputs) {
        const OutputAccuracy::Cause cause =
            checked(text, inputs).cause.value_or(OutputAccuracy::Cause());
        return cause.operation + " " + std::to_string(cause.line);
    };
    EXPECT_EQ(blamed("2 * log(1 + x) + x", {Floats{1e-6F}}), "log 1");
    EXPECT_EQ(blamed("3 * sin(x / 3)", {Floats{1e5}}), "sin 1");
    EXPECT_EQ(blamed("sqrt(x * x)", {Floats{1e30F}}), "multiplication 1");
    EXPECT_EQ(blamed("where(x + 1e-9 > 1, 5, 7)", {Floats{1}}), "comparison 1");
    EXPECT_EQ(blamed("sum(x / 3)", {Floats{1e6, 1, -1000001.5}}), "sum 1");
    EXPECT_EQ(blamed("float add(float a, float b) {\n return a + b; }\n float f(float x, int n) "
                     "{\n float s = 0;\n"
                     "for (int i = 0; i < n; i++) s = add(s, x);\n return s / 3; }",
                     {Floats{0.1F}, 10000}),
              "addition 2");
    EXPECT_EQ(blamed("x + 1", {Floats{0.1F}}), " 0");
    const Kernel traced = trace([](auto x) { return (x + 1.0F) - 1.0F; });
    EXPECT_EQ(check(traced, {Floats{1e-6F}}).outputs[0].cause->operation, "subtraction");
}

TEST(Check, HasMoreThanDoubleForDoubles) {
    if (std::numeric_limits<long double>::digits < 64) {
        EXPECT_TRUE(fails(ErrorKind::device, "--against", [] { checked("x + 1", {Doubles{1}}); }));
        return;
    }
    EXPECT_EQ(checked("x + 1", {Doubles{0x1p-54}}).ulp.max, 0.25);
    EXPECT_EQ(checked("(x + 1) - 1", {Doubles{0x1p-54}}).relative.max, 1);
    // Rounding an input to its parameter is an error too.
    EXPECT_NEAR(checked("float f(float x) { return 2 * x; }", {Doubles{0.1}}).ulp.max, 0.2, 1e-6);
}

TEST(Check, FollowsReductionsRowsAndBroadcasts) {
    const Floats values = run<float>("float f() { return random_normal(1, 0); }", Over{{60000}});
    const Array x = Array::view(values.data(), {3, 20000});
    const char* softmax =
        "_e = exp(x - max(x, axis=-1, keepdims=True)); p = _e / sum(_e, axis=-1, keepdims=True)";
    for (const char* text :
         {"sum(x * x)", "std(x, axis=1)", "mean(abs(x), axis=0)", "argmax(x, axis=1)", "min(x)",
          "sum(x > 0)", "uint8(x > 1)", "float16(x)", softmax}) {
        const OutputAccuracy output = checked(text, {x});
        EXPECT_GT(output.checked, 0);
        EXPECT_LT(output.ulp.max, 8) << text;
    }
    const Floats rows{1, 2, 3, 1e-4F};
    const OutputAccuracy v = checked("vec2 f(vec2 p, float k) { return (p + k) - k; }",
                                     {Array::view(rows.data(), {2, 1, 2}), Floats{0, 0, 9}});
    EXPECT_EQ(v.worst->index, (Shape{1, 2, 1}));
    EXPECT_EQ(v.worst->inputs, (decltype(v.worst->inputs){{"p", "[3, 0.0001]"}, {"k", "9"}}));
}

TEST(Check, FollowsWholeArraysAndChangesNone) {
    Floats sums{0, 1};
    const OutputAccuracy bins = checked(
        "void f(int i, const float table[], inout float sums[]) { atomicAdd(sums[i], table[i]); }",
        {Ints{1, 0, 1}, Floats{5, 0x1p-26F}, sums});
    EXPECT_EQ(bins.ulp.max, 0.25);
    EXPECT_EQ(bins.worst->index, Shape{1});
    EXPECT_EQ(checked("void f(inout float y) { y /= 3; }", {sums}).identical, 2);
    EXPECT_EQ(sums, (Floats{0, 1}));
    EXPECT_EQ(checked("x + 1", {Floats{}}).elements, 0);
}

TEST(Check, SamplesALargeOutputAndMissesNoNan) {
    Floats x(100000, 1);
    x[54321] = 1e30F;
    const Accuracy accuracy = check(compile("y = sqrt(x * x)"), {x}, {.samples = 100});
    EXPECT_EQ(accuracy.outputs[0].checked, 101);
    EXPECT_EQ(accuracy.outputs[0].worst->index, Shape{54321});
    EXPECT_EQ(accuracy.max_ulp(), INFINITY);
    EXPECT_NE(accuracy.text().find("a sample of 101 from 100000 elements"), std::string::npos);
}

TEST(Check, ComparesEveryElementWithAnotherDevice) {
    const Floats x = counting<float>(20000, 1);
    const auto against_reference = [&](Precision precision) {
        return check(compile("sin(x) / 3", precision), {x}, {.against = "reference"}).outputs[0];
    };
    EXPECT_EQ(against_reference(Precision::reproducible).identical, 20000);
    EXPECT_GT(against_reference(Precision::fast).ulp.max, 100);
    EXPECT_EQ(against_reference(Precision::fast).cause->operation, "sin");
    EXPECT_TRUE(fails(ErrorKind::argument, "unknown device",
                      [&] { checked("x", {x}, {.against = "gpu"}); }));
}

TEST(Check, GivesUpOnALoopThatOnlyRoundingEnds) {
    EXPECT_TRUE(fails(ErrorKind::run, "still looping", [] {
        checked("float f(float x) { while (x + 1 != x) x += 1; return x; }", {Floats{16777000}});
    }));
}

}  // namespace

}  // namespace fw::test
