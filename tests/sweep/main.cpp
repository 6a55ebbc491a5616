// Finds the worst error of each math function: on every float for those of one, and otherwise on a
// sample. It fails if any is beyond its bound, or if `reproducible` differs between the devices.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "api/internals.h"
#include "sweep/every_float.h"

namespace fw::test {
namespace {

struct Request {
    std::vector<std::string> devices{"cpu"};
    std::vector<std::string> precisions;
    std::vector<std::string> functions;
    std::uint32_t step = 1;
    std::size_t samples = 1'000'000;
};

template <class T>
class Trial {
public:
    Trial(const Request& request, const MathFunction& function)
        : request_(request), function_(function) {
        if (!is_swept()) samples_ = math_samples<T>(function, request.samples);
        for (std::size_t i = 0; i < samples_.x.size(); ++i)
            exact_.push_back(exact_value(function.name, samples_.x[i], samples_.y[i]));
    }

    /// Prints a line, and returns whether all is well.
    bool run(const Device& device, Precision precision) {
        if (!Internals::unwrap(device).device.features.supports(dtype_of<T>())) return true;
        const auto report = [&](const std::string& outcome, bool is_well) {
            fmt::print("{:<9}{:<9}{:<14}{:<11}{}{}\n", function_.name, name_of(dtype_of<T>()),
                       name_of(precision), device.id(), outcome, is_well ? "" : "  FAULT");
            std::fflush(stdout);
            return is_well;
        };
        if (precision == Precision::reproducible) {
            const std::uint64_t own = hash_on(device);
            if (first_hash_)
                return report(
                    fmt::format("{} bits as {}", own == first_hash_ ? "the same" : "not the same",
                                request_.devices[0]),
                    own == first_hash_);
            first_hash_ = own;
        }
        const Finding found =
            is_swept() ? worst_float(device, function_, precision, request_.step) : Finding();
        if (is_swept()) {
            samples_ = {{found.x}, {0}};
            exact_ = {exact_value(function_.name, found.x, 0)};
        }
        const std::vector<T> got = results_on(device, precision);
        Verdict worst;
        std::size_t place = 0;
        for (std::size_t i = 0; i < got.size(); ++i) {
            const Verdict verdict = judge(function_, precision, flushes_subnormals(device),
                                          samples_.x[i], samples_.y[i], got[i], exact_[i]);
            if (!(verdict.share <= worst.share)) std::tie(worst, place) = std::pair(verdict, i);
        }
        const double share = std::max(worst.share, found.share);
        return report(
            fmt::format(
                "{:>9.4g} ULP, {:>3.0f}% of its bound, at {}{}", worst.ulps, 100 * share,
                static_cast<T>(samples_.x[place]),
                function_.arity == 2 ? fmt::format(", {}", static_cast<T>(samples_.y[place])) : ""),
            share <= 1);
    }

private:
    bool is_swept() const { return sizeof(T) == 4 && function_.arity == 1; }

    std::vector<T> results_on(const Device& device, Precision precision) const {
        const Kernel kernel(function_.kernel(dtype_of<T>()),
                            {.device = device.id(), .precision = precision});
        return kernel
            .evaluate(std::vector<T>(samples_.x.begin(), samples_.x.end()),
                      std::vector<T>(samples_.y.begin(), samples_.y.end()))[0]
            .template to_vector<T>();
    }

    std::uint64_t hash_on(const Device& device) const {
        if (is_swept()) return fingerprint(device, function_, request_.step);
        const std::vector<T> got = results_on(device, Precision::reproducible);
        return std::hash<std::string_view>()(
            {reinterpret_cast<const char*>(got.data()), got.size() * sizeof(T)});
    }

    const Request& request_;
    const MathFunction& function_;
    MathSamples samples_;
    std::vector<long double> exact_;
    std::optional<std::uint64_t> first_hash_;
};

bool is_chosen(std::string_view name, const std::vector<std::string>& chosen) {
    return chosen.empty() || std::ranges::count(chosen, name) > 0;
}

template <class T>
bool try_function(const Request& request, const MathFunction& function) {
    Trial<T> trial(request, function);
    bool is_well = true;
    for (const Precision precision :
         {Precision::precise, Precision::fast, Precision::reproducible}) {
        if (!is_chosen(name_of(precision), request.precisions)) continue;
        for (const std::string& id : request.devices) is_well &= trial.run(Device(id), precision);
    }
    return is_well;
}

}  // namespace
}  // namespace fw::test

int main(int argc, char** argv) try {
    using namespace fw::test;
    std::vector<std::string> names;
    for (const MathFunction& function : math_functions()) names.emplace_back(function.name);
    Request request;
    CLI::App app("Finds the worst error of each math function.");
    app.add_option("DEVICES", request.devices, "By default, cpu");
    app.add_option("--precision", request.precisions, "By default, all three")
        ->delimiter(',')
        ->check(CLI::IsMember({"precise", "fast", "reproducible"}));
    app.add_option("--only", request.functions, "By default, every function")
        ->delimiter(',')
        ->check(CLI::IsMember(names));
    app.add_option("--every", request.step, "Takes only each Nth float")
        ->check(CLI::PositiveNumber);
    app.add_option("--samples", request.samples, "For doubles, and for two arguments")
        ->capture_default_str();
    CLI11_PARSE(app, argc, argv);

    bool is_well = true;
    for (const MathFunction& function : math_functions()) {
        if (!is_chosen(function.name, request.functions)) continue;
        is_well &= try_function<float>(request, function);
        is_well &= try_function<double>(request, function);
    }
    return is_well ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
