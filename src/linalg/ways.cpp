#include "linalg/ways.h"
#include <thread>
#include <utility>
#include "linalg/in_language.h"
#include "linalg/offered.h"
#include "linalg/tiled.h"
#include "support/fail.h"
#include "support/parallel.h"
#include "support/text.h"

namespace fw::linalg {
namespace {

/// What to expect of a way, from best to worst.
enum class Prospect : std::uint8_t { favourite, strong, fair, outsider, hopeless };

struct Candidate {
    Way way;
    Prospect prospect;
    /// It is not what a user who names its method would expect.
    bool is_unusual = false;
};

constexpr Prospect either(bool condition, Prospect if_true, Prospect if_false) {
    return condition ? if_true : if_false;
}

constexpr bool keeps_order(Method method) {
    return method == Method::automatic || method == Method::naive || method == Method::tiled;
}

Way offered(Method method, std::string name, decltype(multiply_with)* multiply = multiply_with) {
    return {method, std::move(name),
            [=](const Job& job) { return multiply(multiplier_of(job.queue, method), job); },
            [=](Queue& queue) { return can_load(queue, method); }};
}

/// Whether the planner would unroll a short side of it for a CPU, with enough work to repay
/// compiling.
bool suits_unrolling(const Job& job) {
    constexpr double least_work = 1 << 20;
    devices::Device& device = job.queue.device;
    constexpr int deepest = 4;
    // The tiles of a batch are good once a row fills a vector.
    const int widest = job.batches() > 1 ? 7 : longest_step;
    return device.target.limits.vector_bytes > 0 &&
           (std::min(job.m(), job.n()) <= widest || job.k() <= deepest) &&
           1.0 * job.batches() * job.m() * job.n() * job.k() >= least_work &&
           device.compiler() != nullptr;
}

std::vector<Candidate> all_candidates(const Job& job, Precision precision) {
    using enum Prospect;
    const devices::Device& device = job.queue.device;

    // The multiply-adds for each element, which must pay for any pass that prepares the matrices.
    const double reuse = 1 / (1.0 / job.m() + 1.0 / job.n() + 1.0 / job.k());
    const bool is_single = job.a.type == DType::float32;
    std::vector<Candidate> all;
    if (device.offers(Method::split) && is_single) {
        const bool may = precision == Precision::fast && reuse > 40;
        all.push_back({offered(Method::split, "split"),
                       either(may, either(reuse > 400, favourite, outsider), hopeless)});
    }
    if (device.offers(Method::vendor)) {
        if (device.features.has_quick_float64 && is_single) {
            all.push_back({offered(Method::vendor, "vendor,widened", multiply_widened),
                           either(reuse > 1000, favourite, either(reuse > 100, outsider, hopeless)),
                           true});
        }
        // A BLAS would take every core, whatever flopwise has been allowed.
        const bool is_rationed =
            job.queue.is_host && std::cmp_less(thread_count(), std::thread::hardware_concurrency());
        all.push_back(
            {offered(Method::vendor, "vendor"), either(device.features.has_tuned_vendor, strong,
                                                       either(is_rationed, hopeless, outsider))});
    }
    const std::vector<Tile> tiles = tiles_for(job);
    const bool has_tiled = device.offers(Method::tiled) || !tiles.empty();
    // Tiles would be mostly padding, or too few.
    const bool is_thin =
        job.k() > 64 && (std::min(job.m(), job.n()) <= 2 || job.m() * job.n() <= 64);
    const bool is_tiny = std::max({job.m(), job.n(), job.k()}) <= 16;
    // On a GPU, each thread then has a product's row, with its sums written out.
    const bool is_tiny_batch = is_tiny && job.batches() >= 1024 && device.limits.largest_group > 1;
    const Prospect as_sums = either(
        is_thin, fair, either(has_tiled && std::min(job.m(), job.n()) > 16, hopeless, outsider));
    all.push_back(
        {{Method::transposed, "transposed", multiply_transposed},
         either(is_tiny_batch, favourite, either(suits_unrolling(job), strong, as_sums))});
    all.push_back({{Method::naive, "naive", multiply_naively},
                   either(!has_tiled || (is_tiny && !job.queue.is_host), fair, hopeless)});
    if (device.offers(Method::tiled)) all.push_back({offered(Method::tiled, "tiled"), fair});
    for (const Tile& tile : tiles) {
        all.push_back({{Method::tiled, "tiled," + tile.name(),
                        [=](const Job& own) { return multiply_in_tiles(own, tile); }},
                       fair});
    }
    if (job.is_in_order)
        std::erase_if(all, [](const Candidate& c) { return !keeps_order(c.way.method); });
    std::ranges::stable_sort(all, {}, &Candidate::prospect);
    return all;
}

[[noreturn]] void refuse(const Job& job, const MatmulOptions& options,
                         const std::vector<Candidate>& all) {
    std::vector<std::string> names;
    const auto is_named = [&](const Candidate& c) {
        return options.method == Method::automatic || c.way.method == options.method;
    };
    for (const Candidate& candidate : all) {
        if (is_named(candidate)) names.push_back(fmt::format("'{}'", candidate.way.name));
    }
    if (!names.empty()) {
        fail(ErrorKind::argument,
             "{} has no variant '{}' of this product; it has {}, besides 'auto' and 'tune'",
             job.queue.id, options.variant, join(names));
    }
    if (job.is_in_order && !keeps_order(options.method)) {
        fail(ErrorKind::argument,
             "the method '{}' adds in an order of its own, so it is not reproducible; use 'auto', "
             "'tiled' or 'naive'",
             method_names.at(static_cast<std::size_t>(options.method)));
    }
    if (options.method == Method::split && job.a.type != DType::float32)
        fail(ErrorKind::argument, "the method 'split' is for float32, not {}", name_of(job.a.type));
    for (std::size_t i = 1; i < method_names.size(); ++i) {
        if (std::ranges::any_of(
                all, [&](const Candidate& c) { return c.way.method == static_cast<Method>(i); }))
            names.emplace_back(method_names[i]);
    }
    fail(ErrorKind::device, "{} has no method '{}'{}; its methods are {}", job.queue.id,
         method_names.at(static_cast<std::size_t>(options.method)),
         options.method == Method::split ? ", which needs 'cuda' on a Hopper GPU" : "",
         join(names));
}

}  // namespace

std::vector<Way> ways_for(const Job& job, const MatmulOptions& options) {
    const bool is_free = options.method == Method::automatic;
    const std::vector<Candidate> all = all_candidates(job, options.precision);
    std::vector<Way> ways;
    for (const auto& [way, prospect, is_unusual] : all) {
        const bool is_wanted = is_pinned(options)
                                   ? way.name == options.variant
                                   : (is_free ? prospect != Prospect::hopeless : !is_unusual);
        if (is_wanted && (is_free || way.method == options.method)) ways.push_back(way);
    }
    if (ways.empty()) refuse(job, options, all);
    return ways;
}

}  // namespace fw::linalg
