// GLSL's matrices, whose components go down each column in turn.
#include "lang/translate/c_operators.h"

namespace fw::lang {
namespace {

using ir::Term;

/// The same components, as one long vector.
Rvalue flattened(Rvalue x) {
    if (x.type.is_matrix()) x.type = Type::vector(x.scalar(), x.type.components());
    return x;
}

class Matrix {
public:
    /// A vector is a column, or else `is_row`.
    Matrix(ir::Builder& builder, const Type& type, ir::Values parts, bool is_row = false)
        : rows(type.is_matrix() ? type.element().length() : (is_row ? 1 : type.length())),
          columns(type.components() / rows),
          b_(builder),
          parts_(std::move(parts)) {}

    const int rows;
    const int columns;

    Term operator()(int row, int column) const { return {&b_, parts_[column * rows + row]}; }

    /// Of the rows and the columns whose bits are set. The builder shares the smaller ones.
    Term determinant(unsigned kept_rows, unsigned kept_columns) const {
        const int column = std::countr_zero(kept_columns);
        if (std::has_single_bit(kept_rows)) return (*this)(std::countr_zero(kept_rows), column);
        std::optional<Addend> total;
        for (int row = 0, seen = 0; row < rows; ++row) {
            if ((kept_rows >> row & 1U) == 0) continue;
            const Addend part =
                product((*this)(row, column),
                        determinant(kept_rows ^ 1U << row, kept_columns ^ 1U << column));
            total =
                !total ? part : Addend(seen % 2 == 0 ? add(*total, part) : subtract(*total, part));
            ++seen;
        }
        return total.value().value;
    }

    unsigned all() const { return (1U << rows) - 1; }

private:
    ir::Builder& b_;
    ir::Values parts_;
};

/// With one row or one column, it is a vector.
Rvalue tabulated(int rows, int columns, Span span, FunctionRef<Term(int, int)> element) {
    Rvalue result{{}, {}, span};
    DType scalar = DType::float32;
    for (int i = 0; i < rows * columns; ++i) {
        const Term part = element(i % rows, i / rows);
        result.parts.push_back(part.value);
        scalar = part.type();
    }
    result.type = std::min(rows, columns) == 1 ? Type::vector(scalar, rows * columns)
                                               : Type::matrix(scalar, columns, rows);
    return result;
}

Rvalue multiplied(const Matrix& a, const Matrix& b, Span span) {
    return tabulated(a.rows, b.columns, span, [&](int row, int column) {
        Addend total = product(a(row, 0), b(0, column));
        for (int k = 1; k < a.columns; ++k) total = add(total, product(a(row, k), b(k, column)));
        return total.value;
    });
}

DType real_type_of(Rvalues args) {
    return std::ranges::count(args, DType::float64, &Rvalue::scalar) > 0 ? DType::float64
                                                                         : DType::float32;
}

}  // namespace

Rvalue COperators::construct_matrix(const Type& type, Rvalues args, Span span) const {
    if (args.size() != 1 || !(args[0].type.is_scalar() || args[0].type.is_matrix()))
        return construct(type, args, span);
    const Matrix given(b_, args[0].type, parts_as(args[0], type.scalar()));
    return tabulated(type.element().length(), type.length(), span, [&](int row, int column) {
        if (row < given.rows && column < given.columns) return given(row, column);
        if (row == column && args[0].type.is_scalar()) return given(0, 0);
        return given(0, 0).number(row == column ? 1 : 0);
    });
}

Rvalue COperators::matrix_arithmetic(const Token& symbol, Rvalues both, Span span) const {
    const bool has_scalar = both[0].type.is_scalar() || both[1].type.is_scalar();
    for (const Rvalue& side : both) require_value(side);
    if (symbol.is("*") && !has_scalar) return matrix_product(both, span);
    if (!has_scalar && !both[0].type.has_shape_of(both[1].type)) {
        source_.fail(symbol.span, "'{}' cannot combine {} with {}", symbol.text,
                     both[0].type.name(), both[1].type.name());
    }
    Rvalue result = arithmetic(symbol, std::array{flattened(both[0]), flattened(both[1])}, span);
    result.type = both[both[0].type.is_matrix() ? 0 : 1].type.of(result.scalar());
    return result;
}

Rvalue COperators::matrix_product(Rvalues both, Span span) const {
    const Matrix a(b_, both[0].type, parts_as(both[0], real_type_of(both)), true);
    const Matrix b(b_, both[1].type, parts_as(both[1], real_type_of(both)));
    if (a.columns != b.rows) {
        source_.fail(
            span,
            "{} times {} needs as many columns on the left as rows on the right, not {} and {}",
            both[0].type.name(), both[1].type.name(), a.columns, b.rows);
    }
    return multiplied(a, b, span);
}

std::optional<Rvalue> COperators::call_on_matrices(const Expr& call, Rvalues args) const {
    const Token& name = call.token;
    const bool takes_two = is_one_of(name.text, "outerProduct matrixCompMult");
    if (!takes_two && !is_one_of(name.text, "transpose determinant inverse")) return std::nullopt;
    require_arity(source_, call, takes_two ? 2 : 1);
    const auto require = [&](bool holds, std::string_view what) {
        if (!holds) source_.fail(call.span, "'{}' takes {}", name.text, what);
    };
    const auto matrix = [&](std::size_t i, bool is_row = false) {
        return Matrix(b_, args[i].type, parts_as(args[i], real_type_of(args)), is_row);
    };
    if (name.is("outerProduct")) {
        require(args[0].type.is_vector() && args[1].type.is_vector(), "two vectors");
        return multiplied(matrix(0), matrix(1, true), call.span);
    }
    require(args[0].type.is_matrix(), takes_two ? "two matrices" : "a matrix");
    const Matrix m = matrix(0);
    if (name.is("matrixCompMult")) {
        require(args[0].type.has_shape_of(args[1].type), "two matrices of one shape");
        const Matrix other = matrix(1);
        return tabulated(m.rows, m.columns, call.span,
                         [&](int i, int j) { return m(i, j) * other(i, j); });
    }
    if (name.is("transpose"))
        return tabulated(m.columns, m.rows, call.span, [&](int i, int j) { return m(j, i); });
    require(m.rows == m.columns, "a square matrix");
    const Term determinant = m.determinant(m.all(), m.all());
    if (name.is("determinant")) return scalar(determinant.value, call.span);
    const Term scale = 1 / determinant;
    return tabulated(m.rows, m.columns, call.span, [&](int i, int j) {
        const Term minor = m.determinant(m.all() ^ 1U << j, m.all() ^ 1U << i);
        return ((i + j) % 2 == 0 ? minor : -minor) * scale;
    });
}

}  // namespace fw::lang
