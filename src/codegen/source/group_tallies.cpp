#include "codegen/source/group_tallies.h"

#include <algorithm>

namespace fw::codegen::source {

std::string_view GroupTallies::atomic_name(const ir::Tally& tally) const {
    return dialect_.compute.atomic_name({.op = tally.op, .type = tally.type});
}

void GroupTallies::for_each_in_group(const std::string& count, FunctionRef<void()> body) {
    out_.block(fmt::format("for (int at = member; at < {}; at += {})", count, grid_.group_size),
               body);
}

void GroupTallies::open() {
    for (const ir::Tally& tally : grid_.tallies) {
        const std::uint32_t i = tally.parameter;
        out_.line("{}", fmt::format(fmt::runtime(dialect_.compute.shared),
                                    fmt::arg("type", dialect_.value_type(tally.type)),
                                    fmt::arg("name", fmt::format("tally{}", i)),
                                    fmt::arg("length", grid_.room_for(tally))));
        out_.line("const int copies{0} = (int)tally_copies{0};", i);
        for_each_in_group(fmt::format("copies{0} * (int)reach_length{0}", i),
                          [&] { out_.line("tally{}[at] = {};", i, out_.literal(tally.blank())); });
    }
    out_.line("{}", dialect_.compute.barrier);
}

// An element's copies lie side by side, so that neighbouring threads use different banks.
std::string GroupTallies::redirect(const ir::Inst& atomic, const std::string& offset,
                                   std::string real) const {
    const auto tally = std::ranges::find(grid_.tallies, atomic.ref, &ir::Tally::parameter);
    if (tally == grid_.tallies.end()) return real;
    return fmt::format(
        "copies{0} == 0 ? {1} : {2}(&tally{0}[(int)({3} - reach_first{0}) * copies{0} + "
        "(member & (copies{0} - 1))], {4})",
        atomic.ref, real, atomic_name(*tally), offset, out_.name(atomic.args[1]));
}

void GroupTallies::merge(Address address) {
    out_.line("{}", dialect_.compute.barrier);
    for (const ir::Tally& tally : grid_.tallies) {
        const std::uint32_t i = tally.parameter;
        const std::string_view type = dialect_.value_type(tally.type);
        const std::string blank = out_.literal(tally.blank());
        const ir::Type word = size_of(tally.type) == 8 ? ir::Type::uint64 : ir::Type::uint32;
        const auto bits = [&](const std::string& value) {
            return out_.bit_cast(value, tally.type, word);
        };
        for_each_in_group(fmt::format("(copies{0} > 0 ? (int)reach_length{0} : 0)", i), [&] {
            out_.line("{} total = {};", type, blank);
            out_.block(fmt::format("for (int copy = 0; copy < copies{}; ++copy)", i), [&] {
                out_.line("{1} part = tally{0}[at * copies{0} + ((at + copy) & (copies{0} - 1))];",
                          i, type);
                out_.line("total = {};", tally.op == ir::Op::atomic_add   ? "total + part"
                                         : tally.op == ir::Op::atomic_min ? "min(total, part)"
                                                                          : "max(total, part)");
            });
            out_.line("if ({} != {}) {}({}, total);", bits("total"), bits(blank),
                      atomic_name(tally), address(tally, fmt::format("reach_first{} + at", i)));
        });
    }
}

}  // namespace fw::codegen::source
