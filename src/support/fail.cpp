#include "support/fail.h"

#include <mutex>

#include "support/process.h"

namespace fw {
namespace {

/// It has a lock of its own, since a driver's thread may warn while another is setting up.
struct Warnings {
    std::mutex mutex;
    std::function<void(const std::string&)> handler;
};

}  // namespace

void internal_error(std::string_view what, std::source_location where) {
    const std::string_view path = where.file_name();
    fail(ErrorKind::internal, "internal error, please report it: {} ({}:{})", what,
         path.substr(path.rfind('/') + 1), where.line());
}

void warn(const std::string& message) {
    auto& [mutex, handler] = immortal<Warnings>();
    const std::scoped_lock lock(mutex);
    if (handler) handler(message);
}

void set_warning_handler(std::function<void(const std::string&)> handler) {
    auto& warnings = immortal<Warnings>();
    const std::scoped_lock lock(warnings.mutex);
    warnings.handler = std::move(handler);
}

}  // namespace fw
