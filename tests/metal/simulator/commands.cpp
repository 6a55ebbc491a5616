#include <algorithm>
#include <cstring>
#include "metal/simulator/resources.h"

namespace fw::test::metal {
namespace {

using Status = CommandBuffer::Status;

void run_oldest(Queue& queue) {
    const std::shared_ptr<CommandBuffer> oldest = queue.committed.front();
    queue.committed.pop_front();
    const std::vector commands = std::exchange(oldest->commands, {});
    oldest->status =
        std::exchange(circumstances().times_out, false) ? Status::failed : Status::completed;
    for (const auto& command : commands) {
        if (oldest->status == Status::completed) command();
    }
}

struct Encoder : Object {
    Encoder(const std::string& class_name, CommandBuffer& parent)
        : Object(class_name), owner(held<CommandBuffer>(&parent, "")) {
        owner->has_encoder = true;
    }
    void check_end() override {
        require(has_ended || std::uncaught_exceptions() > 0,
                "an encoder is released without endEncoding");
    }

    void require_open() const { require(!has_ended, "the encoder has ended"); }

    std::shared_ptr<CommandBuffer> owner;
    bool has_ended = false;
};

struct ComputeEncoder : Encoder {
    struct Argument {
        std::shared_ptr<void> keeper;
        std::byte* first;
        UInt bytes;
        bool is_inline;
    };

    explicit ComputeEncoder(CommandBuffer& parent) : Encoder("MTLComputeCommandEncoder", parent) {}

    void bind(UInt slot, Argument argument) {
        require_open();
        require(slot < slot_count, "there is no buffer slot {}", slot);
        arguments[slot] = std::move(argument);
    }

    void dispatch(Size groups, Size group_size) const {
        require_open();
        require(pipeline != nullptr, "a dispatch has no pipeline");
        const UInt threads = group_size[0] * group_size[1] * group_size[2];
        require(threads <= pipeline->most_threads,
                "the pipeline takes {} threads in a group, not {}", pipeline->most_threads,
                threads);
        for (int axis = 0; axis < 3; ++axis) {
            const UInt length = groups[axis] * group_size[axis];
            require(length > 0 && length <= UINT32_MAX,
                    "a dispatch cannot have {} threads along an axis", length);
        }
        std::array<void*, slot_count> buffers{};
        for (const auto& [slot, element_bytes, is_constant] : pipeline->kernel.buffers) {
            require(arguments.contains(slot), "nothing is bound to buffer({})", slot);
            const Argument& argument = arguments.at(slot);
            require(argument.bytes >= element_bytes, "buffer({}) is too short", slot);
            require(is_constant || !argument.is_inline,
                    "buffer({}) is device memory, but is given bytes", slot);
            buffers[slot] = argument.first;
        }
        require(arguments.size() == pipeline->kernel.buffers.size(),
                "a slot is bound that the kernel does not have");
        owner->commands.emplace_back([=, code = pipeline, kept = arguments] {
            run_grid(code->kernel, buffers, groups, group_size);
        });
    }

    std::shared_ptr<Pipeline> pipeline;
    std::map<UInt, Argument> arguments;
};

[[gnu::constructor]] void define_command_buffers() {
    Class::named("MTLCommandQueue").on("commandBuffer", [](Queue& self) {
        constexpr std::size_t most_unfinished = 64;
        if (self.committed.size() == most_unfinished) run_oldest(self);
        return autorelease(new CommandBuffer(self));
    });
    Class::named("MTLCommandBuffer")
        .on("computeCommandEncoder",
            [](CommandBuffer& self) {
                self.require_ready_to_encode();
                return autorelease(new ComputeEncoder(self));
            })
        .on("blitCommandEncoder",
            [](CommandBuffer& self) {
                self.require_ready_to_encode();
                return autorelease(new Encoder("MTLBlitCommandEncoder", self));
            })
        .on("commit",
            [](CommandBuffer& self) {
                self.require_ready_to_encode();
                self.status = Status::committed;
                self.queue.committed.push_back(held<CommandBuffer>(&self, ""));
                self.queue.polls = 0;
            })
        .on("waitUntilCompleted",
            [](CommandBuffer& self) {
                require(self.status != Status::open, "a wait before the commit would never end");
                while (self.status == Status::committed) run_oldest(self.queue);
            })
        .on("status",
            [](CommandBuffer& self) {
                constexpr int patience = 5;
                if (self.status == Status::committed && ++self.queue.polls % patience == 0)
                    run_oldest(self.queue);
                return static_cast<UInt>(self.status);
            })
        .on("error", [](CommandBuffer& self) {
            return self.status == Status::failed ? make_error("Caused GPU Timeout Error") : nullptr;
        });
}

[[gnu::constructor]] void define_encoders() {
    const auto end = [](Encoder& self) {
        self.require_open();
        self.has_ended = true;
        self.owner->has_encoder = false;
    };
    Class::named("MTLComputeCommandEncoder")
        .on("endEncoding", end)
        .on("setComputePipelineState:",
            [](ComputeEncoder& self, Object* pipeline) {
                self.require_open();
                self.pipeline = held<Pipeline>(pipeline, "the pipeline");
            })
        .on("setBuffer:offset:atIndex:",
            [](ComputeEncoder& self, Object* object, UInt offset, UInt slot) {
                const auto buffer = held<Buffer>(object, "the buffer");
                require(offset < buffer->length && offset % 4 == 0,
                        "a buffer cannot be bound at {}", offset);
                self.bind(slot, {buffer, buffer->contents.get() + offset, buffer->length - offset,
                                 false});
            })
        .on("setBytes:length:atIndex:",
            [](ComputeEncoder& self, const void* bytes, UInt length, UInt slot) {
                require(length > 0 && length <= 4096, "{} bytes cannot be set inline", length);
                const auto* first = static_cast<const std::byte*>(bytes);
                const auto copy = std::make_shared<std::vector<std::byte>>(first, first + length);
                self.bind(slot, {copy, copy->data(), length, true});
            })
        .on("dispatchThreadgroups:threadsPerThreadgroup:",
            [](ComputeEncoder& self, Size groups, Size group_size) {
                self.dispatch(groups, group_size);
            });
    Class::named("MTLBlitCommandEncoder")
        .on("endEncoding", end)
        .on("copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:",
            [](Encoder& self, Object* source, UInt start, Object* target, UInt place, UInt bytes) {
                self.require_open();
                const auto from = held<Buffer>(source, "the source");
                const auto to = held<Buffer>(target, "the destination");
                require((start | place | bytes) % 4 == 0, "a blit moves only whole words");
                require(bytes > 0 && start + bytes <= from->length && place + bytes <= to->length,
                        "a blit is out of range");
                self.owner->commands.emplace_back([=] {
                    std::memcpy(to->contents.get() + place, from->contents.get() + start, bytes);
                });
            });
}

}  // namespace

void CommandBuffer::require_ready_to_encode() const {
    require(status == Status::open, "the command buffer has been committed");
    require(!has_encoder, "the command buffer has an open encoder");
}

}  // namespace fw::test::metal
