#include <fmt/format.h>

#include <cmath>
#include <map>
#include <random>

#include "bench/studies.h"
#include "devices/host/host_device.h"
#include "linalg/matmul.h"
#include "linalg/ways.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/registry.h"
#include "support/parallel.h"

namespace fw::bench {
namespace {

using runtime::Array;

float* floats_of(const Array& array) {
    return reinterpret_cast<float*>(devices::host_pointer(array.origin));
}

/// Factors in [0, 1), whose sums do not cancel.
struct Matrices {
    explicit Matrices(std::int64_t side) : n(side) {
        std::minstd_rand random(side);
        for (const Array& factor : {a, b})
            std::generate_n(floats_of(factor), n * n,
                            [&] { return static_cast<float>(random() >> 7) * 0x1p-24F; });
    }

    Array square() const {
        return Array::allocate(runtime::cpu_queue(), DType::float32, Axes(std::array{n, n}));
    }

    /// `b_step` and `b_next` are b's strides along k and along the row of c.
    void multiply_row(std::int64_t row, const float* factor, std::int64_t b_step,
                      std::int64_t b_next) const {
        const float* left = floats_of(a) + row * n;
        for (std::int64_t column = 0; column < n; ++column) {
            float sum = 0;
            for (std::int64_t k = 0; k < n; ++k)
                sum += left[k] * factor[k * b_step + column * b_next];
            floats_of(c)[row * n + column] = sum;
        }
    }

    void naive_loop() const {
        for (std::int64_t row = 0; row < n; ++row) multiply_row(row, floats_of(b), n, 1);
    }

    void transposed_loop() const {
        const Array turned = upload(runtime::cpu_queue(), b.transposed());
        for (std::int64_t row = 0; row < n; ++row) multiply_row(row, floats_of(turned), 1, n);
    }

    void parallel_loop() const {
        const Array turned = upload(runtime::cpu_queue(), b.transposed());
        parallel_for(n, [&](std::int64_t row) { multiply_row(row, floats_of(turned), 1, n); });
    }

    /// Of c, at its corners and at random places. Returns the share that is wrong.
    double verify(Errors& errors) const {
        constexpr int samples = 64;
        std::minstd_rand random(n);
        errors.average_ulp = errors.most_ulp = 0;
        int wrong = 0;
        for (int i = 0; i < samples; ++i) {
            const std::int64_t row =
                i < 4 ? i % 2 * (n - 1) : static_cast<std::int64_t>(random()) % n;
            const std::int64_t column =
                i < 4 ? i / 2 * (n - 1) : static_cast<std::int64_t>(random()) % n;
            double sum = 0;
            for (std::int64_t k = 0; k < n; ++k)
                sum += double{floats_of(a)[row * n + k]} * floats_of(b)[k * n + column];
            const double error = std::abs(floats_of(c)[row * n + column] - sum);
            if (error <= 1e-4 * sum) {
                const double ulp = error == 0 ? 0 : std::ldexp(error, 23 - std::ilogb(sum));
                errors.average_ulp += ulp / samples;
                errors.most_ulp = std::max(errors.most_ulp, ulp);
            } else {
                ++wrong;
            }
        }
        return static_cast<double>(wrong) / samples;
    }

    std::int64_t n;
    Array a = square();
    Array b = square();
    Array c = square();
};

class MatmulStudy {
public:
    explicit MatmulStudy(const Plan& plan) : plan_(plan) {}

    Study run() {
        std::vector<Runner> runners;
        for (runtime::Queue* queue : plan_.devices) {
            for (const Method method : {Method::tiled, Method::vendor, Method::split, Method::naive,
                                        Method::transposed}) {
                if (!is_worth_trying(queue->device, method)) continue;
                const Series series{
                    queue->id,
                    std::string(linalg::method_names.at(static_cast<std::size_t>(method)))};
                runners.push_back({series, [this, queue, method, series] {
                                       return measure(*queue, method, series.label());
                                   }});
            }
            if (queue->is_host) add_plain_loops(runners);
        }
        const std::vector sizes =
            plan_.sizes.empty() ? growing_sizes(32, plan_.is_quick ? 2048 : 8192, 2) : plan_.sizes;
        study_.series = climb(std::move(runners), sizes, 3, plan_,
                              [&](std::int64_t side) { matrices_.emplace(side); });
        for (const Series& series : study_.series) {
            if (series.points.empty()) continue;
            study_.accuracy.push_back(errors_[series.label()]);
            if (series.method == "tiled" && !plan_.is_quick) sweep_tiles(series);
        }
        return study_;
    }

private:
    bool is_worth_trying(const devices::Device& device, Method method) const {
        if (method == Method::tiled)
            return device.offers(method) || device.limits.largest_group > 1;
        if (method == Method::naive ||
            (method == Method::transposed && plan_.precision != Precision::reproducible))
            return true;
        // A software driver takes many seconds to compile a vendor's kernels.
        return plan_.precision != Precision::reproducible && device.offers(method) &&
               !(plan_.is_quick && device.features.is_software);
    }

    void add_plain_loops(std::vector<Runner>& runners) {
        for (const auto& [name, loop] : {std::pair{"plain loop", &Matrices::naive_loop},
                                         {"transposed loop", &Matrices::transposed_loop},
                                         {"parallel loop", &Matrices::parallel_loop}}) {
            const Series series{"cpu", name};
            runners.push_back({series, [this, series, multiply = loop] {
                                   poison(matrices_->c);
                                   return verified(
                                       time_calls([&] { (*matrices_.*multiply)(); }, plan_),
                                       series.label());
                               }});
        }
    }

    Point measure(runtime::Queue& queue, Method method, const std::string& label,
                  const std::string& variant = "", linalg::Report* report = nullptr) {
        poison(matrices_->c);
        const Array a = upload(queue, matrices_->a);
        const Array b = upload(queue, matrices_->b);
        const Array c = upload(queue, matrices_->c);
        const bool tunes =
            !plan_.is_quick && !queue.device.features.is_software && matrices_->n >= 1024;
        const MatmulOptions options{
            .device = queue.id,
            .precision = plan_.precision,
            .method = method,
            .variant = variant.empty() ? (tunes ? "tune" : "auto") : variant};
        wait(linalg::matmul(a, b, c, options, report));
        download(c, matrices_->c);
        return verified(time_calls([&] { wait(linalg::matmul(a, b, c, options)); }, plan_), label);
    }

    Point verified(Point point, const std::string& label) {
        point.size = matrices_->n;
        point.bytes = 3 * static_cast<double>(matrices_->c.bytes());
        point.mismatched =
            matrices_->verify(errors_[label] = {label, fmt::format("c, at {}", point.size)});
        return point;
    }

    /// At the first size that takes long enough to tell them apart.
    void sweep_tiles(const Series& series) {
        runtime::Queue& queue = *runtime::find_device(series.device);
        const auto slow = std::ranges::find_if(
            series.points, [](const Point& point) { return point.seconds > 1e-3; });
        matrices_.emplace((slow == series.points.end() ? series.points.back() : *slow).size);
        linalg::Report report;
        measure(queue, Method::tiled, "", "auto", &report);
        report.rivals.insert(report.rivals.begin(), report.variant);
        add_sweep(study_.tuning, {queue.id, matrices_->n}, report.rivals, plan_,
                  [&](const std::string& name) {
                      return measure(queue, Method::tiled, "", name).seconds;
                  });
    }

    const Plan& plan_;
    std::optional<Matrices> matrices_;
    /// By series, at its last size.
    std::map<std::string, Errors> errors_;
    Study study_{"matmul", "matmul",
                 "c = a b, of square float32 matrices that are already on the device"};
};

}  // namespace

Study study_matmul(const Plan& plan) {
    return MatmulStudy(plan).run();
}

}  // namespace fw::bench
