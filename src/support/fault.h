#pragma once

#include <flopwise/error.h>

#include <string>
#include <utility>

namespace fw {

/// Why a launch failed, until somebody waits for it.
struct Fault {
    /// With no message, nothing has failed.
    Fault(std::string text = {}, ErrorKind error_kind = ErrorKind::run)
        : message(std::move(text)), kind(error_kind) {}

    explicit operator bool() const { return !message.empty(); }
    [[noreturn]] void raise() const { throw Error(kind, message); }

    std::string message;
    ErrorKind kind;
};

}  // namespace fw
