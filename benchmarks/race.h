// Timing several ways of doing one job, side by side.
#pragma once

#include <functional>
#include <string>
#include <vector>

struct Entrant {
    std::string name;
    /// Does the job `repeats` times, and waits for it.
    std::function<void(int repeats)> run;
};

struct Pace {
    /// Each gives three samples.
    int turns = 5;
    /// The last entrant's idle threads spin for a while.
    int pause_ms = 30;
};

/// The median seconds for one job, for each entrant. They take turns, so that a change in the
/// machine's speed falls on them all.

std::vector<double> race(const std::vector<Entrant>& entrants, int repeats, Pace pace = {});

/// Races them and prints a row for each, with its speed as a multiple of the first one's.
std::vector<double> report_race(const std::string& title, const std::vector<Entrant>& entrants,
                                int repeats);

void print_row(const std::string& title, const std::string& name, double seconds,
               double peer_seconds);

/// The job `repeats` times over.
std::function<void(int)> repeated(std::function<void()> job);

double seconds_for(const std::function<void()>& job);
double median(std::vector<double> values);
