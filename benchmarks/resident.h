// The workloads, with their data on a GPU.
#pragma once

#include "race.h"
#include "workloads.h"

struct Workload {
    std::string title;
    std::string text;
    std::vector<Floats> inputs;
    std::vector<fw::Arg> scalars;
    double tolerance;
};

/// Each has 2^power elements, and as many outputs as input arrays.
Workload linear_workload(int power);
Workload damped_workload(int power);
Workload orbit_workload(int power);

class Resident {
public:
    Resident(const Workload& workload, const fw::Device& device);

    /// flopwise, with these options on this device. Its answer has been checked.
    Entrant entrant(const std::string& name, fw::Options options) const;
    /// Runs it once, and throws unless it wrote the right answer.
    Entrant checked(Entrant entrant) const;

    /// The names of the ways that the device can run it, and first the one that tuning chose.
    std::vector<std::string> tuned_variants(fw::Precision precision) const;

    std::vector<fw::Array> inputs;
    std::vector<fw::Array> outputs;

private:
    std::vector<fw::Arg> arguments() const;

    const Workload& workload_;
};

/// Those that are not emulated on the CPU.
std::vector<fw::Device> real_gpus();
