#include "devices/metal/buffer.h"
#include <unistd.h>
#include <algorithm>
#include <utility>
#include "support/arithmetic.h"
#include "support/fail.h"

namespace fw::devices::metal {
namespace {

class LentPages final : public Buffer {
public:
    LentPages(Context& context, Owned handle, std::int64_t first_address, std::size_t bytes)
        : Buffer(context.api, std::move(handle), first_address, bytes), context_(context) {}
    ~LentPages() override {
        try {
            if (context_.owner.is_alive()) context_.finish();
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): every later call reports it
        }
    }

private:
    Context& context_;
};

}  // namespace

Buffer::Buffer(const Api& api, Owned handle, std::int64_t first_address, std::size_t bytes)
    : Memory(first_address, bytes,
             static_cast<std::byte*>(api.contents_of(handle.get())) + first_address),
      handle_(std::move(handle)) {}

std::unique_ptr<Memory> allocate_buffer(const Context& context, std::size_t bytes) {
    const Pool pool(context.api.runtime);
    // It refuses an empty one, and a kernel may declare any type for an array that it never reads.
    Owned handle = context.api.new_buffer(context.device, std::max<UInt>(bytes, 8),
                                          MTLResourceStorageModeShared);
    if (!handle) fail(ErrorKind::device, "Metal could not allocate {} bytes: out of memory", bytes);
    return std::make_unique<Buffer>(context.api, std::move(handle), 0, bytes);
}

std::unique_ptr<Memory> wrap_pages(Context& context, std::span<std::byte> host) {
    const std::int64_t page = sysconf(_SC_PAGESIZE);
    const std::int64_t lead = reinterpret_cast<std::intptr_t>(host.data()) % page;
    const UInt length = rounded_up(lead + std::ssize(host), page);
    if (length > context.owner.limits.most_array_bytes) return nullptr;
    const Pool pool(context.api.runtime);
    Owned handle = context.api.new_buffer_over(context.device, host.data() - lead, length,
                                               MTLResourceStorageModeShared, nullptr);
    return handle ? std::make_unique<LentPages>(context, std::move(handle), lead, host.size())
                  : nullptr;
}

void copy_buffer(Context& context, const Memory& to, const Memory& from, std::int64_t address) {
    // On macOS, a blit moves only whole words.
    if (to.size == 0 || (address | to.address | to.size) % 4 != 0) {
        context.finish();
        std::copy_n(Buffer::at(from, address), to.size, Buffer::at(to, to.address));
        return;
    }
    context.submit([&](Id commands) {
        Id encoder = context.api.blit_encoder(commands);
        if (encoder == nullptr) fail(ErrorKind::device, "Metal could not create an encoder");
        context.api.copy(encoder, Buffer::of(from), address, Buffer::of(to), to.address, to.size);
        context.api.end_encoding(encoder);
    });
}

}  // namespace fw::devices::metal
