// Whether a*b + c rounds once is decided here, by how it is written. So a helper gives one answer
// wherever it is inlined, whatever else shares its products.
#pragma once

#include "ir/term.h"

namespace fw::lang {

/// How a number was written, as far as a sum that takes it cares.
struct Written {
    enum class As : std::uint8_t { other, square, product };

    As as = As::other;
    /// It is a product of this very expression, which nothing has rounded or named.
    bool can_fuse = false;

    Written named() const { return {as}; }
    Written negated() const { return {as == As::square ? As::product : as, can_fuse}; }

    static Written product_of(ir::Term a, ir::Term b);
    static Written power_to(ir::Term exponent);
    /// By a power of two, a division is an exact product.
    static Written quotient() { return {.can_fuse = true}; }
};

struct Addend {
    Addend(ir::Term term, Written how = {}) : value(term), written(how) {}

    ir::Term value;
    Written written;
};

inline Addend product(ir::Term a, ir::Term b) {
    return {a * b, Written::product_of(a, b)};
}

/// These fuse if the builder's flags allow, but in `precise` never two products that could cancel.
ir::Term add(const Addend& a, const Addend& b);
ir::Term subtract(const Addend& a, const Addend& b);

}  // namespace fw::lang
