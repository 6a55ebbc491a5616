#include "devices/cpu/cblas.h"
#include <algorithm>
#include "devices/host/host_device.h"
#include "support/arithmetic.h"
#include "support/fail.h"
#include "support/fp_mode.h"
#include "support/interrupt.h"
#include "support/parallel.h"
#include "support/shared_library.h"

namespace fw::devices::cpu {
namespace {

template <class T>
using Gemm = void(int layout, int a_transposed, int b_transposed, int m, int n, int k, T alpha,
                  const T* a, int, const T* b, int, T beta, T* c, int);

/// Nothing can interrupt a BLAS, so it gets a large product in pieces.
struct Piece {
    explicit Piece(const Product& p) : m(p.m), n(p.n), k(p.k) {
        // About a tenth of a second with AVX2. Smaller pieces would cost speed.
        const double most_work = 0x1p34 * thread_count() / size_of(p.factor_type);
        // A BLAS takes k a few hundred at a time anyway, so cutting that costs the least.
        constexpr int preference_for_k = 2;
        constexpr std::int64_t whole_tiles = 192;
        while (work() > most_work) {
            std::int64_t& longest = preference_for_k * k > std::max(m, n) ? k : (m > n ? m : n);
            longest = longest > 2 * whole_tiles ? rounded_up(longest / 2, whole_tiles)
                                                : pieces(longest, 2);
        }
    }

    double work() const { return 1.0 * m * n * k; }

    std::int64_t m;
    std::int64_t n;
    std::int64_t k;
};

class Cblas final : public Multiplier {
public:
    explicit Cblas(const SharedLibrary& library) {
        library.bind(for_float_, "cblas_sgemm");
        library.bind(for_double_, "cblas_dgemm");
    }

    Needs needs() const override { return {.blas_layouts = true}; }

    bool multiply(const Product& product) override {
        const IeeeMode mode;
        product.factor_type == DType::float64 ? call(for_double_, product)
                                              : call(for_float_, product);
        return true;
    }

private:
    template <class T>
    static void call(Gemm<T>* gemm, const Product& p) {
        const auto [a, b, c] = blas_layouts(p);
        const Piece piece(p);
        double done = 0;
        const auto share_done = [&] { return done / (1.0 * p.batches * p.m * p.n * p.k); };
        const ShareGauge gauge(share_done);
        const auto multiply_block = [&](std::int64_t batch, std::int64_t top, std::int64_t left) {
            const auto at = [&](const Matrices& all, std::int64_t row, std::int64_t column) {
                return reinterpret_cast<T*>(host_pointer(all.origin)) + batch * all.batch_stride +
                       row * all.row_stride + column * all.column_stride;
            };
            const std::int64_t m = std::min(piece.m, p.m - top);
            const std::int64_t n = std::min(piece.n, p.n - left);
            for (std::int64_t first = 0; first < p.k; first += piece.k) {
                const std::int64_t k = std::min(piece.k, p.k - first);
                constexpr int multiply_adds_at_once = 16;
                WorkMeter::own().count(m * n * k / multiply_adds_at_once + 1);
                gemm(cblas_row_major, a.cblas_code(), b.cblas_code(), m, n, k, p.alpha,
                     at(p.a, top, first), a.leading, at(p.b, first, left), b.leading,
                     first == 0 ? p.beta : 1, at(p.c, top, left), c.leading);
                done += 1.0 * m * n * k;
            }
        };
        for (std::int64_t batch = 0; batch < p.batches; ++batch) {
            for (std::int64_t top = 0; top < p.m; top += piece.m) {
                for (std::int64_t left = 0; left < p.n; left += piece.n)
                    multiply_block(batch, top, left);
            }
        }
    }

    Gemm<float>* for_float_ = nullptr;
    Gemm<double>* for_double_ = nullptr;
};

}  // namespace

std::unique_ptr<Multiplier> load_cblas() {
    const std::array<std::string, 5> names{
        "libopenblas.so.0", "libmkl_rt.so.3", "libmkl_rt.so.2", "libblis.so.4",
        "/System/Library/Frameworks/Accelerate.framework/Accelerate"};
    // Threads that it starts as it loads inherit the mode.
    const IeeeMode mode;
    auto library = SharedLibrary::open_named_by("FLOPWISE_BLAS");
    if (!library) library = SharedLibrary::open_first(names);
    if (!library)
        fail(ErrorKind::device,
             "no BLAS was found; install libopenblas0, or name a CBLAS library in FLOPWISE_BLAS");
    return std::make_unique<Cblas>(*library);
}

}  // namespace fw::devices::cpu
