#include "formats/npy_header.h"

#include <charconv>

#include "runtime/memory/structs.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::formats {
namespace {

using Fields = std::span<const Struct::Field>;

/// The `f4` of `<f4`.
std::string code_of(DType type) {
    return fmt::format("{}{}", name_of(type)[0], size_of(type));
}

[[noreturn]] void refuse_code(std::string_view code, std::string_view whole) {
    const auto refuse = [&](std::string_view letters, std::string_view contents) {
        if (code.find_first_of(letters) != 0) return;
        fail(ErrorKind::file, "it holds {} ('{}'), which flopwise does not read", contents, whole);
    };
    refuse("O", "pickled Python objects");
    refuse("SUa", "text");
    refuse("Mm", "dates or times");
    refuse("V", "bytes of no type");
    refuse("fc", "extended-precision floats");
    fail(ErrorKind::file, "its type '{}' is unknown", whole);
}

/// Reads a Python dictionary such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
public:
    explicit HeaderParser(std::string_view text) : rest_(text) {}

    NpyHeader parse() {
        NpyHeader header;
        int fields = 0;
        expect("{");
        for (; !accept("}"); accept(",")) {
            const std::string_view key = quoted();
            expect(":");
            if (key == "descr") {
                header.element = {};
                header.is_big_endian.clear();
                header.element.size = read_type(header, {}, 0);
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

    /// Adds its numbers to the header's fields, and returns its size. `place` has all but the type.
    std::int64_t read_type(NpyHeader& header, Struct::Field place, int depth) {
        if (accept("[")) return read_fields(header, place, depth + 1);
        const std::string_view whole = quoted();
        const std::string_view code = whole.substr(whole.find_first_of("<>|=") == 0 ? 1 : 0);
        if (std::uint32_t padding = 0; depth > 0 && code.starts_with('V') &&
                                       (place.name.empty() || place.name.ends_with('.'))) {
            std::from_chars(code.data() + 1, code.data() + code.size(), padding);
            return padding;
        }
        for (int i = 0; i <= static_cast<int>(DType::complex128); ++i) {
            place.dtype = static_cast<DType>(i);
            if (place.dtype == DType::bfloat16 || code_of(place.dtype) != code) continue;
            header.element.fields.push_back(place);
            header.is_big_endian.push_back(whole.starts_with('>'));
            return size_of(place.dtype);
        }
        refuse_code(code, whole);
    }

    /// Each is (name, type) or (name, type, shape).
    std::int64_t read_fields(NpyHeader& header, const Struct::Field& outer, int depth) {
        constexpr std::int64_t largest = std::int64_t{1} << 30;
        std::vector<Struct::Field>& fields = header.element.fields;
        std::int64_t size = 0;
        for (; !accept("]"); accept(",")) {
            expect("(");
            const std::string name =
                fmt::format("{}{}{}", outer.name, outer.name.empty() ? "" : ".", quoted());
            expect(",");
            if (depth > most_axes) damaged();
            const std::size_t first = fields.size();
            const std::int64_t own = read_type(header, {name, {}, outer.offset + size}, depth);
            const Axes shape(accept(",") ? tuple() : Shape());
            expect(")");
            if (count_elements(shape.all()) > largest / std::max<std::int64_t>(own, 1)) damaged();
            const Axes strides = strides_in_c_order(shape, own);
            for (Struct::Field& field : std::span(fields).subspan(first)) {
                field.shape.insert(field.shape.begin(), shape.all().begin(), shape.all().end());
                field.strides.insert(field.strides.begin(), strides.all().begin(),
                                     strides.all().end());
            }
            size += own * count_elements(shape.all());
        }
        if (size > largest || fields.empty()) damaged();
        return size;
    }

    std::string_view rest_;
};

std::string type_text(DType type) {
    if (type == DType::bfloat16)
        fail(ErrorKind::argument, "NumPy's files have no bfloat16; cast to float32");
    return fmt::format("'{}{}'", size_of(type) == 1 ? '|' : '<', code_of(type));
}

std::int64_t end_of(const Struct::Field& field) {
    return field.offset + count_elements(field.shape) * size_of(field.dtype);
}

/// Of dense fields in rising order, which lie from `at` to `end`. Their names begin after
/// `skipped`.
std::string fields_text(Fields fields, std::size_t skipped, std::int64_t at, std::int64_t end) {
    std::vector<std::string> items;
    const auto pad_to = [&](std::int64_t place) {
        if (place > at) items.push_back(fmt::format("('', '|V{}')", place - at));
    };
    while (!fields.empty()) {
        const Struct::Field& first = fields[0];
        const std::string path = first.name.substr(0, first.name.find('.', skipped));
        const auto is_within = [&](const Struct::Field& field) {
            return field.name.starts_with(path + ".");
        };
        const Fields group(fields.begin(), std::ranges::find_if_not(fields.subspan(1), is_within));
        pad_to(first.offset);
        at = end_of(group.back());
        const std::string type =
            path != first.name ? fields_text(group, path.size() + 1, first.offset, at)
                               : type_text(first.dtype) +
                                     (first.shape.empty() ? "" : ", " + shape_text(first.shape));
        items.push_back(fmt::format("({1}{0}{1}, {2})", path.substr(skipped),
                                    path.find('\'') != std::string::npos ? '"' : '\'', type));
        fields = fields.subspan(group.size());
    }
    pad_to(end);
    return fmt::format("[{}]", join(items));
}

}  // namespace

NpyHeader parse_npy_header(std::string_view text) {
    return HeaderParser(text).parse();
}

std::string npy_header_of(const runtime::Array& array) {
    const DType type = dtype_of(array);
    return fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}",
                       type == DType::structure
                           ? fields_text(array.element->fields, 0, 0, array.element->size)
                           : type_text(type),
                       shape_text(shape_of(array).all()));
}

}  // namespace fw::formats
