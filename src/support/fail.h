#pragma once

#include <flopwise/error.h>
#include <fmt/format.h>

#include <functional>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>

namespace fw {

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
    throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

/// Reports a bug in flopwise, as opposed to a user's mistake.
[[noreturn]] void internal_error(std::string_view what,
                                 std::source_location where = std::source_location::current());

/// Hands a message to the host's handler. The library itself never prints.
void warn(const std::string& message);
void set_warning_handler(std::function<void(const std::string&)> handler);

}  // namespace fw
