#include "devices/cuda/cublas.h"
#include "devices/cuda/toolkit.h"
#include "support/fail.h"

namespace fw::devices::cuda {
namespace {

// clang-format off
#define FW_CUBLAS_FUNCTIONS(X)                                                                     \
    X(cublasCreate_v2, int(Handle*))                                                               \
    X(cublasSetStream_v2, int(Handle, Handle))                                                     \
    X(cublasGetStatusString, const char*(int))                                                     \
    X(cublasGemmEx, int(Handle, int, int, int, int, int, const void*, Address, int, int, Address,  \
                        int, int, const void*, Address, int, int, int, int))                       \
    X(cublasGemmStridedBatchedEx, int(Handle, int, int, int, int, int, const void*, Address, int,  \
                                      int, long long, Address, int, int, long long, const void*,   \
                                      Address, int, int, long long, int, int, int))
// clang-format on

// From library_types.h and cublas_api.h. Neither way to compute allows TF32.
constexpr int float32_data = 0;
constexpr int float64_data = 1;
constexpr int float16_data = 2;
constexpr int in_float32 = 68;
constexpr int in_float64 = 70;
constexpr int default_algorithm = -1;

/// Its handle lasts as long as the process, as the context does.
class Cublas final : public Multiplier {
public:
    Cublas(const Context& context, const SharedLibrary& library) : context_(context) {
        FW_CUBLAS_FUNCTIONS(FW_BIND_FUNCTION)
        const Context::Current current(context);
        check(cublasCreate_v2(&handle_), "start");
        check(cublasSetStream_v2(handle_, context.stream), "take a stream");
    }

    Needs needs() const override { return {.blas_layouts = true}; }
    bool takes(DType /*factor_type*/) const override { return true; }

    /// cuBLAS is column-major, so it is asked for the transpose of c, from b and then a.
    bool multiply(const Product& p) override {
        const bool is_double = p.factor_type == DType::float64;
        const int result = is_double ? float64_data : float32_data;
        const int factors = p.factor_type == DType::float16 ? float16_data : result;
        const int compute = is_double ? in_float64 : in_float32;
        const std::array singles{static_cast<float>(p.alpha), static_cast<float>(p.beta)};
        const void* alpha = is_double ? static_cast<const void*>(&p.alpha) : singles.data();
        const void* beta = is_double ? static_cast<const void*>(&p.beta) : &singles[1];
        const auto [a, b, c] = blas_layouts(p);
        const Context::Current current(context_);
        check(p.batches == 1
                  ? cublasGemmEx(handle_, b.is_transposed, a.is_transposed, p.n, p.m, p.k, alpha,
                                 p.b.origin, factors, b.leading, p.a.origin, factors, a.leading,
                                 beta, p.c.origin, result, c.leading, compute, default_algorithm)
                  : cublasGemmStridedBatchedEx(
                        handle_, b.is_transposed, a.is_transposed, p.n, p.m, p.k, alpha, p.b.origin,
                        factors, b.leading, p.b.batch_stride, p.a.origin, factors, a.leading,
                        p.a.batch_stride, beta, p.c.origin, result, c.leading, p.c.batch_stride,
                        p.batches, compute, default_algorithm),
              "multiply");
        return true;
    }

private:
    void check(int status, const char* action) const {
        if (status != 0)
            fail(ErrorKind::device, "cuBLAS could not {}: {}", action,
                 cublasGetStatusString(status));
    }

    FW_CUBLAS_FUNCTIONS(FW_DECLARE_FUNCTION)
    const Context& context_;
    Handle handle_ = nullptr;
};

}  // namespace

std::unique_ptr<Multiplier> load_cublas(const Context& context, int newest_major) {
    return std::make_unique<Cublas>(
        context, find_in_toolkit("cublas", newest_major, "FLOPWISE_CUBLAS", "nvidia-cublas"));
}

}  // namespace fw::devices::cuda
