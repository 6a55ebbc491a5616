#include <map>
#include "harness/harness.h"

namespace fw::test {
namespace {

/// Each has a kernel `stamp`, in which thread (x, y, z) of 4 x 6 x 2 does
/// b[number] = scale * a[number] + offset + 100 z + 10 y + x.
std::string source_for(const std::string& id) {
    const std::map<std::string, std::string> sources{
        {"cuda", R"(struct Block { float scale; int offset; };
            __global__ void stamp(const float* a, float* b, Block block) {
                int x = threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z;
                int i = (z * 6 + y) * 4 + x;
                b[i] = block.scale * a[i] + block.offset + 100 * z + 10 * y + x;
            })"},
        {"opencl", R"(typedef struct { float scale; int offset; } Block;
            __kernel void stamp(__global const float* a, __global float* b, Block block) {
                int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
                int i = (z * 6 + y) * 4 + x;
                b[i] = block.scale * a[i] + block.offset + 100 * z + 10 * y + x;
            })"},
        {"metal", R"(#include <metal_stdlib>
            struct Block { float scale; int offset; };
            kernel void stamp(device const float* a [[buffer(0)]], device float* b [[buffer(1)]],
                              constant Block& block [[buffer(2)]],
                              uint3 p [[thread_position_in_grid]]) {
                int x = p.x, y = p.y, z = p.z, i = (z * 6 + y) * 4 + x;
                b[i] = block.scale * a[i] + block.offset + 100 * z + 10 * y + x;
            })"},
        {"vulkan", R"(#version 450
            layout(local_size_x = 4, local_size_y = 2) in;
            layout(binding = 0) buffer A { float a[]; };
            layout(binding = 1) buffer B { float b[]; };
            layout(push_constant) uniform Block { float scale; int offset; };
            void stamp() {
                ivec3 p = ivec3(gl_GlobalInvocationID);
                int i = (p.z * 6 + p.y) * 4 + p.x;
                b[i] = scale * a[i] + offset + 100 * p.z + 10 * p.y + p.x;
            })"}};
    const auto found = sources.find(id.substr(0, id.find(':')));
    return found != sources.end() ? found->second : "";
}

struct Block {
    float scale;
    int offset;
};

class Native : public testing::Test {
protected:
    void SetUp() override {
        if (!source.empty()) return;
        EXPECT_TRUE(
            fails(ErrorKind::device, "no native kernels", [] { NativeKernel(device(), "", "f"); }));
        GTEST_SKIP() << "the device has no language of its own";
    }

    const std::string source = source_for(device_id());
};

TEST_F(Native, RunsInOrderWithOtherLaunches) {
    const Array a = device().upload(Floats(48, 1));
    const Array b = device().empty({48}, DType::float32);
    const Kernel twice = compile("2 * x");
    twice.launch(a, a);
    NativeKernel(device(), source, "stamp").launch({1, 3, 2}, {4, 2}, {a, b}, Block{500, -3});
    twice.launch(b, b);
    const Floats got = b.to_vector<float>();
    for (int i = 0; i < 48; ++i)
        ASSERT_EQ(static_cast<int>(got[i]), 2 * (997 + 100 * (i / 24) + 10 * (i / 4 % 6) + i % 4))
            << i;
}

TEST_F(Native, AMistakeGivesTheCompilersLog) {
    std::string broken = source;
    broken.replace(broken.find("a[i]"), 1, "mistyped");
    EXPECT_TRUE(
        fails(ErrorKind::kernel, "mistyped", [&] { NativeKernel(device(), broken, "stamp"); }));
    EXPECT_TRUE(
        fails(ErrorKind::kernel, "absent", [&] { NativeKernel(device(), source, "absent"); }));
}

TEST_F(Native, ArgumentsThatDoNotFitAreRefused) {
    const NativeKernel kernel(device(), source, "stamp");
    const Array a = device().upload(Floats(48));
    Floats host(48);
    EXPECT_TRUE(
        fails(ErrorKind::argument, "array", [&] { kernel.launch({}, {4, 2}, {a}, Block{}); }));
    EXPECT_TRUE(
        fails(ErrorKind::argument, "parameter", [&] { kernel.launch({}, {4, 2}, {a, a}); }));
    EXPECT_TRUE(fails(ErrorKind::argument, "threads in a group",
                      [&] { kernel.launch({}, {4096, 4096}, {a, a}, Block{}); }));
    EXPECT_TRUE(fails(ErrorKind::argument, "C order",
                      [&] { kernel.launch({}, {4, 2}, {a, a.slice(0, 1, 9)}, Block{}); }));
    EXPECT_TRUE(fails(ErrorKind::argument, "upload", [&] {
        kernel.launch({}, {4, 2}, {a, Array::view(host.data(), {48})}, Block{});
    }));
}

}  // namespace

}  // namespace fw::test
