#include "formats/npy.h"

#include <charconv>
#include <cstring>

#include "devices/host/host_device.h"
#include "formats/input.h"
#include "formats/mapped_array.h"
#include "runtime/memory/transfer.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::formats {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t data_alignment = 64;

/// The `f4` of `<f4`.
std::string code_of(DType type) {
    const char integer = is_signed_integer(type) ? 'i' : 'u';
    return fmt::format("{}{}", is_float(type) ? 'f' : (is_integer(type) ? integer : 'b'),
                       size_of(type));
}

struct Header {
    DType type = DType::float32;
    bool is_big_endian = false;
    bool is_fortran_order = false;
    Shape shape;
};

/// Reads a Python dictionary such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
public:
    explicit HeaderParser(std::string_view text) : rest_(text) {}

    Header parse() {
        Header header;
        int fields = 0;
        expect("{");
        for (; !accept("}"); accept(",")) {
            const std::string_view key = quoted();
            expect(":");
            if (key == "descr") {
                read_type(header);
                fields |= 1;
            } else if (key == "fortran_order") {
                header.is_fortran_order = accept("True");
                if (!header.is_fortran_order) expect("False");
                fields |= 2;
            } else {
                if (key != "shape") damaged();
                header.shape = tuple();
                fields |= 4;
            }
        }
        if (fields != 7) damaged();
        return header;
    }

private:
    [[noreturn]] static void damaged() { fail(ErrorKind::file, "its header is damaged"); }

    bool accept(std::string_view text) {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
        if (!rest_.starts_with(text)) return false;
        rest_.remove_prefix(text.size());
        return true;
    }

    void expect(std::string_view text) {
        if (!accept(text)) damaged();
    }

    std::string_view quoted() {
        const std::string_view quote = accept("\"") ? "\"" : "'";
        if (quote == "'") expect(quote);
        const std::string_view text = rest_.substr(0, rest_.find(quote));
        rest_.remove_prefix(text.size());
        expect(quote);
        return text;
    }

    Shape tuple() {
        Shape lengths;
        expect("(");
        for (; !accept(")"); accept(",")) {
            const auto [stop, error] =
                std::from_chars(rest_.data(), rest_.data() + rest_.size(), lengths.emplace_back());
            if (error != std::errc()) damaged();
            rest_.remove_prefix(stop - rest_.data());
            accept("L");  // Python 2 wrote its long integers so.
        }
        return lengths;
    }

    void read_type(Header& header) {
        if (accept("["))
            fail(ErrorKind::file, "it holds records; save each field as an array of its own");
        const std::string_view whole = quoted();
        const std::string_view code = whole.substr(whole.find_first_of("<>|=") == 0 ? 1 : 0);
        header.is_big_endian = whole.starts_with('>');
        for (int i = 0; i <= static_cast<int>(DType::float64); ++i) {
            header.type = static_cast<DType>(i);
            if (code_of(header.type) == code) return;
        }
        const auto refuse = [&](std::string_view letters, std::string_view contents) {
            if (code.find_first_of(letters) != 0) return;
            fail(ErrorKind::file, "it holds {} ('{}'), which flopwise does not read", contents,
                 whole);
        };
        refuse("c", "complex numbers");
        refuse("O", "pickled Python objects");
        refuse("SUa", "text");
        refuse("Mm", "dates or times");
        refuse("V", "records");
        refuse("f", "extended-precision floats");
        fail(ErrorKind::file, "its type '{}' is unknown", whole);
    }

    std::string_view rest_;
};

/// For elements that kernels cannot use where they are.
runtime::Array copy_of(std::string_view data, const Header& header) {
    runtime::Array array = allocate_anywhere(header.type, Axes(header.shape));
    const std::span bytes(devices::host_pointer(array.origin), array.bytes());
    data.copy(reinterpret_cast<char*>(bytes.data()), bytes.size());
    const std::size_t size = size_of(header.type);
    for (std::size_t at = 0; header.is_big_endian && at < bytes.size(); at += size)
        std::ranges::reverse(bytes.subspan(at, size));
    return array;
}

/// All that comes before the elements. Padding brings it to `length`, or to the next multiple
/// of 64.
std::string preamble(DType type, const Axes& shape, std::size_t length = 0) {
    std::string header =
        fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                    size_of(type) == 1 ? '|' : '<', code_of(type), shape_text(shape.all()));
    const std::size_t fixed_bytes = magic.size() + 4;
    while ((fixed_bytes + header.size() + 1) % data_alignment != 0 ||
           fixed_bytes + header.size() + 1 < length)
        header += ' ';
    header += '\n';
    return std::string(magic) +
           std::string{1, 0, static_cast<char>(header.size() & 0xff),
                       static_cast<char>(header.size() >> 8)} +
           header;
}

/// Room for any shape, since an array may be reshaped between being allocated and written.
constexpr std::size_t roomy_preamble = 1024;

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

    Header header = HeaderParser(bytes.substr(header_at, header_length)).parse();
    const std::string_view data = bytes.substr(header_at + header_length);
    const std::size_t size = size_of(header.type);
    const std::size_t needed = count_elements(header.shape) * size;
    if (data.size() < needed) {
        fail(ErrorKind::file, "it is cut short: {} of shape {} needs {} bytes, but it has {}",
             name_of(header.type), shape_text(header.shape), needed, data.size());
    }
    if (header.is_fortran_order) std::ranges::reverse(header.shape);
    const bool is_usable = !header.is_big_endian && devices::host_address(data.data()) % size == 0;
    runtime::Array array = is_usable
                               ? runtime::Array::borrow(data.data(), header.type, header.shape)
                               : copy_of(data, header);
    if (is_usable) array.storage = file.storage;
    array.is_writable = false;
    return header.is_fortran_order ? array.transposed() : array;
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
    return {preamble(array.type, array.shape), packed};
}

void NpyWriter::write(const runtime::Array& array) {
    if (pages_) {
        file_.write(preamble(array.type, array.shape, roomy_preamble));
    } else {
        const NpyBytes bytes = npy_bytes(array);
        file_.write(bytes.preamble);
        file_.write(chars_of(bytes.elements));
    }
    file_.commit();
}

}  // namespace fw::formats
