// Metal Performance Shaders, with the limits that its users have reported.
#include "metal/simulator/resources.h"

namespace fw::test::metal {
namespace {

struct Shape {
    UInt rows = 0;
    UInt columns = 0;
    UInt row_bytes = 0;
};

struct Descriptor : Object {
    explicit Descriptor(Shape lengths) : Object("MPSMatrixDescriptor"), shape(lengths) {}
    Shape shape;
};

struct Matrix : Object {
    Matrix() : Object("MPSMatrix") {}

    void require_room(UInt rows, UInt columns, bool is_transposed) const {
        if (is_transposed) std::swap(rows, columns);
        require(shape.rows >= rows && shape.columns >= columns,
                "a matrix is too small for the product");
    }

    float& at(UInt row, UInt column, bool is_transposed) const {
        if (is_transposed) std::swap(row, column);
        return reinterpret_cast<float*>(buffer->contents.get() + offset +
                                        row * shape.row_bytes)[column];
    }

    std::shared_ptr<Buffer> buffer;
    UInt offset = 0;
    Shape shape;
};

struct Recipe {
    bool transposes_left;
    bool transposes_right;
    UInt m;
    UInt n;
    UInt k;
    double alpha;
    double beta;
};

struct Multiplication : Object {
    Multiplication() : Object("MPSMatrixMultiplication") {}
    Recipe recipe{};
};

/// Nothing says that it leaves the result unread for a beta of 0, so this reads it.
void multiply(const Recipe& r, const Matrix& a, const Matrix& b, const Matrix& c) {
    for (UInt i = 0; i < r.m; ++i) {
        for (UInt j = 0; j < r.n; ++j) {
            float sum = 0;
            for (UInt p = 0; p < r.k; ++p)
                sum += a.at(i, p, r.transposes_left) * b.at(p, j, r.transposes_right);
            c.at(i, j, false) = r.alpha * sum + r.beta * c.at(i, j, false);
        }
    }
}

[[gnu::constructor]] void define_matrices() {
    Class::named("+MPSMatrixDescriptor")
        .on("matrixDescriptorWithRows:columns:rowBytes:dataType:",
            [](Object&, UInt rows, UInt columns, UInt row_bytes, std::uint32_t type) {
                require(type == (0x10000000 | 32), "only float32 is simulated");
                require(row_bytes % 4 == 0 && row_bytes >= std::max<UInt>(4 * columns, 16),
                        "{} columns cannot have rows of {} bytes", columns, row_bytes);
                return autorelease(new Descriptor({rows, columns, row_bytes}));
            });
    Class::named("+MPSMatrix").on("alloc", [](Object&) -> Object* { return new Matrix; });
    Class::named("MPSMatrix")
        .on("initWithBuffer:offset:descriptor:",
            [](Matrix& self, Object* buffer, UInt offset, Object* descriptor) -> Object* {
                self.buffer = held<Buffer>(buffer, "the buffer");
                self.offset = offset;
                self.shape = as<Descriptor>(descriptor, "the descriptor").shape;
                const UInt span =
                    (self.shape.rows - 1) * self.shape.row_bytes + 4 * self.shape.columns;
                require(offset % 4 == 0 && offset + span <= self.buffer->length,
                        "a matrix does not fit its buffer");
                require(span < UINT32_MAX / 2, "a matrix spans 2^31 bytes");
                return &self;
            });
    Class::named("+MPSMatrixMultiplication").on("alloc", [](Object&) -> Object* {
        return new Multiplication;
    });
    Class::named("MPSMatrixMultiplication")
        .on("initWithDevice:transposeLeft:transposeRight:resultRows:resultColumns:interiorColumns:"
            "alpha:beta:",
            [](Multiplication& self, Object* device, bool left, bool right, UInt m, UInt n, UInt k,
               double alpha, double beta) -> Object* {
                as<Device>(device, "the device");
                require((m + 2 * k) * n * 4 < UINT32_MAX / 2, "a product this large gives NaNs");
                self.recipe = {left, right, m, n, k, alpha, beta};
                return &self;
            })
        .on("encodeToCommandBuffer:leftMatrix:rightMatrix:resultMatrix:",
            [](Multiplication& self, Object* commands, Object* left, Object* right,
               Object* result) {
                auto& owner = as<CommandBuffer>(commands, "the command buffer");
                owner.require_ready_to_encode();
                const Recipe r = self.recipe;
                const auto a = held<Matrix>(left, "the left matrix");
                const auto b = held<Matrix>(right, "the right matrix");
                const auto c = held<Matrix>(result, "the result");
                a->require_room(r.m, r.k, r.transposes_left);
                b->require_room(r.k, r.n, r.transposes_right);
                c->require_room(r.m, r.n, false);
                ++counts().matrix_products;
                owner.commands.emplace_back([=] { multiply(r, *a, *b, *c); });
            });
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage)
extern "C" [[gnu::visibility("default")]] bool MPSSupportsMTLDevice(Object* device) {
    const std::scoped_lock lock(big_lock());
    return as<Device>(device, "the device").isa.name == "MTLDevice";
}

}  // namespace fw::test::metal
