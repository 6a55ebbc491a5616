// Several strings of bytes as one.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fw {

inline std::string pack_blobs(std::span<const std::string> parts) {
    std::string packed;
    for (const std::string& part : parts) {
        const std::uint64_t size = part.size();
        packed.append(reinterpret_cast<const char*>(&size), sizeof size).append(part);
    }
    return packed;
}

inline std::vector<std::string> unpack_blobs(std::string_view packed) {
    std::vector<std::string> parts;
    for (std::uint64_t size = 0; packed.size() >= sizeof size;
         packed.remove_prefix(parts.back().size())) {
        std::memcpy(&size, packed.data(), sizeof size);
        packed.remove_prefix(sizeof size);
        parts.emplace_back(packed.substr(0, size));
    }
    return parts;
}

}  // namespace fw
