#include "formats/mapped_array.h"

#include <sys/resource.h>

#include "devices/host/host_device.h"
#include "runtime/queue/registry.h"
#include "support/cores.h"

namespace fw::formats {
namespace {

class MappedMemory final : public devices::Memory {
public:
    MappedMemory(std::shared_ptr<const Mapping> mapping, const char* first, std::size_t bytes)
        : Memory(devices::host_address(first), bytes), mapping_(std::move(mapping)) {}

private:
    std::shared_ptr<const Mapping> mapping_;
};

std::size_t bytes_for(DType type, const Axes& shape) {
    return count_elements(shape.all()) * size_of(type);
}

}  // namespace

runtime::Array array_in(std::shared_ptr<const Mapping> mapping, const char* first, DType type,
                        const Axes& shape) {
    return runtime::Array::over(
        runtime::cpu_queue(),
        std::make_shared<MappedMemory>(std::move(mapping), first, bytes_for(type, shape)), type,
        shape);
}

runtime::Array bytes_in(const std::shared_ptr<const Mapping>& pages) {
    const std::int64_t count = std::ssize(pages->bytes());
    return array_in(pages, pages->bytes().data(), DType::uint8, Axes({&count, 1}));
}

std::string_view chars_of(const runtime::Array& array) {
    return {reinterpret_cast<const char*>(devices::host_pointer(array.origin)), array.bytes()};
}

bool is_too_large_for_memory(DType type, const Axes& shape) {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_DATA, &limit);
    return bytes_for(type, shape) > std::min<std::size_t>(limit.rlim_cur, usable_memory()) / 4;
}

runtime::Array allocate_anywhere(DType type, const Axes& shape) {
    if (!is_too_large_for_memory(type, shape))
        return runtime::Array::allocate(runtime::cpu_queue(), type, shape);
    const auto scratch = std::make_shared<const Mapping>(bytes_for(type, shape));
    return array_in(scratch, scratch->bytes().data(), type, shape);
}

}  // namespace fw::formats
