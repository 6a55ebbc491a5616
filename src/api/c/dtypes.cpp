#include "api/c/dtypes.h"

#include "api/c/boundary.h"
#include "runtime/memory/structs.h"
#include "support/process.h"

namespace fw::c {
namespace {

using enum DType;

/// From FW_BOOL on. The numbers of a released type never change.
constexpr std::array number_types{boolean, int8,    uint8,    int16,     uint16,
                                  int32,   uint32,  int64,    uint64,    float16,
                                  float32, float64, bfloat16, complex64, complex128};
constexpr int first_struct = 256;

std::vector<const Struct*>& known_structs() {
    return immortal<std::vector<const Struct*>, fw_dtype>();
}

fw_dtype dtype_for(const Struct* interned) {
    const BriefLock lock;
    std::vector<const Struct*>& known = known_structs();
    if (std::ranges::count(known, interned) == 0) known.push_back(interned);
    return static_cast<fw_dtype>(first_struct +
                                 (std::ranges::find(known, interned) - known.begin()));
}

}  // namespace

DType dtype_from(fw_dtype dtype) {
    return number_types.at(within(dtype - 1, number_types.size() - 1, "dtype"));
}

const Struct* struct_from(fw_dtype dtype) {
    if (dtype < first_struct) return nullptr;
    const BriefLock lock;
    const std::size_t number = dtype - first_struct;
    return number < known_structs().size() ? known_structs()[number] : nullptr;
}

fw_dtype dtype_for(const runtime::Array& array) {
    const auto* own = std::ranges::find(number_types, dtype_of(array));
    return own != number_types.end() ? static_cast<fw_dtype>(own - number_types.begin() + 1)
                                     : dtype_for(array.element);
}

runtime::Array borrow(const void* data, fw_dtype dtype, std::span<const std::int64_t> shape,
                      std::span<const std::int64_t> strides) {
    const Struct* element = struct_from(dtype);
    if (element == nullptr) element = runtime::struct_for(dtype_from(dtype));
    if (element == nullptr) return runtime::Array::borrow(data, dtype_from(dtype), shape, strides);
    Axes bytes;
    bytes.assign(strides, element->size);
    return runtime::borrow_structs(data, *element, shape, bytes.all());
}

}  // namespace fw::c

fw_status fw_struct_dtype(const fw_field* fields, size_t count, size_t size, fw_dtype* dtype) {
    using namespace fw::c;
    return guarded([&] {
        fw::Struct element{{}, static_cast<std::int64_t>(size)};
        for (const fw_field& field : list_in(fields, count, "fields")) {
            const std::span shape = list_in(field.shape, field.rank, "shape");
            element.fields.push_back({text_in(field.name, "name"),
                                      dtype_from(field.dtype),
                                      field.offset,
                                      {shape.begin(), shape.end()}});
            if (field.strides != nullptr)
                element.fields.back().strides.assign(field.strides, field.strides + field.rank);
        }
        given(dtype, "dtype") = dtype_for(fw::runtime::interned(element));
    });
}
