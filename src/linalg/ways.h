#pragma once

#include <functional>
#include <optional>
#include "linalg/job.h"

namespace fw::linalg {

/// In the order of Method.
constexpr std::array<std::string_view, 6> method_names{"auto",  "naive",  "transposed",
                                                       "tiled", "vendor", "split"};

/// A method, with any sizes settled.
struct Way {
    Method method;
    /// As `--explain` shows it and `--variant` takes it.
    std::string name;
    /// Nothing if it declines the job, and then it has left c alone.
    std::function<std::optional<Event>(const Job&)> run;
    /// Loads any library that it needs. If that is missing, `run` throws.
    std::function<bool(Queue&)> is_present = [](Queue&) { return true; };
};

inline bool is_pinned(const MatmulOptions& options) {
    return options.variant != "auto" && options.variant != "tune";
}

/// Those that the options allow and that could be the fastest for jobs like this one, the likeliest
/// first. It loads nothing, so a way may yet turn out to be missing.
/// Throws, with the way out, if there are none.
std::vector<Way> ways_for(const Job& job, const MatmulOptions& options);

}  // namespace fw::linalg
