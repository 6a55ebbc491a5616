#include "linalg/tiled_kernel.h"
#include <fmt/format.h>
#include "ir/term.h"
#include "lower/binding.h"

namespace fw::linalg {
namespace {

namespace p = tiled_parameter;
using ir::Op;
using ir::Role;
using ir::Term;
using ir::Type;
using ir::Values;
using Terms = std::vector<Term>;

/// One page is filled while the other is read.
constexpr int pages = 2;

int width_of(DType type) {
    return vector_alignment / size_of(type);
}

std::vector<ir::Parameter> parameters_for(DType type) {
    std::vector<ir::Parameter> all;
    for (const char* name : {"a", "b", "c"})
        all.push_back({.name = name, .type = type, .is_indexed = true});
    all.back().role = Role::inout;
    for (const char* name : {"alpha", "beta"}) all.push_back({.name = name, .type = type});
    for (const char* name : {"m", "n", "k", "trips"})
        all.push_back({name, Role::size, Type::int32});
    for (const char* name : {"batch", "tile row", "tile column", "member"})
        all.push_back({name, Role::index, Type::int32});
    all.resize(p::count, {"stride", Role::stride, Type::int64});
    return all;
}

Term min(Term a, Term b) {
    return apply(Op::min, a, b);
}

/// Of a number that is not negative, by a power of two.
Term quotient(Term a, int b) {
    return a >> std::countr_zero(static_cast<unsigned>(b));
}

Term remainder(Term a, int b) {
    return a & (b - 1);
}

/// The rows of a or the columns of b, here both called lines, on their way through shared memory.
///
/// There a vector holds lines that are `slots` apart. So neighbouring threads touch neighbouring
/// elements of the arrays, and nothing depends on their alignment.
struct Factor {
    std::uint32_t parameter;
    Term line_count;
    Term first_line;
    Term batch_offset;
    Term line_stride;
    Term k_stride;
    bool runs_along_k;
    int slots;
    /// The slot where this thread's lines start, and how far apart its slots are.
    Term own_slot;
    int slot_step;
    std::uint32_t local = 0;

    /// The spare vector spreads a store along k over all the banks.
    int pitch() const { return slots + 1; }
};

using Factors = std::array<Factor, 2>;

class TiledKernel {
public:
    explicit TiledKernel(const TiledForm& form) : form_(form), out_(parameters_for(form.type)) {}

    ir::Function build() && {
        out_.flags.contract = true;
        // A warp covers 4 x 8 threads in Z order. Lanes then read the same vectors in pairs, which
        // halves the time that shared memory takes.
        const Term lane = member_ & 31;
        const Term warp = quotient(member_, 32);
        const int warps_across = tile_.columns / tile_.columns_each / 8;
        const Factor a =
            factor(p::a, (lane >> 1 & 1) + (lane >> 3 & 2) + quotient(warp, warps_across) * 4);
        const Factor b =
            factor(p::b, (lane & 1) + (lane >> 1 & 6) + remainder(warp, warps_across) * 8);
        write(a, b, sum_over_k({a, b}));
        return std::move(out_).finish();
    }

private:
    Term term(ir::Value value) { return {&out_, value}; }
    Term integer(int value) { return term(out_.number(Type::int32, value)); }
    Term given(std::uint32_t parameter) {
        return term(out_.input(parameter, 0, out_.function().parameters[parameter].type));
    }
    Term stride(std::uint32_t array, int axis) { return given(p::strides + 3 * array + axis); }
    static Term times(Term place, Term stride) { return place.to(Type::int64) * stride; }

    Factor factor(std::uint32_t array, Term own_slot) {
        const bool is_a = array == p::a;
        const int lines = is_a ? tile_.rows : tile_.columns;
        Factor f{.parameter = array,
                 .line_count = given(is_a ? p::m : p::n),
                 .first_line = given(is_a ? p::tile_row : p::tile_column) * lines,
                 .batch_offset = times(given(p::batch), stride(array, 0)),
                 .line_stride = stride(array, is_a ? 1 : 2),
                 .k_stride = stride(array, is_a ? 2 : 1),
                 .runs_along_k = is_a ? form_.a_runs_along_k : form_.b_runs_along_k,
                 .slots = lines / width_,
                 .own_slot = own_slot,
                 .slot_step = lines / (is_a ? tile_.rows_each : tile_.columns_each)};
        f.local =
            out_.add_local({.type = form_.type,
                            .length = static_cast<std::uint32_t>(pages * tile_.depth * f.pitch()),
                            .shared_width = width_});
        return f;
    }

    /// Gives the place along k, the slot and the component of each value that this thread carries
    /// into a page. Each place is the thread's own part plus a constant.
    template <class Visitor>
    void for_each_carried(const Factor& f, Visitor visit) {
        const int fast = f.runs_along_k ? tile_.depth : f.slots;
        const Term along = remainder(member_, fast);
        const Term across = quotient(member_, fast);
        for (int first = 0; first < tile_.depth * f.slots; first += tile_.threads()) {
            for (int component = 0; component < width_; ++component) {
                f.runs_along_k ? visit(along, 0, across, first / fast, component)
                               : visit(across, first / fast, along, 0, component);
            }
        }
    }

    /// This thread's part of a page, in which lines past the end repeat the last. With `count`, all
    /// but that many values of k are zeros.
    Values fetch(const Factors& factors, Term first_k, std::optional<Term> count = std::nullopt) {
        Values fetched;
        for (const Factor& f : factors) {
            for_each_carried(f, [&](Term k, int more_k, Term slot, int more_slots, int component) {
                const Term line =
                    min(f.first_line + slot + (more_slots + component * f.slots), f.line_count - 1);
                const Term place = min(k + more_k, given(p::k) - 1);
                const Term offset = f.batch_offset + times(line, f.line_stride) +
                                    times(place, f.k_stride) + times(first_k, f.k_stride);
                const Term value =
                    term(out_.access(Op::read, f.parameter, form_.type, {offset.value}));
                fetched.push_back(
                    (count ? select(k + more_k < *count, value, value.number(0)) : value).value);
            });
        }
        return fetched;
    }

    void fill(const Factors& factors, Term page, const Values& fetched) {
        for (auto next = fetched.begin(); const Factor& f : factors) {
            for_each_carried(f, [&](Term k, int more_k, Term slot, int more_slots, int component) {
                const Term index = (page * tile_.depth + k) * f.pitch() + slot;
                out_.store(f.local, (index + (more_k * f.pitch() + more_slots)).value, *next++,
                           component);
            });
        }
        out_.barrier(tile_.threads());
    }

    /// Gives the slot, less the thread's own, and the component of each of the thread's lines.
    template <class Visitor>
    Terms for_own_lines(const Factor& f, Visitor visit) {
        Terms all;
        for (int slot = 0; slot < f.slots; slot += f.slot_step) {
            for (int component = 0; component < width_; ++component)
                all.push_back(visit(slot, component));
        }
        return all;
    }

    void accumulate(const Factors& factors, Term page, Values& sums) {
        for (int k = 0; k < tile_.depth; ++k) {
            const auto values_of = [&](const Factor& f) {
                const Term start = page * (tile_.depth * f.pitch()) + f.own_slot;
                return for_own_lines(f, [&](int slot, int component) {
                    return term(
                        out_.load(f.local, (start + (k * f.pitch() + slot)).value, component));
                });
            };
            const Terms rows = values_of(factors[0]);
            const Terms columns = values_of(factors[1]);
            for (auto sum = sums.begin(); const Term row : rows) {
                for (const Term column : columns) {
                    *sum = apply(Op::fma, row, column, term(*sum)).value;
                    ++sum;
                }
            }
        }
    }

    /// The one page that k does not fill comes first, so the loop need not test for the end.
    Values sum_over_k(const Factors& factors) {
        const Term trips = given(p::trips);
        const Term odd_part = given(p::k) - (trips - 1) * tile_.depth;
        const Term last_start = apply(Op::max, given(p::k) - tile_.depth, integer(0));
        fill(factors, integer(0), fetch(factors, integer(0), odd_part));

        const std::vector<Type> types(std::size_t{1} * tile_.rows_each * tile_.columns_each,
                                      form_.type);
        Values first(types.size(), out_.number(form_.type, 0));
        first.push_back(integer(0).value);
        return out_.loop(first, types, [&](const Values& carried) {
            Values sums(carried.begin(), carried.end() - 1);
            const Term trip = term(carried.back());
            // The next page is on its way while this one is multiplied. The last trip fetches one
            // in vain, since behind a branch compilers put the reads off until they are needed.
            const Values next_page = fetch(factors, min(odd_part + trip * tile_.depth, last_start));
            accumulate(factors, remainder(trip, pages), sums);
            fill(factors, remainder(trip + 1, pages), next_page);
            out_.exit_if((trip + 1 >= trips).value, sums);
            sums.push_back((trip + 1).value);
            return sums;
        });
    }

    void write(const Factor& a, const Factor& b, const Values& sums) {
        const auto lines_of = [&](const Factor& f) {
            return for_own_lines(f, [&](int slot, int component) {
                return f.first_line + f.own_slot + (slot + component * f.slots);
            });
        };
        const Terms columns = lines_of(b);
        for (auto sum = sums.begin(); const Term row : lines_of(a)) {
            const Term start = times(given(p::batch), stride(p::c, 0)) +
                               times(min(row, a.line_count - 1), stride(p::c, 1));
            // A row's reads all come before its writes, so that they wait together.
            std::vector<Values> writes;
            for (const Term column : columns) {
                const Term offset = start + times(min(column, b.line_count - 1), stride(p::c, 2));
                Term result = given(p::alpha) * term(*sum++);
                if (form_.reads_c)
                    result = apply(Op::fma, given(p::beta),
                                   term(out_.access(Op::read, p::c, form_.type, {offset.value})),
                                   result);
                writes.push_back({offset.value, result.value});
            }
            for (auto next = writes.begin(); const Term column : columns) {
                const Term is_real = (row < a.line_count) & (column < b.line_count);
                ir::Block writing = out_.arm([&] {
                    out_.access(Op::write, p::c, form_.type, *next++);
                    return Values();
                });
                out_.branch(is_real.value, std::move(writing), {});
            }
        }
    }

    const TiledForm& form_;
    const Tile& tile_ = form_.tile;
    const int width_ = width_of(form_.type);
    ir::Builder out_;
    const Term member_ = given(p::member);
};

}  // namespace

std::size_t Tile::shared_bytes(DType type) const {
    return std::size_t{pages} * depth * (rows + columns + 2 * width_of(type)) * size_of(type);
}

std::string Tile::name() const {
    return fmt::format("{}x{}x{},{}x{}", rows, columns, depth, rows_each, columns_each);
}

ir::Function tiled_kernel(const TiledForm& form) {
    return TiledKernel(form).build();
}

}  // namespace fw::linalg
