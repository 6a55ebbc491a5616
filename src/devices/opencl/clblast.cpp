#include "devices/opencl/clblast.h"
#include <algorithm>
#include <climits>
#include "support/fail.h"
#include "support/shared_library.h"

namespace fw::devices::opencl {
namespace {

using Size = std::size_t;

template <class T>
using Gemm = int(int layout, int a_transposed, int b_transposed, Size m, Size n, Size k, T alpha,
                 cl_mem a, Size, Size, cl_mem b, Size, Size, T beta, cl_mem c, Size, Size,
                 cl_command_queue*, cl_event*);

/// Its kernels index with an int from the start of a buffer, and it does not check. One such buffer
/// is its own, which holds all three matrices padded to whole tiles.
bool is_within_int(const Product& p) {
    const auto last = [&](const Matrices& matrices, std::int64_t rows, std::int64_t columns) {
        return matrices.origin / size_of(p.factor_type) + (p.batches - 1) * matrices.batch_stride +
               (rows - 1) * matrices.row_stride + (columns - 1) * matrices.column_stride;
    };
    constexpr double longest_tile = 512;
    const double m = p.m + longest_tile;
    const double n = p.n + longest_tile;
    const double k = p.k + longest_tile;
    return std::max({last(p.a, p.m, p.k), last(p.b, p.k, p.n), last(p.c, p.m, p.n)}) <= INT_MAX &&
           m * k + k * n + m * n <= INT_MAX;
}

class Clblast final : public Multiplier {
public:
    Clblast(const Context& context, const SharedLibrary& library) : context_(context) {
        library.bind(for_float_, "CLBlastSgemm");
        library.bind(for_double_, "CLBlastDgemm");
    }

    Needs needs() const override { return {.blas_layouts = true, .finite_output = true}; }

    bool multiply(const Product& product) override {
        if (!is_within_int(product)) return false;
        // It builds its kernels on first use, and PoCL's compiler sets handlers of its own.
        const SignalHandlersKept handlers;
        product.factor_type == DType::float64 ? call(for_double_, product)
                                              : call(for_float_, product);
        check(context_.api.clFlush(context_.queue), "start its work");
        return true;
    }

private:
    /// Its batched routines take four times as long to build, so a batch is a loop.
    template <class T>
    void call(Gemm<T>* gemm, const Product& p) const {
        const auto [a, b, c] = blas_layouts(p);
        cl_command_queue queue = context_.queue;
        for (std::int64_t batch = 0; batch < p.batches; ++batch) {
            const auto start = [&](const Matrices& matrices) {
                return matrices.origin / sizeof(T) + batch * matrices.batch_stride;
            };
            const int status = gemm(
                cblas_row_major, a.cblas_code(), b.cblas_code(), p.m, p.n, p.k, p.alpha,
                Buffer::of(*p.a.memory), start(p.a), a.leading, Buffer::of(*p.b.memory), start(p.b),
                b.leading, p.beta, Buffer::of(*p.c.memory), start(p.c), c.leading, &queue, nullptr);
            if (status != 0)
                fail(ErrorKind::device, "CLBlast could not multiply (error {})", status);
        }
    }

    const Context& context_;
    Gemm<float>* for_float_ = nullptr;
    Gemm<double>* for_double_ = nullptr;
};

}  // namespace

std::unique_ptr<Multiplier> load_clblast(const Context& context) {
    const std::array<std::string, 2> names{"libclblast.so.1", "libclblast.dylib"};
    const auto library = SharedLibrary::open_first(names);
    if (!library) fail(ErrorKind::device, "CLBlast was not found; install libclblast1");
    return std::make_unique<Clblast>(context, *library);
}

}  // namespace fw::devices::opencl
