#include "devices/cpu/cblas.h"
#include "devices/host/host_device.h"
#include "support/fail.h"
#include "support/fp_mode.h"
#include "support/shared_library.h"

namespace fw::devices::cpu {
namespace {

template <class T>
using Gemm = void(int layout, int a_transposed, int b_transposed, int m, int n, int k, T alpha,
                  const T* a, int, const T* b, int, T beta, T* c, int);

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
        for (std::int64_t batch = 0; batch < p.batches; ++batch) {
            const auto start = [&](const Matrices& matrices) {
                return reinterpret_cast<T*>(host_pointer(matrices.origin)) +
                       batch * matrices.batch_stride;
            };
            gemm(cblas_row_major, a.cblas_code(), b.cblas_code(), p.m, p.n, p.k, p.alpha,
                 start(p.a), a.leading, start(p.b), b.leading, p.beta, start(p.c), c.leading);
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
