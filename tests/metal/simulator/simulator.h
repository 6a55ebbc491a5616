// A library that answers as libobjc, Metal and Metal Performance Shaders do, and is stricter. It
// shares no code with the back end. It runs a command buffer as late as it may, on the host's
// cores.
#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>

namespace fw::test::metal {

/// Thrown where Metal would abort, crash or give a wrong answer.
struct [[gnu::visibility("default")]] Violation : std::logic_error {
    using std::logic_error::logic_error;
};

/// What kind of Mac it is, and what goes wrong next.
struct Circumstances {
    bool has_math_mode = true;
    bool lists_its_devices = true;
    bool takes_host_pages = true;
    bool has_memory = true;
    /// The threads in a group that a pipeline has registers for.
    std::uint64_t largest_group = 1024;
    bool times_out = false;
};

struct Counts {
    int buffers_made = 0;
    int buffers_over_host_pages = 0;
    int matrix_products = 0;
};

#pragma GCC visibility push(default)
Circumstances& circumstances();
Counts& counts();
/// By class.
std::map<std::string, int> live_objects();
/// The type encoding of each method, by class and selector.
std::map<std::pair<std::string, std::string>, std::string> declared_methods();
#pragma GCC visibility pop

}  // namespace fw::test::metal
