#include "devices/metal/mps.h"
#include <algorithm>
#include "devices/metal/buffer.h"
#include "support/arithmetic.h"
#include "support/fail.h"

namespace fw::devices::metal {
namespace {

constexpr std::int64_t float_bytes = sizeof(float);
/// Failures are reported with rows of under 16 bytes.
constexpr std::int64_t shortest_side = 4;
/// It gives NaNs, without a word, once offsets within its matrices near 2^31 bytes. So it sees
/// only blocks well short of that, which also keeps each command buffer from the watchdog.
constexpr std::int64_t longest_side = 4096;
constexpr std::int64_t most_block_bytes = 1 << 28;

/// Part of an axis.
struct Stretch {
    std::int64_t first;
    std::int64_t length;
};

std::vector<Stretch> cut_evenly(std::int64_t length, std::int64_t longest) {
    const std::int64_t count = pieces(length, longest);
    std::vector<Stretch> parts;
    for (std::int64_t i = 0; i < count; ++i)
        parts.push_back({length * i / count, length * (i + 1) / count - length * i / count});
    return parts;
}

class PerformanceShaders final : public Multiplier {
public:
    explicit PerformanceShaders(Context& context) : context_(context), api_(context.api) {}

    Needs needs() const override { return {.blas_layouts = true, .finite_output = true}; }

    bool multiply(const Product& p) override {
        const auto [a, b, c] = blas_layouts(p);
        const std::int64_t row_bytes = float_bytes * std::max({a.leading, b.leading, c.leading});
        const std::int64_t side = std::min(longest_side, most_block_bytes / row_bytes);
        if (std::min({p.m, p.n, p.k, side / 2}) < shortest_side) return false;
        for (std::int64_t batch = 0; batch < p.batches; ++batch) {
            for (const Stretch rows : cut_evenly(p.m, side)) {
                for (const Stretch columns : cut_evenly(p.n, side)) {
                    for (const Stretch depth : cut_evenly(p.k, side))
                        multiply_block(p, batch, rows, columns, depth);
                }
            }
        }
        return true;
    }

private:
    void multiply_block(const Product& p, std::int64_t batch, Stretch rows, Stretch columns,
                        Stretch depth) const {
        const std::array layouts = blas_layouts(p);
        const Pool pool(api_.runtime);
        const Owned a = view(p.a, layouts[0], batch, rows, depth);
        const Owned b = view(p.b, layouts[1], batch, depth, columns);
        const Owned c = view(p.c, layouts[2], batch, rows, columns);
        const Owned product =
            api_.init_product(api_.allocate("MPSMatrixMultiplication"), context_.device,
                              layouts[0].is_transposed, layouts[1].is_transposed, rows.length,
                              columns.length, depth.length, p.alpha, depth.first == 0 ? p.beta : 1);
        if (!a || !b || !c || !product)
            fail(ErrorKind::device, "Metal Performance Shaders could not multiply");
        context_.submit([&](Id commands) {
            api_.encode_product(product.get(), commands, a.get(), b.get(), c.get());
        });
    }

    Owned view(const Matrices& all, BlasLayout layout, std::int64_t batch, Stretch rows,
               Stretch columns) const {
        const std::int64_t first = batch * all.batch_stride + rows.first * all.row_stride +
                                   columns.first * all.column_stride;
        if (layout.is_transposed) std::swap(rows, columns);
        Id descriptor =
            api_.describe_matrix(api_.runtime.class_named("MPSMatrixDescriptor"), rows.length,
                                 columns.length, layout.leading * float_bytes, MPSDataTypeFloat32);
        return api_.init_matrix(api_.allocate("MPSMatrix"), Buffer::of(*all.memory),
                                all.origin + first * float_bytes, descriptor);
    }

    Context& context_;
    const Api& api_;
};

}  // namespace

std::unique_ptr<Multiplier> load_performance_shaders(Context& context) {
    bool (*supports)(Id device) = nullptr;
    open_framework(context.api.frameworks.performance_shaders)
        .bind(supports, "MPSSupportsMTLDevice");
    const Pool pool(context.api.runtime);
    if (!supports(context.device))
        fail(ErrorKind::device, "Metal Performance Shaders do not support this GPU");
    return std::make_unique<PerformanceShaders>(context);
}

}  // namespace fw::devices::metal
