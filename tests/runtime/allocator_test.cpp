#include "runtime/memory/allocator.h"

#include "harness/harness.h"

namespace fw::test {
namespace {

/// Of a device with 1,600 bytes, which may keep 100 spare.
class Pool : public testing::Test {
protected:
    struct Counted final : devices::Memory {
        Counted(std::size_t& total, std::size_t bytes) : Memory(0, bytes), held(total) {
            held += size;
        }
        ~Counted() override { held -= size; }
        std::size_t& held;
    };

    std::size_t held = 0;
    int made = 0;
    Limits limits{.memory_bytes = 1600};
    runtime::Allocator allocator{"toy", limits, [this](std::size_t bytes) {
                                     if (held + bytes > limits.memory_bytes)
                                         throw Error(ErrorKind::device, "it is full");
                                     ++made;
                                     return std::make_unique<Counted>(held, bytes);
                                 }};
};

TEST_F(Pool, ReusesWhatIsFreedAndNothingElse) {
    const auto kept = allocator.allocate(40);
    for (int i = 0; i < 10; ++i) EXPECT_NE(allocator.allocate(40), kept);
    EXPECT_EQ(made, 2);
}

TEST_F(Pool, KeepsOnlySoMuch) {
    for (std::size_t bytes = 30; bytes < 200; ++bytes) {
        allocator.allocate(bytes);
        ASSERT_LE(held, 100U);
    }
}

TEST_F(Pool, GivesUpItsSparesBeforeItFails) {
    allocator.allocate(90);
    EXPECT_EQ(allocator.allocate(1600)->size, 1600U);
    EXPECT_TRUE(fails(ErrorKind::device, "full", [&] { allocator.allocate(1601); }));
    EXPECT_EQ(allocator.usage().in_use, 0U);
}

TEST_F(Pool, CountsSparesAgainstTheLimit) {
    allocator.set_limit(120);
    allocator.allocate(90);
    const auto kept = allocator.allocate(80);
    EXPECT_EQ(held, 80U);
    EXPECT_EQ(allocator.room(), 40U);
    EXPECT_TRUE(fails(ErrorKind::device,
                      "limit is 120 bytes, of which 80 are in use, and an array needs 41",
                      [&] { allocator.allocate(41); }));
}

}  // namespace
}  // namespace fw::test
