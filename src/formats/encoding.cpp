#include "formats/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include "support/fail.h"

namespace fw::formats {
namespace {

using namespace std::string_view_literals;

/// `growth` bounds the UTF-8 bytes for two of the others.
std::optional<std::string> converted(std::string_view bytes, const char* encoding,
                                     std::size_t growth) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (std::bit_cast<std::intptr_t>(converter) == -1)
        fail(ErrorKind::file, "this system cannot read {}", encoding);
    std::string text(bytes.size() * growth / 2 + 4, '\0');
    char* from = const_cast<char*>(bytes.data());
    char* to = text.data();
    std::size_t unread = bytes.size();
    std::size_t room = text.size();
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
    text.resize(text.size() - room);
    return unread == 0 ? std::optional(std::move(text)) : std::nullopt;
}

const char* wide_encoding(std::string_view bytes) {
    if (bytes.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
    if (bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
    if (bytes.size() < 2) return nullptr;
    if (bytes.starts_with("\xff\xfe") || bytes[1] == 0) return "UTF-16LE";
    return bytes.starts_with("\xfe\xff") || bytes[0] == 0 ? "UTF-16BE" : nullptr;
}

}  // namespace

std::optional<std::string> narrowed(std::string_view bytes) {
    const char* encoding = wide_encoding(bytes);
    if (encoding == nullptr) return std::nullopt;
    std::optional<std::string> text = converted(bytes, encoding, 3);
    if (!text) fail(ErrorKind::file, "it starts as {}, but is cut short or is not text", encoding);
    return text;
}

std::string as_utf8(std::string_view bytes) {
    if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; }) ||
        converted(bytes, "UTF-8", 2))
        return std::string(bytes);
    // Windows-1252 leaves five bytes undefined.
    const std::optional<std::string> text = converted(bytes, "WINDOWS-1252", 6);
    return text ? *text : converted(bytes, "ISO-8859-1", 4).value_or("");
}

}  // namespace fw::formats
