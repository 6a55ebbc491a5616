#include "harness/matrices.h"

#include <fmt/format.h>

#include <cmath>
#include <random>

#include "api/internals.h"
#include "linalg/matmul.h"

namespace fw::test {

Dense Dense::filled(const Shape& shape, double value) {
    return {shape, Doubles(count_elements(shape), value)};
}

Dense Dense::whole(const Shape& shape, unsigned seed) {
    std::minstd_rand random(seed);
    return drawn(shape, [&] { return static_cast<int>(random() % 17) - 8; });
}

Dense Dense::drawn(const Shape& shape, const std::function<double()>& draw) {
    Dense dense = filled(shape, 0);
    for (double& value : dense.values) value = static_cast<float>(draw());
    return dense;
}

Dense Dense::of(const Array& array) {
    const Array host = Device("cpu").upload(array);
    Dense dense = filled(array.shape(), 0);
    Kernel("y = 1 * x", {.device = "cpu"})(host, Array::view(dense.values.data(), dense.shape));
    return dense;
}

Array Dense::on(const Device& where, DType type) const {
    const Array host = Device("cpu").empty(shape, type);
    Kernel(fmt::format("{}(x)", name_of(type)), {.device = "cpu"})(
        Array::view(values.data(), shape), host);
    return where.upload(host);
}

Dense Dense::magnitudes() const {
    Dense result = *this;
    for (double& value : result.values) value = std::abs(value);
    return result;
}

Dense product_of(const Dense& a, const Dense& b, double alpha, double beta, const Dense& c) {
    const std::size_t rank = std::max(a.shape.size(), b.shape.size());
    const auto length = [&](const Dense& x, std::size_t axis) {
        return axis + x.shape.size() < rank ? 1 : x.shape[axis + x.shape.size() - rank];
    };
    const std::int64_t m = length(a, rank - 2);
    const std::int64_t k = length(a, rank - 1);
    const std::int64_t n = length(b, rank - 1);
    Shape shape;
    for (std::size_t axis = 0; axis + 2 < rank; ++axis)
        shape.push_back(std::max(length(a, axis), length(b, axis)));
    const std::int64_t batches = count_elements(shape);
    shape.insert(shape.end(), {m, n});
    const auto matrix = [&](const Dense& x, std::int64_t batch) {
        std::int64_t offset = 0;
        std::int64_t stride = length(x, rank - 2) * length(x, rank - 1);
        for (std::size_t axis = rank - 2; axis-- > 0; batch /= shape[axis]) {
            offset += batch % length(x, axis) * stride;
            stride *= length(x, axis);
        }
        return x.values.data() + offset;
    };
    Dense result = Dense::filled(shape, 0);
    for (std::int64_t row = 0; row < batches * m; ++row) {
        const double* left = matrix(a, row / m) + row % m * k;
        const double* right = matrix(b, row / m);
        double* sums = result.values.data() + row * n;
        for (std::int64_t p = 0; p < k; ++p) {
            for (std::int64_t j = 0; j < n; ++j) sums[j] += left[p] * right[p * n + j];
        }
        for (std::int64_t j = 0; j < n; ++j)
            sums[j] = alpha * sums[j] + (beta != 0 ? beta * c.values[row * n + j] : 0);
    }
    return result;
}

linalg::Report reported_matmul(const Array& a, const Array& b, const Array& c,
                               const MatmulOptions& options) {
    linalg::Report report;
    wait(linalg::matmul(Internals::unwrap(a), Internals::unwrap(b), Internals::unwrap(c), options,
                        &report));
    return report;
}

}  // namespace fw::test
