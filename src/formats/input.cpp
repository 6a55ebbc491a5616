#include "formats/input.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <list>

#include "formats/gzip.h"

namespace fw::formats {
namespace {

struct Watched {
    Input input;
    std::string complaint;
};

/// It changes only while no other thread reads an input.
std::list<Watched> watched;

/// Touching a page that a mapped file no longer has raises this signal.
void on_bus_error(int signal) {
    for (const Watched& file : watched) {
        if (!file.input->has_changed()) continue;
        // Each of a kernel's threads may get here.
        static std::atomic_flag is_told;
        while (is_told.test_and_set()) pause();
        for (const std::string_view part :
             std::initializer_list<std::string_view>{"flopwise: error: ", file.complaint, "\n"}) {
            if (write(STDERR_FILENO, part.data(), part.size()) < 0) break;
        }
        _exit(1);
    }
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

}  // namespace

Input open_input(const std::filesystem::path& path) {
    Input input = std::make_shared<const Mapping>(path);
    if (watched.empty()) {
        struct sigaction action{};
        action.sa_handler = on_bus_error;
        sigaction(SIGBUS, &action, nullptr);
    }
    watched.push_back({input, fmt::format("{} was changed while it was in use", path.string())});
    if (!is_gzip(chars_of(input))) return input;
    return Mapping::holding(reading(path.string(), [&] { return gunzipped(chars_of(input)); }));
}

void require_unchanged_inputs() {
    for (const Watched& file : watched) {
        if (file.input->has_changed()) throw Error(ErrorKind::file, file.complaint);
    }
    watched.remove_if([](const Watched& file) { return file.input.use_count() == 1; });
}

}  // namespace fw::formats
