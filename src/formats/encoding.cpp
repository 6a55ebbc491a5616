#include "formats/encoding.h"

#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>
#include <unicode/unistr.h>

#include <array>

#include "support/fail.h"

namespace fw::formats {
namespace {

/// Nothing if any of it is malformed, or has no spelling in the target.
std::optional<std::string> converted(std::string_view bytes, const char* from, const char* to) {
    UErrorCode status = U_ZERO_ERROR;
    const icu::LocalUConverterPointer source(ucnv_open(from, &status));
    const icu::LocalUConverterPointer target(ucnv_open(to, &status));
    if (U_FAILURE(status)) fail(ErrorKind::argument, "the encoding '{}' is unknown", from);
    ucnv_setToUCallBack(source.getAlias(), UCNV_TO_U_CALLBACK_STOP, {}, {}, {}, &status);
    ucnv_setFromUCallBack(target.getAlias(), UCNV_FROM_U_CALLBACK_STOP, {}, {}, {}, &status);
    std::string text;
    std::array<char, 1 << 14> piece{};
    std::array<UChar, 1 << 10> pivot{};
    UChar* pivot_read = pivot.data();
    UChar* pivot_written = pivot.data();
    const char* const end = bytes.data() + bytes.size();
    for (const char* next = bytes.data(); next != end || status == U_BUFFER_OVERFLOW_ERROR;) {
        // ICU counts in 32 bits.
        const char* const stop = next + std::min<std::ptrdiff_t>(end - next, 1 << 30);
        char* written = piece.data();
        status = U_ZERO_ERROR;
        ucnv_convertEx(target.getAlias(), source.getAlias(), &written, piece.data() + piece.size(),
                       &next, stop, pivot.data(), &pivot_read, &pivot_written,
                       pivot.data() + pivot.size(), false, stop == end, &status);
        if (U_FAILURE(status) && status != U_BUFFER_OVERFLOW_ERROR) return std::nullopt;
        text.append(piece.data(), written);
    }
    return text;
}

/// ICU's name for it if it is UTF-16 or UTF-32, which always have zero bytes. Otherwise empty.
std::string wide_encoding(std::string_view start) {
    if (start.find('\0') == std::string_view::npos) return "";
    UErrorCode status = U_ZERO_ERROR;
    const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given
    ucsdet_setText(detector.getAlias(), start.data(), std::ssize(start), &status);
    std::int32_t count = 0;
    const UCharsetMatch** matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
    for (std::int32_t i = 0; i < count; ++i) {
        std::string name = ucsdet_getName(matches[i], &status);
        // ICU gives UTF-16 a confidence of 10 when nothing speaks for it.
        if (name.starts_with("UTF-") && name != "UTF-8" &&
            ucsdet_getConfidence(matches[i], &status) > 10)
            return name;
    }
    return "";
}

}  // namespace

std::optional<std::string> decoded(std::string_view bytes, std::string encoding) {
    if (encoding.empty()) encoding = wide_encoding(bytes.substr(0, 1 << 12));
    if (encoding.empty()) return std::nullopt;
    std::optional<std::string> text = converted(bytes, encoding.c_str(), "UTF-8");
    if (!text) fail(ErrorKind::file, "it is cut short, or is not text in {}", encoding);
    return text;
}

std::string printable(std::string_view bytes) {
    std::string text;
    return icu::UnicodeString::fromUTF8(bytes).toUTF8String(text);
}

std::optional<std::string> in_windows_1252(std::string_view text) {
    return converted(text, "UTF-8", "windows-1252");
}

}  // namespace fw::formats
