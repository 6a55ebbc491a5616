#include <map>

#include "api/c/boundary.h"
#include "api/c/dtypes.h"
#include "api/internals.h"

namespace fw::c {
namespace {

fw_status make_array(fw_array** place, FunctionRef<Array()> make) {
    return guarded([&] {
        fw_array*& result = given(place, "array");
        result = new fw_array{make()};
    });
}

Shape lengths(const std::int64_t* first, std::size_t rank) {
    const std::span list = list_in(first, rank, "shape");
    return {list.begin(), list.end()};
}

Device device_named(const char* id) {
    return Device(text_in(id, "device"));
}

}  // namespace
}  // namespace fw::c

using namespace fw::c;

fw_status fw_device(size_t number, const char** id, const char** name) {
    return guarded([&] {
        const std::vector<fw::Device> all = fw::Device::all();
        given(id, "id") = number < all.size() ? all[number].id().c_str() : nullptr;
        if (*id == nullptr || name == nullptr) return;
        const fw::SetupLock lock;
        *name = fw::immortal<std::map<std::string, std::string>, fw::Device>()
                    .try_emplace(*id, all[number].name())
                    .first->second.c_str();
    });
}

fw_status fw_set_memory_limit(const char* device, size_t bytes) {
    return guarded([&] { device_named(device).set_memory_limit(bytes); });
}

fw_status fw_array_view(const void* data, int is_writable, fw_dtype dtype, size_t rank,
                        const int64_t* shape, const int64_t* strides, fw_array** array) {
    return make_array(array, [&] {
        auto view = borrow(data, dtype, list_in(shape, rank, "shape"),
                           {strides, strides != nullptr ? rank : 0});
        view.is_writable = is_writable != 0;
        return fw::Internals::wrap(std::move(view));
    });
}

fw_status fw_array_empty(const char* device, fw_dtype dtype, size_t rank, const int64_t* shape,
                         fw_array** array) {
    return make_array(array, [&] {
        const fw::Struct* element = struct_from(dtype);
        return element != nullptr
                   ? device_named(device).empty(lengths(shape, rank), *element)
                   : device_named(device).empty(lengths(shape, rank), dtype_from(dtype));
    });
}

fw_status fw_array_shared(const char* device, fw_dtype dtype, size_t rank, const int64_t* shape,
                          fw_array** array) {
    return make_array(array, [&] {
        const fw::Struct* element = struct_from(dtype);
        return element != nullptr
                   ? device_named(device).shared(lengths(shape, rank), *element)
                   : device_named(device).shared(lengths(shape, rank), dtype_from(dtype));
    });
}

fw_status fw_array_upload(const char* device, const fw_array* from, fw_array** array) {
    return make_array(array,
                      [&] { return device_named(device).upload(given(from, "from").array); });
}

fw_status fw_array_download(const fw_array* from, const fw_array* to) {
    return guarded([&] { given(from, "from").array.download(given(to, "to").array); });
}

fw_status fw_array_transposed(const fw_array* from, int axis, int other_axis, fw_array** array) {
    return make_array(array,
                      [&] { return given(from, "from").array.transposed(axis, other_axis); });
}

fw_status fw_array_slice(const fw_array* from, int axis, int64_t first, int64_t count, int64_t step,
                         fw_array** array) {
    return make_array(array,
                      [&] { return given(from, "from").array.slice(axis, first, count, step); });
}

fw_status fw_array_reshaped(const fw_array* from, size_t rank, const int64_t* shape,
                            fw_array** array) {
    return make_array(array,
                      [&] { return given(from, "from").array.reshaped(lengths(shape, rank)); });
}

fw_dtype fw_array_dtype(const fw_array* array) {
    fw_dtype dtype = FW_ANY_TYPE;
    if (array != nullptr) guarded([&] { dtype = dtype_for(fw::Internals::stored(array->array)); });
    return dtype;
}

size_t fw_array_rank(const fw_array* array) {
    return array == nullptr ? 0 : shape_of(fw::Internals::stored(array->array)).size();
}

const int64_t* fw_array_shape(const fw_array* array) {
    return array == nullptr ? nullptr : fw::Internals::stored(array->array).shape.all().data();
}

const char* fw_array_device(const fw_array* array) {
    const char* id = nullptr;
    guarded([&] { id = given(array, "array").array.device().id().c_str(); });
    return id;
}

fw_status fw_array_data(const fw_array* array, void** data) {
    return guarded(
        [&] { given(data, "data") = fw::Internals::elements(given(array, "array").array); });
}

void fw_array_free(fw_array* array) {
    delete array;
}
