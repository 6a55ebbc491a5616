// What a call asks for, and what a device can give.
#pragma once

#include "runtime/queue/queue.h"

namespace fw::runtime {

struct Demand {
    /// In the units of ir::cost_of.
    double work = 0;
    /// Of host arrays, read and written.
    double bytes = 0;

    /// Whether the CPU would be done before any GPU had answered.
    bool is_tiny() const { return work < 4e5 && bytes < 2e5; }
};

struct Profile {
    /// To load the driver and open the device.
    double start_seconds = 0;
    /// Of a call on a few host values.
    double latency = 0;
    /// In bytes of host arrays for each second.
    double bandwidth = 0;
    /// In work for each second.
    double rate = 0;

    double seconds_for(const Demand& demand) const {
        return latency + std::max(demand.bytes / bandwidth, demand.work / rate);
    }
};

/// What is assumed until they are measured.
Profile typical_cpu();
Profile typical_gpu();

/// It takes about a tenth of a second, and compiles nothing. It leaves `start_seconds` at 0.
Profile measure_profile(Queue& queue);

/// The bytes read and written in a second by a copy of that size within the device's own memory.
double measure_memory_bandwidth(Queue& queue, std::size_t bytes);

}  // namespace fw::runtime
