#pragma once

#include <string>

#include "support/stopwatch.h"

namespace fw::cli {

/// A line on standard error that tells how a long job is going, if that is a terminal.
class StatusLine {
public:
    StatusLine();
    ~StatusLine() { clear(); }
    StatusLine(const StatusLine&) = delete;
    StatusLine& operator=(const StatusLine&) = delete;

    bool is_seen() const { return is_seen_; }
    /// Does nothing in the job's first moments, or just after the last time.
    void show(const std::string& text);
    void show_share(double share);
    void clear();

private:
    bool is_seen_;
    bool is_showing_ = false;
    double next_seconds_ = 0.3;
    Stopwatch watch_;
};

}  // namespace fw::cli
