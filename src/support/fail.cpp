#include "support/fail.h"

#include "support/process.h"

namespace fw {
namespace {

std::function<void(const std::string&)>& warning_handler() {
    return immortal<std::function<void(const std::string&)>, struct WarningHandler>();
}

}  // namespace

void internal_error(std::string_view what, std::source_location where) {
    const std::string_view path = where.file_name();
    fail(ErrorKind::internal, "internal error, please report it: {} ({}:{})", what,
         path.substr(path.rfind('/') + 1), where.line());
}

void warn(const std::string& message) {
    const SetupLock lock;
    if (warning_handler()) warning_handler()(message);
}

void set_warning_handler(std::function<void(const std::string&)> handler) {
    const SetupLock lock;
    warning_handler() = std::move(handler);
}

}  // namespace fw
