#include "runtime/placement/choice.h"

#include <fmt/format.h>

#include "support/text.h"

namespace fw::runtime {

std::string Choice::text() const {
    std::string text =
        fmt::format("because: {}\nguess:   cpu, {}\n", reason, seconds_text(cpu_seconds));
    if (gpu_seconds == 0) return text;
    return text + fmt::format("guess:   {}, {} with transfers{}\n",
                              gpu_id.empty() ? "a typical GPU" : gpu_id, seconds_text(gpu_seconds),
                              setup_seconds > 0 ? fmt::format(", after {} to set it up",
                                                              seconds_text(setup_seconds))
                                                : "");
}

}  // namespace fw::runtime
