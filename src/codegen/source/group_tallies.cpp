#include "codegen/source/group_tallies.h"

#include <algorithm>

namespace fw::codegen::source {

namespace {

std::string_view atomic_name(const Dialect& dialect, const ir::Tally& tally, bool is_shared) {
    return dialect.compute.atomic_name({.op = tally.op, .type = tally.type}, is_shared);
}

bool checks_in_a_loop(const ir::Function& function) {
    bool is_found = false;
    function.walk(function.body, [&](ir::Value, const ir::Inst& loop) {
        if (loop.op != ir::Op::loop) return;
        function.walk(loop.blocks[0], [&](ir::Value, const ir::Inst& inst) {
            is_found = is_found || inst.op == ir::Op::check;
        });
    });
    return is_found;
}

}  // namespace

bool can_tally_in_groups(const Dialect& dialect, const ir::Function& function) {
    if (!dialect.compute.barrier_skips_returned && checks_in_a_loop(function)) return false;
    const std::vector<ir::Tally> tallies = find_tallies(function);
    const auto lacks = [&](const ir::Tally& tally) {
        return atomic_name(dialect, tally, true).empty();
    };
    return !tallies.empty() && std::ranges::none_of(tallies, lacks);
}

void GroupTallies::for_each_in_group(const std::string& count, FunctionRef<void()> body) {
    out_.block(fmt::format("for (int at = member; at < {}; at += {})", count, grid_.group_size),
               body);
}

void GroupTallies::declare() {
    for (const ir::Tally& tally : grid_.tallies) {
        out_.line("{}", fmt::format(fmt::runtime(dialect_.compute.shared),
                                    fmt::arg("type", dialect_.value_type(tally.type)),
                                    fmt::arg("name", fmt::format("tally{}", tally.parameter)),
                                    fmt::arg("length", grid_.room_for(tally))));
    }
}

void GroupTallies::open() {
    // A thread whose element fails a check must still come to the barrier.
    if (!dialect_.compute.barrier_skips_returned) out_.on_failure = "continue";
    for (const ir::Tally& tally : grid_.tallies) {
        const std::uint32_t i = tally.parameter;
        out_.line("int copies{} = {};", i, out_.convert(fmt::format("tally_copies{}", i), "int"));
        out_.line("int places{0} = copies{0} > 0 ? {1} : 0;", i,
                  out_.convert(fmt::format("reach_length{}", i), "int"));
        for_each_in_group(fmt::format("copies{0} * places{0}", i),
                          [&] { out_.line("tally{}[at] = {};", i, out_.literal(tally.blank())); });
    }
    out_.line("{}", dialect_.compute.barrier);
}

// An element's copies lie side by side, so that neighbouring threads use different banks.
std::string GroupTallies::redirect(const ir::Inst& atomic, const std::string& offset,
                                   std::string real) const {
    const auto tally = std::ranges::find(grid_.tallies, atomic.ref, &ir::Tally::parameter);
    if (tally == grid_.tallies.end()) return real;
    const std::string place = fmt::format("({} - reach_first{})", offset, atomic.ref);
    const std::string copy =
        fmt::format(fmt::runtime(dialect_.compute.shared_atomic_element),
                    fmt::arg("type", dialect_.value_type(tally->type)),
                    fmt::arg("name", fmt::format("tally{}", atomic.ref)),
                    fmt::arg("offset", fmt::format("{1} * copies{0} + (member & (copies{0} - 1))",
                                                   atomic.ref, out_.convert(place, "int"))));
    return fmt::format("copies{} == 0 ? {} : {}({}, {})", atomic.ref, real,
                       atomic_name(dialect_, *tally, true), copy, out_.name(atomic.args[1]));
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
        for_each_in_group(fmt::format("places{}", i), [&] {
            out_.line("{} total = {};", type, blank);
            out_.block(fmt::format("for (int copy = 0; copy < copies{}; ++copy)", i), [&] {
                out_.line("{1} part = tally{0}[at * copies{0} + ((at + copy) & (copies{0} - 1))];",
                          i, type);
                out_.line("total = {};", tally.op == ir::Op::atomic_add ? "total + part"
                                         : tally.op == ir::Op::atomic_min
                                             ? "part < total ? part : total"
                                             : "part > total ? part : total");
            });
            out_.line("if ({} != {}) {}({}, total);", bits("total"), bits(blank),
                      atomic_name(dialect_, tally, false),
                      address(tally, fmt::format("reach_first{} + at", i)));
        });
    }
}

}  // namespace fw::codegen::source
