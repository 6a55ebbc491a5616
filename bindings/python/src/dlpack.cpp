// DLPack, both ways. nanobind reads and writes the capsules, and the ordering of streams is here.
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include "binding.h"

namespace fw::python {
namespace {

using Place = std::pair<int, int>;

constexpr int on_host = nb::device::cpu::value;
constexpr int on_cuda = nb::device::cuda::value;
/// In the protocol's numbering, which is CUDA's too.
constexpr std::intptr_t default_stream = 1;
constexpr std::intptr_t no_ordering = -1;

nb::dlpack::dtype dlpack_type(DType type) {
    using enum nb::dlpack::dtype_code;
    const char letter = name_of(type)[0];
    if (type == DType::structure) refuse("DLPack has no structs; share each field, as in a['x']");
    auto code = letter == 'f' ? Float : (letter == 'b' ? Bool : (letter == 'u' ? UInt : Int));
    if (letter == 'c') code = Complex;
    if (type == DType::bfloat16) code = Bfloat;
    return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

DType own_type(nb::dlpack::dtype type) {
    for (int i = 0; i <= static_cast<int>(DType::complex128); ++i) {
        if (dlpack_type(static_cast<DType>(i)) == type) return static_cast<DType>(i);
    }
    refuse(
        "flopwise computes on bools, integers, floats of 16 to 64 bits and complex numbers; "
        "convert the array to "
        "one of those");
}

template <class Tensor>
ForeignArray foreign(const Tensor& tensor, bool is_writable) {
    const std::size_t rank = tensor.ndim();
    return {const_cast<void*>(tensor.data()),
            own_type(tensor.dtype()),
            {tensor.shape_ptr(), tensor.shape_ptr() + rank},
            {tensor.stride_ptr(), tensor.stride_ptr() + rank},
            is_writable,
            std::make_shared<Tensor>(tensor)};
}

/// With the numbers of DLDeviceType, which has none for OpenGL ES but that for extensions.
Place place_of(const Array& array) {
    using Backend = std::pair<std::string_view, int>;
    constexpr std::array<Backend, 4> types{
        {{"cuda", on_cuda}, {"opencl", 4}, {"vulkan", 7}, {"metal", 8}}};
    constexpr int extension = 12;
    if (!array.device().is_gpu()) return {on_host, 0};
    const std::string& id = array.device().id();
    const std::size_t colon = id.find(':');
    const auto* type = std::ranges::find(types, id.substr(0, colon), &Backend::first);
    return {type != types.end() ? type->second : extension, std::stoi(id.substr(colon + 1))};
}

template <class... Traits>
nb::object tensor_of(const ForeignArray& loan, Place place) {
    const nb::capsule owner(new std::shared_ptr<void>(loan.owner), [](void* kept) noexcept {
        delete static_cast<std::shared_ptr<void>*>(kept);
    });
    const std::vector<std::size_t> shape(loan.shape.begin(), loan.shape.end());
    return nb::ndarray<nb::array_api, Traits...>(loan.data, shape.size(), shape.data(), owner,
                                                 loan.strides.data(), dlpack_type(loan.dtype),
                                                 place.first, place.second)
        .cast();
}

nb::object to_dlpack(Array array, std::optional<std::intptr_t> stream, nb::handle max_version,
                     std::optional<Place> wanted, std::optional<bool> copy) {
    const bool moves = wanted && *wanted != place_of(array);
    if (moves && (wanted->first != on_host || copy == false))
        throw nb::buffer_error(
            "the array is on another device, and can only be copied to the host");
    if (const int type = place_of(array).first; !moves && type != on_host && type != on_cuda)
        throw nb::buffer_error(
            ("an array on " + array.device().id() +
             " can only be copied to the host; ask for device='cpu', or use .numpy()")
                .c_str());
    const ForeignArray loan = unlocked([&] {
        if (moves || copy == true) array = (moves ? Device("cpu") : array.device()).upload(array);
        return lend(array, stream == no_ordering
                               ? std::nullopt
                               : std::optional<std::uintptr_t>(stream.value_or(default_stream)));
    });
    const Place place = place_of(array);
    return (loan.is_writable ? tensor_of<>(loan, place) : tensor_of<nb::ro>(loan, place))
        .attr("__dlpack__")("max_version"_a = max_version);
}

}  // namespace

std::optional<Array> from_dlpack(nb::handle object, bool takes_host) {
    if (!nb::hasattr(object, "__dlpack_device__")) return std::nullopt;
    const nb::object place = call_python(object.attr("__dlpack_device__"), nb::tuple());
    const int kind = nb::cast<int>(nb::int_(nb::object(place[0])));
    const bool is_host = kind == on_host || kind == nb::device::cuda_host::value;
    if (is_host && !takes_host) return std::nullopt;
    if (!is_host && kind != on_cuda && kind != nb::device::cuda_managed::value)
        refuse("flopwise shares only the host's arrays and CUDA's; copy this one to the host");
    const std::string id = is_host ? "cpu" : "cuda:" + std::to_string(nb::cast<int>(place[1]));
    const Device device = unlocked([&] { return Device(id); });
    const nb::object capsule =
        ask_inputs("capsule_of", object,
                   is_host ? nb::none() : nb::cast(unlocked([&] { return stream_of(device); })));
    if (nb::ndarray<> tensor; nb::try_cast(capsule, tensor, false))
        return borrow(device, foreign(tensor, !nb::cast<bool>(ask_inputs("is_immutable", object))));
    return borrow(device, foreign(nb::cast<nb::ndarray<nb::ro>>(capsule, false), false));
}

void bind_dlpack(nb::module_& module) {
    module.def("dlpack_device_of", place_of);
    module.def("to_dlpack", to_dlpack, "array"_a, nb::kw_only(), "stream"_a = nb::none(),
               "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none());
    module.def(
        "from_dlpack",
        [](nb::handle object) {
            const std::optional<Array> shared = from_dlpack(object, true);
            if (!shared)
                refuse(std::string(nb::type_name(object.type()).c_str()) +
                       " does not speak DLPack");
            return *shared;
        },
        "An Array of the same elements as another library's, on the host or on CUDA.");
}

}  // namespace fw::python
