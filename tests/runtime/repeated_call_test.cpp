// A call that is like an earlier one skips its checks and its planning. Each test changes something
// in it.
#include <random>

#include "harness/harness.h"

namespace fw::test {
namespace {

Kernel on_cpu(const std::string& text) {
    return Kernel(text, {.device = "cpu"});
}

void twice(const std::function<void()>& call) {
    call();
    call();
}

TEST(RepeatedCall, FollowsNewAddressesNumbersAndNames) {
    const Kernel kernel = on_cpu("y = a * k - b");
    const Floats ones(4, 1);
    const Floats fives(4, 5);
    Floats y(4);
    twice([&] { kernel(ones, 2, fives, y); });
    kernel(fives, 3, ones, y);
    EXPECT_EQ(y, Floats(4, 14));
    kernel(fives, 0.5, ones, y);
    EXPECT_EQ(y, Floats(4, 1.5F));
    kernel(Arg("b", fives), Arg("k", 0.5), Arg("a", ones), y);
    EXPECT_EQ(y, Floats(4, -4.5F));
}

TEST(RepeatedCall, StillRefusesWhatDoesNotFit) {
    const Kernel kernel = on_cpu("void f(int k, out int a, out int b) { a = k; b = -k; }");
    Ints a(8);
    Ints b(8);
    const auto is_refused = [&](std::string_view text, const auto& call) {
        twice([&] { kernel(1.0, a, b); });
        return fails(ErrorKind::argument, text, call);
    };
    EXPECT_TRUE(is_refused("cannot hold 1.5", [&] { kernel(1.5, a, b); }));
    EXPECT_TRUE(is_refused("share memory", [&] { kernel(1.0, a, a); }));
    EXPECT_TRUE(is_refused("not const", [&] { kernel(1.0, a, std::as_const(b)); }));
    EXPECT_TRUE(is_refused("too many", [&] { kernel.evaluate(1.0, a, b); }));
    EXPECT_TRUE(is_refused("broadcast", [&] { kernel(1.0, a, b, Over{{7}}); }));
    EXPECT_EQ(b, Ints(8, -1));
}

TEST(RepeatedCall, GivesEachCallItsOwnResults) {
    const Kernel kernel = on_cpu("vec2 f(vec2 p, inout int calls) { calls++; return p.yx; }");
    const Kernel spread = on_cpu("d = x - mean(x); most = max(x)");
    std::vector<std::vector<Array>> swapped;
    std::vector<std::vector<Array>> spreads;
    std::vector<Ints> calls(4, Ints(2));
    for (int i = 0; i < 4; ++i) {
        swapped.push_back(kernel.evaluate(counting<float>(4, i), calls[i]));
        spreads.push_back(spread.evaluate(counting<float>(9001, i)));
    }
    for (int i = 0; i < 4; ++i) {
        const auto first = static_cast<float>(i);
        EXPECT_EQ(swapped[i][0].shape(), Shape{4});
        EXPECT_EQ(swapped[i][0].to_vector<float>(),
                  (Floats{first + 1, first, first + 3, first + 2}));
        EXPECT_EQ(swapped[i][1].span<int>().data(), calls[i].data());
        EXPECT_EQ(calls[i], (Ints{1, 1}));
        EXPECT_EQ(spreads[i][0].to_vector<float>(), counting<float>(9001, -4500));
        EXPECT_EQ(spreads[i][1].to_vector<float>(), Floats{9000 + first});
    }
}

TEST(RepeatedCall, PassesOnFaultsAndRecovers) {
    const Kernel look_up = on_cpu("float f(int i, const float t[]) { return t[i]; }");
    const Kernel doubler = on_cpu("y = 2 * x");
    const Device cpu("cpu");
    const Array table = cpu.upload(Floats{7});
    const Array found = cpu.empty({1}, DType::float32);
    const Array doubled = cpu.empty({1}, DType::float32);
    const auto read_at = [&](int i) {
        look_up.launch(cpu.upload(Ints{i}), table, found);
        doubler.launch(found, doubled);
        return doubled.to_vector<float>();
    };
    twice([&] { EXPECT_EQ(read_at(0), Floats{14}); });
    EXPECT_TRUE(fails(ErrorKind::run, "'t'", [&] { read_at(1); }));
    EXPECT_EQ(read_at(0), Floats{14});

    Floats y(1);
    twice([&] { look_up.launch(Ints{0}, table, y); });
    EXPECT_TRUE(fails(ErrorKind::run, "'t'", [&] { look_up.launch(Ints{1}, table, y); }));
}

TEST(RepeatedCall, AgreesWithTheInterpreterOnRandomViewsOfOneArray) {
    for (const std::string text :
         {"y = (a + 2*b) % 64", "y = (a - min(a) + sum(b)) % 64",
          "float f(float a, const float b[]) { return fmod(a + b[7 - index()], 64); }"}) {
        const std::array kernels{on_cpu(text), Kernel(text, {.device = "reference"})};
        std::array<Floats, 2> memories{counting<float>(96), counting<float>(96)};
        std::mt19937 random(1);
        for (int call = 0; call < 400; ++call) {
            const std::int64_t step = random() % 8 == 0 ? 2 : 1;
            const std::uint32_t spacing = random() % 8 == 0 ? 1 : 4;
            std::array<std::size_t, 3> starts{};
            for (std::size_t& start : starts) start = random() % 8 * spacing;
            for (int i = 0; i < 2; ++i) {
                const auto view = [&](int which) {
                    return Array::view(&memories.at(i)[starts.at(which)], {8}, {step});
                };
                memories.at(i)[call % 32] = static_cast<float>(call % 61);
                kernels.at(i)(view(0), view(1), view(2));
            }
            ASSERT_EQ(memories[0], memories[1]) << text << ", call " << call;
        }
    }
}

}  // namespace
}  // namespace fw::test
