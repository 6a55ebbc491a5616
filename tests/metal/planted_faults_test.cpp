// The simulator is worth only as much as it refuses.
#include <csignal>
#include <thread>
#include "codegen/source/grid.h"
#include "export/emit.h"
#include "harness/harness.h"
#include "metal/simulated.h"

namespace fw::test::metal {
namespace {

using namespace devices::metal;

std::string replaced(std::string text, std::string_view old, std::string_view with) {
    EXPECT_NE(text.find(old), text.npos) << old;
    for (std::size_t at = 0; (at = text.find(old, at)) != text.npos; at += with.size())
        text.replace(at, old.size(), with);
    return text;
}

std::string generated(const std::string& text) {
    return emit::sources({text, {}}, "metal").at(0);
}

testing::AssertionResult violates(std::string_view text, const std::function<void()>& action) {
    try {
        action();
    } catch (const Violation& violation) {
        if (std::string_view(violation.what()).find(text) != text.npos)
            return testing::AssertionSuccess();
        return testing::AssertionFailure() << violation.what();
    }
    return testing::AssertionFailure() << "it passed";
}

TEST(PlantedFault, InGeneratedSourceFailsTheLint) {
    const std::string sound = generated(
        "float f(const float a[], inout int bins[], int i) { "
        "atomicAdd(bins[i], 1); return a[i] + sin(a[0]); }");
    EXPECT_NO_THROW(NativeKernel(device(), sound, codegen::source::entry_name));
    for (const auto& [old, with] :
         {std::pair{"device const float* whole_", "const float* whole_"},
          {"device const float* buffer", "const float* buffer"},
          {"device const float* buffer", "threadgroup const float* buffer"},
          {"(device atomic_uint*)", "(threadgroup atomic_uint*)"},
          {"FETCH(add, device)", "FETCH(add, constant)"},
          {"long threads = words[0]", "long threads = words[0] = 1"},
          {"long threads", "long long threads"},
          {"float v", "double v"},
          {"as_type<float>", "as_float"},
          {"[[buffer(2)]]", "[[buffer(1)]]"},
          {"[[buffer(2)]]", "[[buffer(31)]]"},
          {"thread_position_in_grid", "thread_position"},
          {"constant uint local", "uint local"}}) {
        const std::string broken = replaced(sound, old, with);
        EXPECT_TRUE(fails(ErrorKind::kernel, "could not compile", [&] {
            NativeKernel(device(), broken, codegen::source::entry_name);
        })) << with;
    }
}

constexpr const char* reversal = R"(#include <metal_stdlib>
    using namespace metal;
    kernel void f(device float* a [[buffer(0)]], uint i [[thread_position_in_grid]]) {
        threadgroup float held[4];
        if (i >= 4) return;
        held[i] = a[i];
        threadgroup_barrier(mem_flags::mem_threadgroup);
        a[i] = (held[3 - i] + 1e8f) - 1e8f;
    })";

/// A host program of its own, which each test gets wrong in one way.
class PlantedFaults : public testing::Test {
protected:
    void SetUp() override {
        std::ranges::copy(Floats{8, 16, 24, 33}, values);
        compile(reversal);
    }

    void compile(const std::string& source, bool with_fast_math = false) {
        const Owned options = api.init(api.allocate("MTLCompileOptions"));
        if (!with_fast_math) api.set_fast_math(options.get(), false);
        Id error = nullptr;
        const Owned library = api.new_library(gpu.get(), api.string(source), options.get(), &error);
        ASSERT_TRUE(library) << api.message_of(error);
        pipeline = api.new_pipeline(
            gpu.get(), api.new_function(library.get(), api.string("f")).get(), 0, nullptr, &error);
    }

    void encode(UInt slot = 0, UInt threads = 4) {
        commands = api.command_buffer(queue.get());
        encoder = api.compute_encoder(commands);
        const std::shared_ptr<void> ending(nullptr, [&](void*) { api.end_encoding(encoder); });
        api.set_pipeline(encoder, pipeline.get());
        api.set_buffer(encoder, buffer.get(), 0, slot);
        api.dispatch(encoder, {1}, {threads});
    }

    Floats finish() {
        api.commit(commands);
        api.wait_for(commands);
        return {values, values + 4};
    }

    Floats result(UInt threads = 4) {
        encode(0, threads);
        return finish();
    }

    const Floats reversed{32, 24, 16, 8};
    const Api& api = simulated_api();
    const Pool pool{api.runtime};
    const Owned gpu = api.runtime.adopt(api.MTLCreateSystemDefaultDevice());
    const Owned queue = api.new_queue(gpu.get());
    const Owned buffer = api.new_buffer(gpu.get(), 16, 0);
    float* values = static_cast<float*>(api.contents_of(buffer.get()));
    Owned pipeline;
    Id commands = nullptr;
    Id encoder = nullptr;
};

TEST_F(PlantedFaults, None) {
    EXPECT_EQ(result(), reversed);
}

TEST_F(PlantedFaults, InASelectorOrItsTypes) {
    EXPECT_TRUE(violates("does not recognise",
                         [&] { Message<Id()>(api.runtime, "commandBufer")(queue.get()); }));
    EXPECT_TRUE(violates("does not recognise", [&] { api.commit(queue.get()); }));
    EXPECT_TRUE(fails(ErrorKind::device, "its method is", [&] {
        Message<Owned(UInt, double)>(api.runtime, "newBufferWithLength:options:")(gpu.get(), 1, 0);
    }));
    EXPECT_TRUE(fails(ErrorKind::device, "@48@0:8^v16Q24Q32@?40", [&] {
        const char* selector = "newBufferWithBytesNoCopy:length:options:deallocator:";
        Message<Owned(void*, UInt, UInt, Id)>(api.runtime, selector)(gpu.get(), values, 16, 0, {});
    }));
}

TEST(TypeEncodings, AreReadInAllTheirForms) {
    for (const auto& [encoding, letters] : {std::pair{"@48@0:8^v16Q24Q32@?40", "@@:^QQ?"},
                                            {"v24@0:8@?<v@?@\"NSError\">16", "v@:?"},
                                            {"@\"NSString\"16@0:8", "@@:"},
                                            {"v64@0:8{?=QQQ}16{?=QQQ}40", "v@:{{"},
                                            {"@40@0:8r*16^^{Pair=[2d](?=iq)}24o^@32", "@@:^^^"},
                                            {"Vv24@0:8^?16", "v@:^"},
                                            {"c24@0:8:16", "B@::"}})
        EXPECT_EQ(simplified_encoding(encoding), letters) << encoding;
}

TEST_F(PlantedFaults, InSlotsAndSizes) {
    EXPECT_TRUE(violates("nothing is bound to buffer(0)", [&] { encode(1); }));
    EXPECT_TRUE(violates("no buffer slot 31", [&] { encode(31); }));
    EXPECT_TRUE(violates("threads in a group", [&] { encode(0, 1025); }));
    EXPECT_TRUE(violates("0 threads", [&] { encode(0, 0); }));
    EXPECT_TRUE(
        violates("whole pages", [&] { api.new_buffer_over(gpu.get(), values, 16, 0, nullptr); }));
}

TEST_F(PlantedFaults, InTheOrderOfCalls) {
    encode();
    EXPECT_TRUE(violates("has ended", [&] { api.dispatch(encoder, {1}, {1}); }));
    EXPECT_TRUE(violates("before the commit", [&] { api.wait_for(commands); }));
    encoder = api.blit_encoder(commands);
    EXPECT_TRUE(violates("open encoder", [&] { api.commit(commands); }));
    api.end_encoding(encoder);
    api.commit(commands);
    EXPECT_TRUE(violates("has been committed", [&] { api.commit(commands); }));
    EXPECT_NE(Floats(values, values + 4), reversed) << "a read before the wait";
    api.wait_for(commands);
}

TEST_F(PlantedFaults, InRetainCounts) {
    const std::map before = live_objects();
    Id leaked = Message<Id()>(api.runtime, "newCommandQueue")(gpu.get());
    EXPECT_NE(live_objects(), before);
    api.runtime.objc_release(leaked);
    EXPECT_EQ(live_objects(), before);
    EXPECT_TRUE(violates("released too often", [&] { api.runtime.objc_release(leaked); }));
    EXPECT_TRUE(violates("released too often", [&] { api.command_buffer(leaked); }));
    std::thread([&] {
        EXPECT_TRUE(violates("no autorelease pool", [&] { api.name_of(gpu.get()); }));
    }).join();
}

TEST_F(PlantedFaults, FastMathLeftOn) {
    compile(reversal, true);
    EXPECT_NE(result(), reversed);
}

TEST_F(PlantedFaults, InBarriers) {
    EXPECT_TRUE(violates("same barrier", [&] { result(5); }));
    compile(replaced(reversal, "mem_threadgroup", "mem_none"));
    EXPECT_TRUE(violates("does not order", [&] { result(); }));
    std::ranges::copy(Floats{8, 16, 24, 33}, values);
    compile(replaced(reversal, "threadgroup_barrier(mem_flags::mem_threadgroup);", ""));
    EXPECT_NE(result(), reversed);
}

TEST_F(PlantedFaults, AReadPastTheEnd) {
    compile(replaced(reversal, "= a[i]", "= a[i + 1]"));
    EXPECT_EQ(in_child([&] { return result().size(); }), 128 + SIGSEGV);
}

}  // namespace

}  // namespace fw::test::metal
