// Matrix products on a GPU, beside cuBLAS's SGEMM called directly. Arguments choose the parts.
#include <fmt/format.h>

#include <cmath>
#include <flopwise/flopwise.hpp>
#include <fstream>
#include <map>
#include <sstream>

#include "api/internals.h"
#include "devices/cuda/context.h"
#include "devices/cuda/toolkit.h"
#include "linalg/matmul.h"
#include "race.h"

namespace {

namespace cuda = fw::devices::cuda;
using fw::Array;
using fw::Method;

/// In cuBLAS's column-major terms.
struct Sizes {
    int m;
    int n;
    int k;
    int a_transposed = 0;
    int b_transposed = 0;
};

class Sgemm {
public:
    Sgemm() {
        const auto library =
            cuda::find_in_toolkit("cublas", 13, "FLOPWISE_CUBLAS", "nvidia-cublas");
        int (*create)(cuda::Handle*) = nullptr;
        int (*set_stream)(cuda::Handle, cuda::Handle) = nullptr;
        library.bind(create, "cublasCreate_v2");
        library.bind(set_stream, "cublasSetStream_v2");
        library.bind(sgemm_, "cublasSgemm_v2");
        if (create(&handle_) != 0 || set_stream(handle_, context_.stream) != 0)
            throw std::runtime_error("cuBLAS did not start");
    }

    Entrant entrant(const Sizes& s, const Array& a, const Array& b, const Array& c) const {
        const auto at = [](const Array& array) { return fw::Internals::unwrap(array).origin; };
        return {"cuBLAS SGEMM", [=, this](int repeats) {
                    const float one = 1;
                    const float zero = 0;
                    for (int i = 0; i < repeats; ++i) {
                        if (sgemm_(handle_, s.a_transposed, s.b_transposed, s.m, s.n, s.k, &one,
                                   at(a), s.a_transposed != 0 ? s.k : s.m, at(b),
                                   s.b_transposed != 0 ? s.n : s.k, &zero, at(c), s.m) != 0)
                            throw std::runtime_error("cuBLAS failed");
                    }
                    context_.finish();
                }};
    }

private:
    cuda::Context context_{cuda::load_driver(), 0};
    cuda::Context::Current current_{context_};
    cuda::Handle handle_ = nullptr;
    int (*sgemm_)(cuda::Handle, int, int, int, int, int, const float*, cuda::Address, int,
                  cuda::Address, int, const float*, cuda::Address, int) = nullptr;
};

/// `draw` is an expression in the kernel language, of `seed`.
Array drawn(const fw::Shape& shape, const std::string& draw, int seed) {
    const Array values = fw::Device("cuda").empty(shape, fw::DType::float32);
    fw::Kernel(fmt::format("float f(int seed) {{ return {}; }}", draw))(seed, values);
    return values;
}

constexpr const char* normal = "random_normal(seed, 0)";

double norm_wise_error(const Array& got, const Array& truth) {
    static const fw::Kernel error("sqrt(sum((x - y)**2) / sum(y**2))");
    return error
        .evaluate(got.device() == truth.device() ? got : truth.device().upload(got), truth)[0]
        .to_vector<double>()[0];
}

Entrant flopwise(const Array& a, const Array& b, const Array& c, const fw::MatmulOptions& options) {
    using fw::Internals;
    fw::linalg::Report report;
    wait(fw::linalg::matmul(Internals::unwrap(a), Internals::unwrap(b), Internals::unwrap(c),
                            options, &report));
    return {fmt::format("{} {}{}", c.device().id(),
                        options.method == Method::automatic ? "auto: " : "", report.variant),
            [=](int repeats) {
                for (int i = 1; i < repeats; ++i) matmul(a, b, c, options);
                matmul(a, b, c, options).wait();
            }};
}

void race_squares(const Sgemm& peer, int n, const std::string& draw,
                  const std::vector<fw::MatmulOptions>& ways, int repeats) {
    const Array a = drawn({n, n}, draw, 1);
    const Array b = drawn({n, n}, draw, 2);
    const Array c = a.device().empty({n, n}, fw::DType::float32);
    const Array truth = a.device().empty({n, n}, fw::DType::float64);
    matmul(a, b, truth, {.method = Method::vendor}).wait();
    // The transpose of b a, to cuBLAS, is a b in rows.
    std::vector entrants{peer.entrant({n, n, n}, b, a, c)};
    entrants[0].run(1);
    std::vector errors{norm_wise_error(c, truth)};
    for (const fw::MatmulOptions& options : ways) {
        const fw::Device device(options.device);
        const auto moved = [&](const Array& x) {
            return x.device() == device ? x : device.upload(x);
        };
        const Array own = device.empty({n, n}, fw::DType::float32);
        entrants.push_back(flopwise(moved(a), moved(b), own, options));
        errors.push_back(norm_wise_error(own, truth));
    }
    const std::vector<double> seconds = race(entrants, repeats);
    fmt::print("{} x {}, {}\n", n, n, draw);
    for (std::size_t i = 0; i < entrants.size(); ++i) {
        fmt::print("  {:<40}{:>9.3f} ms{:>7.1f} TFLOP/s{:>7.2f}x   error {:.1e}\n",
                   entrants[i].name, 1e3 * seconds[i], 2e-12 * n * n * n / seconds[i],
                   seconds[0] / seconds[i], errors[i]);
        if (!(errors[i] < 1e-5)) throw std::runtime_error("that answer is wrong");
    }
}

void race_split(const Sgemm& peer) {
    const fw::MatmulOptions split{.device = "cuda", .method = Method::split};
    for (const int n : {4096, 8192}) {
        const int repeats = n == 4096 ? 10 : 2;
        race_squares(peer, n, normal, {split, {.device = "cuda"}}, repeats);
        for (const char* draw : {"random_uniform(seed, 0)", "exp(random_normal(seed, 0))"})
            race_squares(peer, n, draw, {split}, repeats);
    }
}

void race_ladder(const Sgemm& peer) {
    std::vector<fw::MatmulOptions> ways;
    for (const Method method : {Method::naive, Method::transposed, Method::vendor})
        ways.push_back({.device = "cuda", .method = method});
    for (const fw::Device& device : fw::Device::all()) {
        const auto& own = fw::Internals::unwrap(device).device;
        if (own.limits.largest_group > 1 && !own.features.is_software)
            ways.push_back({.device = device.id(), .method = Method::tiled, .variant = "tune"});
    }
    race_squares(peer, 4096, normal, ways, 2);
}

/// The file has a header, and then rows of set, m, n, k, a_transposed and b_transposed.
void race_shapes(const Sgemm& peer) {
    std::ifstream file(fw::environment("FLOPWISE_SHAPES").value_or(""));
    std::vector<Sizes> all;
    std::int64_t largest = 0;
    for (std::string line; std::getline(file, line);) {
        std::ranges::replace(line, ',', ' ');
        std::istringstream cells(line);
        Sizes s{};
        if (!(cells >> line >> s.m >> s.n >> s.k >> s.a_transposed >> s.b_transposed)) continue;
        all.push_back(s);
        largest = std::max<std::int64_t>({largest, 1L * s.m * s.n, 1L * s.m * s.k, 1L * s.n * s.k});
    }
    if (all.empty()) return fmt::print("FLOPWISE_SHAPES names no file of shapes\n");
    const std::array rooms{drawn({largest}, normal, 1), drawn({largest}, normal, 2),
                           drawn({largest}, normal, 3), drawn({largest}, normal, 4)};
    const auto matrix = [&](int room, std::int64_t rows, std::int64_t columns,
                            int is_transposed = 0) {
        const Array flat = rooms.at(room).slice(0, 0, rows * columns);
        return is_transposed != 0 ? flat.reshaped({rows, columns})
                                  : flat.reshaped({columns, rows}).transposed();
    };
    const fw::Kernel difference("float64(max(abs(x - y)) / max(abs(y)))");
    std::vector<double> ratios;
    for (const Sizes& s : all) {
        const Array a = matrix(0, s.m, s.k, s.a_transposed);
        const Array b = matrix(1, s.k, s.n, s.b_transposed);
        const std::vector entrants{peer.entrant(s, a, b, rooms[2]),
                                   flopwise(a, b, matrix(3, s.m, s.n), {})};
        const double once = seconds_for([&] { entrants[1].run(1); });
        const int repeats = static_cast<int>(std::clamp(1e-3 / once, 1.0, 50.0));
        const std::vector<double> seconds =
            race(entrants, repeats, {.turns = once > 2e-3 ? 1 : 3, .pause_ms = 0});
        const auto flat = [&](int room) { return rooms.at(room).slice(0, 0, 1L * s.m * s.n); };
        if (!(difference.evaluate(flat(3), flat(2))[0].to_vector<double>()[0] < 1e-4))
            throw std::runtime_error("the answers differ");
        ratios.push_back(seconds[0] / seconds[1]);
        print_row(
            fmt::format("{} {} {} {}{}", s.m, s.n, s.k, "NT"[s.a_transposed], "NT"[s.b_transposed]),
            entrants[1].name, seconds[1], seconds[0]);
    }
    double sum = 0;
    for (const double ratio : ratios) sum += std::log(ratio);
    fmt::print("{} shapes: geometric mean {:.3f}x, from {:.2f}x to {:.2f}x\n", ratios.size(),
               std::exp(sum / static_cast<double>(ratios.size())), std::ranges::min(ratios),
               std::ranges::max(ratios));
}

}  // namespace

int main(int argc, char** argv) try {
    const std::map<std::string, void (*)(const Sgemm&)> known{
        {"ladder", race_ladder}, {"split", race_split}, {"shapes", race_shapes}};
    std::vector<std::string> parts(argv + 1, argv + argc);
    if (parts.empty()) parts = {"ladder", "split", "shapes"};
    fmt::print("{}, with the data resident\n", fw::Device("cuda").name());
    const Sgemm peer;
    for (const std::string& part : parts) {
        if (!known.contains(part))
            throw std::invalid_argument("usage: benchmark_matmul [ladder] [split] [shapes]");
        known.at(part)(peer);
        std::fflush(stdout);
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
