// gzip, by zlib.
#pragma once

#include <string>
#include <string_view>

#include "support/function_ref.h"

namespace fw::formats {

/// Deflate packs no more bytes than this into one.
constexpr std::size_t greatest_deflate_ratio = 1032;

inline bool is_gzip(std::string_view bytes) {
    return bytes.starts_with("\x1f\x8b");
}

/// All its members, one after another.
std::string gunzipped(std::string_view bytes);

using Sink = FunctionRef<void(std::string_view)>;

/// Gives `write` the gzip of all that `produce` gives to its own sink, in pieces of under 4 GiB.
void write_gzip(FunctionRef<void(Sink)> produce, Sink write);

}  // namespace fw::formats
