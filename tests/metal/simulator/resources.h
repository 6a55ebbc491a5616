// The objects that commands are made from.
#pragma once

#include <deque>
#include <functional>
#include "metal/simulator/shader.h"

namespace fw::test::metal {

struct Device : Object {
    Device() : Object("MTLDevice") {}
};

struct Buffer : Object {
    Buffer(std::shared_ptr<std::byte> first, UInt bytes)
        : Object("MTLBuffer"), contents(std::move(first)), length(bytes) {}
    std::shared_ptr<std::byte> contents;
    UInt length;
};

struct Pipeline : Object {
    Pipeline(Kernel code, UInt threads)
        : Object("MTLComputePipelineState"), kernel(std::move(code)), most_threads(threads) {}
    Kernel kernel;
    UInt most_threads;
};

struct CommandBuffer;

struct Queue : Object {
    Queue() : Object("MTLCommandQueue") {}
    std::deque<std::shared_ptr<CommandBuffer>> committed;
    /// Since the last commit.
    int polls = 0;
};

struct CommandBuffer : Object {
    enum class Status : std::uint8_t { open = 0, committed = 2, completed = 4, failed = 5 };

    explicit CommandBuffer(Queue& owner) : Object("MTLCommandBuffer"), queue(owner) {}
    void require_ready_to_encode() const;

    Queue& queue;
    Status status = Status::open;
    bool has_encoder = false;
    /// They hold what they use.
    std::vector<std::function<void()>> commands;
};

}  // namespace fw::test::metal
