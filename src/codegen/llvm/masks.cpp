// The part of Writer that deals in masks.
//
// LLVM packs any <N x i1> that crosses a block into one register, and unpacks it at each use. So a
// mask is an array with one for each of AVX-512's registers, and elsewhere a vector of all-ones or
// zero lanes as wide as the data.
#include "codegen/llvm/writer.h"

namespace fw::codegen::llvm {

std::string Writer::mask_type() const {
    if (layout.mask_bits > 1) return widened(fmt::format("i{}", layout.mask_bits), true);
    return fmt::format("[{} x {}]", layout.lanes / mask_length(), vector_type("i1", mask_length()));
}

std::vector<std::string> Writer::mask_pieces(const Reg& mask) {
    std::vector<std::string> pieces(layout.lanes / mask_length());
    for (std::size_t i = 0; i < pieces.size(); ++i)
        pieces[i] = value("extractvalue {}, {}", typed(mask), i);
    return pieces;
}

Reg Writer::mask_of(std::span<const std::string> pieces) {
    Reg mask{"poison", ir::Type::boolean, true};
    for (std::size_t i = 0; i < pieces.size(); ++i) {
        mask.name = value("insertvalue {}, {} {}, {}", typed(mask),
                          vector_type("i1", mask_length()), pieces[i], i);
    }
    return mask;
}

std::string Writer::as_i1(const Reg& condition) {
    if (!condition.varying) return condition.name;
    if (layout.mask_bits == 1) return join_pieces("i1", mask_pieces(condition), mask_length());
    return value("icmp slt {}, zeroinitializer", typed(condition));
}

Reg Writer::from_i1(const std::string& name, bool varying) {
    if (!varying) return {name};
    if (layout.mask_bits == 1) return mask_of(cut("i1", name, layout.lanes, mask_length()));
    return {value("sext {} {} to {}", widened("i1", true), name, mask_type()), ir::Type::boolean,
            true};
}

Reg Writer::combine_masks(std::string_view instruction, const Reg& a, const Reg& b) {
    if (layout.mask_bits > 1)
        return {value("{} {}, {}", instruction, typed(a), b.name), ir::Type::boolean, true};
    std::vector<std::string> pieces = mask_pieces(a);
    const std::vector<std::string> others = mask_pieces(b);
    for (std::size_t i = 0; i < pieces.size(); ++i) {
        pieces[i] = value("{} {} {}, {}", instruction, vector_type("i1", mask_length()), pieces[i],
                          others[i]);
    }
    return mask_of(pieces);
}

std::string Writer::any(const Reg& mask) {
    if (!mask.varying) return mask.name;
    const int length = mask_length();
    const std::string lane = fmt::format("i{}", layout.mask_bits);
    const std::string piece = vector_type(lane, length);
    std::vector<std::string> pieces =
        layout.mask_bits == 1 ? mask_pieces(mask) : cut(lane, mask.name, layout.lanes, length);
    // Folding to one register first leaves a single test.
    for (std::size_t half = pieces.size() / 2; half > 0; half /= 2) {
        for (std::size_t i = 0; i < half; ++i)
            pieces[i] = value("or {} {}, {}", piece, pieces[i], pieces[half + i]);
    }
    std::string bits = pieces[0];
    if (layout.mask_bits > 1) bits = value("icmp slt {} {}, zeroinitializer", piece, bits);
    return value("icmp ne i{} {}, 0", length,
                 value("bitcast <{0} x i1> {1} to i{0}", length, bits));
}

/// It goes from one set bit to the next, since a test of each lane would often be mispredicted.
void Writer::for_each_lane(const Reg& mask, const std::string& count,
                           FunctionRef<void(const std::string&)> visit) {
    std::string bits = value("bitcast <{0} x i1> {1} to i{0}", layout.lanes, as_i1(spread(mask)));
    if (layout.lanes < 64) bits = value("zext i{} {} to i64", layout.lanes, bits);
    const std::string counted = value("lshr i64 -1, {}", value("sub i64 64, {}", count));
    const Reg left = variable(ir::Type::uint64, false);
    set(left, {value("and i64 {}, {}", bits, counted), left.type});

    const std::string top = new_label();
    const std::string end = new_label();
    const auto is_done = [&] { return value("icmp eq i64 {}, 0", get(left).name); };
    jump_if(is_done(), end);
    jump(top);
    start(top);
    const std::string now = get(left).name;
    visit(call("i64", "llvm.cttz.i64", {{"i64", now}, {"i1", "true"}}));
    set(left, {value("and i64 {}, {}", now, value("sub i64 {}, 1", now)), left.type});
    statement("br i1 {}, label %{}, label %{}", is_done(), end, top);
    start(end);
}

Reg Writer::select(const Reg& condition, const Reg& if_true, const Reg& if_false) {
    const bool varying = condition.varying || if_true.varying || if_false.varying;
    const Reg a = spread(if_true, varying);
    const Reg b = spread(if_false, varying);
    if (condition.varying && layout.mask_bits == 1) return select_by_register(condition, a, b);
    const std::string test = as_i1(condition);
    return {
        value("select {} {}, {}, {}", widened("i1", condition.varying), test, typed(a), typed(b)),
        a.type, varying};
}

Reg Writer::select_by_register(const Reg& mask, const Reg& a, const Reg& b) {
    if (a.type == ir::Type::boolean)
        return combine_masks("xor", b, combine_masks("and", mask, combine_masks("xor", a, b)));
    const int length = mask_length();
    const std::string element = stored_type(a.type);
    const std::vector<std::string> tests = mask_pieces(mask);
    std::vector<std::string> pieces = cut(element, a.name, layout.lanes, length);
    const std::vector<std::string> others = cut(element, b.name, layout.lanes, length);
    for (std::size_t i = 0; i < pieces.size(); ++i) {
        pieces[i] = value("select {0} {1}, {2} {3}, {2} {4}", vector_type("i1", length), tests[i],
                          vector_type(element, length), pieces[i], others[i]);
    }
    return {join_pieces(element, pieces, length), a.type, true};
}

}  // namespace fw::codegen::llvm
