#include "cli/status_line.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

namespace fw::cli {

StatusLine::StatusLine() : is_seen_(isatty(STDERR_FILENO) != 0) {}

void StatusLine::show(const std::string& text) {
    if (!is_seen_ || watch_.seconds() < next_seconds_) return;
    next_seconds_ = watch_.seconds() + 0.1;
    is_showing_ = true;
    std::fprintf(stderr, "\r%.70s\033[K", text.c_str());
}

void StatusLine::show_share(double share) {
    constexpr int width = 40;
    show(fmt::format("[{:<{}}] {:.0f}%", std::string(static_cast<std::size_t>(share * width), '#'),
                     width, 100 * share));
}

void StatusLine::clear() {
    if (std::exchange(is_showing_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace fw::cli
