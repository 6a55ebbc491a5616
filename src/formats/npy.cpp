#include "formats/npy.h"

#include <cstring>

#include "devices/host/host_device.h"
#include "formats/encoding.h"
#include "formats/input.h"
#include "formats/mapped_array.h"
#include "formats/npy_header.h"
#include "runtime/memory/structs.h"
#include "runtime/memory/transfer.h"
#include "support/arithmetic.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::formats {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t data_alignment = 64;

std::int64_t word_size(DType type) {
    return size_of(type) / (is_complex(type) ? 2 : 1);
}

/// With every field dense, and where C would put it.
Struct laid_out(const Struct& element) {
    Struct own;
    std::int64_t alignment = 1;
    for (const Struct::Field& field : element.fields) {
        const Axes strides = strides_in_c_order(Axes(field.shape), size_of(field.dtype));
        own.size = rounded_up(own.size, word_size(field.dtype));
        own.fields.push_back({field.name,
                              field.dtype,
                              own.size,
                              field.shape,
                              {strides.all().begin(), strides.all().end()}});
        own.size += count_elements(field.shape) * size_of(field.dtype);
        alignment = std::max(alignment, word_size(field.dtype));
    }
    own.size = rounded_up(own.size, alignment);
    return own;
}

bool is_usable(const NpyHeader& header, const char* data) {
    const auto is_aligned = [&](const Struct::Field& field) {
        return devices::host_address(data) % word_size(field.dtype) == 0;
    };
    return std::ranges::count(header.is_big_endian, true) == 0 &&
           header.element == laid_out(header.element) &&
           std::ranges::all_of(header.element.fields, is_aligned);
}

/// For elements that kernels cannot use where they are.
runtime::Array copy_of(const char* data, const NpyHeader& header) {
    const Struct element = laid_out(header.element);
    const std::int64_t count = count_elements(header.shape);
    const runtime::Array words =
        allocate_anywhere(DType::uint64, Axes(std::array{count * element.size / 8 + 1}));
    char* const copy = reinterpret_cast<char*>(devices::host_pointer(words.origin));
    std::fill_n(copy, words.bytes(), 0);
    for (std::size_t i = 0; i < element.fields.size() && count > 0; ++i) {
        const Struct::Field& field = header.element.fields[i];
        const std::int64_t size = size_of(field.dtype);
        for (std::int64_t number = 0; number < count_elements(field.shape); ++number) {
            std::int64_t from = field.offset;
            for (std::int64_t rest = number, axis = std::ssize(field.shape) - 1; axis >= 0;
                 rest /= field.shape[axis--])
                from += rest % field.shape[axis] * field.strides[axis];
            char* to = copy + element.fields[i].offset + number * size;
            for (std::int64_t k = 0; k < count;
                 ++k, from += header.element.size, to += element.size) {
                std::copy_n(data + from, size, to);
                for (std::int64_t at = 0; header.is_big_endian[i] && at < size;
                     at += word_size(field.dtype))
                    std::reverse(to + at, to + at + word_size(field.dtype));
            }
        }
    }
    runtime::Array array = runtime::borrow_structs(copy, element, header.shape, {});
    array.storage = words.storage;
    return array;
}

/// All that comes before the elements. Padding brings it to `length`, or to the next multiple
/// of 64.
std::string preamble(const runtime::Array& array, std::size_t length = 0) {
    std::string header = npy_header_of(array);
    // Only version 3 has UTF-8, and its length takes four bytes.
    const bool is_plain = header.size() < 60000 &&
                          std::ranges::all_of(header, [](unsigned char c) { return c < 128; });
    const std::size_t fixed_bytes = magic.size() + (is_plain ? 4 : 6);
    const std::size_t total =
        std::max<std::size_t>(rounded_up(fixed_bytes + header.size() + 1, data_alignment), length);
    if (length != 0 && total > length)
        fail(ErrorKind::argument, "the struct has too many fields for a .npy file this large");
    header.resize(total - fixed_bytes - 1, ' ');
    std::string start = std::string(magic) + std::string{is_plain ? '\1' : '\3', 0};
    for (std::size_t size = header.size() + 1; start.size() < fixed_bytes; size >>= 8)
        start += static_cast<char>(size & 0xff);
    return start + header + '\n';
}

/// Room for any shape, since an array may be reshaped between being allocated and written.
constexpr std::size_t roomy_preamble = 4096;

}  // namespace

runtime::Array parse_npy(const runtime::Array& file) {
    const std::string_view bytes = chars_of(file);
    if (bytes.starts_with("PK")) fail(ErrorKind::file, "it is a .npz archive, not a .npy file");
    if (!bytes.starts_with(magic)) fail(ErrorKind::file, "it is not a .npy file");
    const int version = bytes.size() > magic.size() ? bytes[magic.size()] : 1;
    if (version < 1 || version > 3)
        fail(ErrorKind::file, "its format version, {}, is unknown", version);
    const std::size_t length_at = magic.size() + 2;
    const std::size_t header_at = length_at + (version == 1 ? 2 : 4);
    std::uint32_t header_length = 0;
    if (bytes.size() >= header_at)
        std::memcpy(&header_length, &bytes[length_at], header_at - length_at);
    if (bytes.size() < header_at + header_length)
        fail(ErrorKind::file, "it ends inside its header");

    const std::string_view text = bytes.substr(header_at, header_length);
    NpyHeader header = parse_npy_header(
        decoded(text, version < 3 ? "latin1" : "utf-8").value_or(std::string(text)));
    const std::string_view data = bytes.substr(header_at + header_length);
    const Struct::Field& first = header.element.fields[0];
    const Int128 needed = Int128{count_elements(header.shape)} * header.element.size;
    if (std::ssize(data) < needed) {
        fail(ErrorKind::file, "it is cut short: {} of shape {} needs {} bytes, but it has {}",
             name_of(first.name.empty() ? first.dtype : DType::structure), shape_text(header.shape),
             needed, data.size());
    }
    if (header.is_fortran_order) std::ranges::reverse(header.shape);
    const char* elements = data.data();
    const bool stays = is_usable(header, elements);
    runtime::Array array = stays
                               ? runtime::borrow_structs(elements, header.element, header.shape, {})
                               : copy_of(elements, header);
    if (stays) array.storage = file.storage;
    array.is_writable = false;
    for (int axis = 0, last = static_cast<int>(header.shape.size()) - 1;
         header.is_fortran_order && axis < last - axis; ++axis)
        array = array.transposed(axis, last - axis);
    return array;
}

runtime::Array read_npy(const std::filesystem::path& path) {
    const runtime::Array bytes = bytes_in(open_input(path));
    return reading(path.string(), [&] { return parse_npy(bytes); });
}

runtime::Array NpyWriter::allocate(DType type, const Axes& shape) {
    if (is_too_large_for_memory(type, shape))
        pages_ = file_.map(roomy_preamble + count_elements(shape.all()) * size_of(type));
    return pages_ ? array_in(pages_, &pages_->bytes()[roomy_preamble], type, shape)
                  : allocate_anywhere(type, shape);
}

NpyBytes npy_bytes(const runtime::Array& array) {
    const runtime::Array packed =
        array.is_contiguous() ? array : allocate_anywhere(array.type, array.shape);
    if (!array.is_contiguous()) download(array, packed);
    return {preamble(array), packed};
}

void NpyWriter::write(const runtime::Array& array) {
    if (pages_) {
        file_.write(preamble(array, roomy_preamble));
    } else {
        const NpyBytes bytes = npy_bytes(array);
        file_.write(bytes.preamble);
        file_.write(chars_of(bytes.elements));
    }
    file_.commit();
}

}  // namespace fw::formats
