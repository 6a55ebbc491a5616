#pragma once

#include <map>

#include "runtime/placement/profile.h"

namespace fw::runtime {

/// How long one kernel's calls on host arrays have taken, by device and by power of two of their
/// size. The longest are kept in the cache for later processes. Any thread may call it.
class History {
public:
    /// `key` names the kernel, and `compile_seconds` is a guess at its first call on a GPU.
    History(std::string key, double compile_seconds);

    /// The one that equal kernels in this process share.
    static std::shared_ptr<History> of(const std::string& key, double compile_seconds);

    struct Estimate {
        /// The profile's, corrected by the calls nearest in size. Infinite if the device refused.
        double seconds = 0;
        /// The least that it might turn out to be, while there are too few calls to tell.
        double hoped_seconds = 0;
        /// To compile the kernel or load it.
        double setup_seconds = 0;
    };
    Estimate estimate(std::string_view device, const Profile& profile, const Demand& demand) const;

    void observe(const std::string& device, const Demand& demand, double seconds);
    void note_refusal(const std::string& device, const Demand& demand);
    /// A device that loses many calls in a row gets the benefit of the doubt again, since its times
    /// may have been taken at a bad moment.
    void note_loss(std::string_view device, const Demand& demand);
    /// Counts time that a GPU would have saved, and returns the total.
    double forgo(double seconds);

private:
    struct Sample {
        Demand demand;
        double seconds;
        /// How much of that may have been spent only once, as on pinning memory or loading a
        /// module.
        double doubt;

        /// Its time as a multiple of the profile's, which has the benefit of the doubt.
        double correction(const Profile& profile) const;
    };

    struct SizeClass {
        /// The latest few. Noise only adds time, so the least of them counts.
        std::vector<Sample> samples;
        int losses = 0;
    };

    struct Record {
        std::map<int, SizeClass> classes;
        std::vector<int> refused_classes;
        bool has_run_here = false;
    };

    std::string saved_text() const;

    const std::string key_;
    const double compile_seconds_;
    // A BriefLock guards these.
    std::map<std::string, Record, std::less<>> records_;
    double forgone_ = 0;
};

}  // namespace fw::runtime
