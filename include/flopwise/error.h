#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#define FLOPWISE_API __attribute__((visibility("default")))

namespace fw {

enum class ErrorKind : std::uint8_t {
    kernel,    ///< A mistake in the kernel's text. The message shows the line, with a caret.
    argument,  ///< A wrong call: a missing input, shapes that do not fit, an unknown option.
    device,    ///< The device is absent, lacks a feature, or failed.
    run,       ///< The kernel faulted, such as on an index out of range.
    file,      ///< A file could not be read or written.
    internal,  ///< A bug in flopwise.
};

/// Everything that flopwise throws, apart from std::bad_alloc.
class FLOPWISE_API Error : public std::runtime_error {
public:
    Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

    ErrorKind kind() const noexcept { return kind_; }

private:
    ErrorKind kind_;
};

}  // namespace fw
