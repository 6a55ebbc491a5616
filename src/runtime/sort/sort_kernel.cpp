#include "runtime/sort/sort_kernel.h"

#include <cmath>

#include "ir/passes.h"

namespace fw::runtime {

namespace p = sort_parameter;
using ir::Op;
using ir::Term;

SortKernel::SortKernel(const SortForm& form) : form_(form), b_(parameters()) {}

ir::Function SortKernel::finish() {
    return ir::optimize(std::move(b_).finish());
}

std::vector<ir::Parameter> SortKernel::parameters() const {
    using enum SortForm::Step;
    using ir::Role;
    const auto array = [&](const char* name, DType type, bool is_written) {
        // A device that has no teams may be unable to scatter, too.
        const bool is_indexed = !is_written || form_.step != merge_elements;
        return ir::Parameter{.name = name,
                             .role = is_written ? Role::out : Role::in,
                             .type = type,
                             .is_indexed = is_indexed,
                             .whole_axes = is_indexed ? 2 : 0};
    };
    const bool tabulates = form_.step == split || (form_.is_of_radix() && form_.step != move_keys);
    std::vector all{array("keys", word_, false),
                    array("places", DType::int32, false),
                    array("sorted", word_, form_.writes_keys),
                    array("order", DType::int32, form_.has_places),
                    array("table", DType::int32, false),
                    array("sums", DType::int32, false),
                    array("new_table", DType::int32, tabulates)};
    all.resize(p::length, {"stride", Role::stride, form_.offset_type});
    all.resize(p::row, {"length", Role::stride, DType::int32});
    all.push_back({"row", Role::offset, form_.offset_type});
    all.resize(p::count, {"place", Role::offset, DType::int32});
    return all;
}

void SortKernel::when(Term condition, FunctionRef<void()> body) {
    b_.branch(condition.value, b_.arm([&] {
        body();
        return ir::Values();
    }),
              {});
}

Term SortKernel::rank(Term key) const {
    const DType whole = size_of(word_) == 8 ? DType::int64 : DType::int32;
    if (!is_float(form_.type)) return is_signed_integer(form_.type) ? key.to(whole) : key;
    const Term size = (key << 1 >> 1).to(whole);
    const Term infinity =
        size.with(size.builder->constant({whole, Scalar::of(INFINITY).to(form_.type)->bits}));
    return select(size > infinity, infinity + 1, select(key.to(whole) < 0, -size, size));
}

Term SortKernel::offset(std::uint32_t array, Term row, Term place) {
    return row * given(p::strides + 2 * array) +
           place.to(form_.offset_type) * given(p::strides + 2 * array + 1);
}

Term SortKernel::read(std::uint32_t array, Term row, Term place) {
    return term(
        b_.access(Op::read, array, b_.parameter(array).type, {offset(array, row, place).value}));
}

SortKernel::Element SortKernel::element_at(Term row, Term place) {
    return {read(p::keys, row, place),
            form_.has_places && !form_.numbers_them ? read(p::places, row, place) : place};
}

void SortKernel::write(Term row, Term place, const Element& element) {
    if (form_.writes_keys)
        b_.access(Op::write, p::new_keys, word_,
                  {offset(p::new_keys, row, place).value, element.key.value});
    if (form_.has_places)
        b_.access(Op::write, p::new_places, DType::int32,
                  {offset(p::new_places, row, place).value, element.place.value});
}

Term SortKernel::offset_in_table(Term columns, Term column) {
    return given(p::row) * columns.to(form_.offset_type) + column.to(form_.offset_type);
}

Term SortKernel::entry(std::uint32_t table, Term offset) {
    return term(b_.access(Op::read, table, DType::int32, {offset.value}));
}

std::uint32_t SortKernel::add_shared(DType type, int length) {
    return b_.add_local(
        {.type = type, .length = static_cast<std::uint32_t>(length), .shared_width = 1});
}

}  // namespace fw::runtime
