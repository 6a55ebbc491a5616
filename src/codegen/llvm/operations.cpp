// The pure instructions. None carries fast-math flags: the IR has already taken its liberties.
#include <algorithm>

#include "codegen/llvm/writer.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::codegen::llvm {
namespace {

using ir::Op;
using ir::Type;

/// LLVM's names for one operation on floats, signed integers and the rest.
struct Spelling {
    Op op;
    std::string_view real = {};
    std::string_view is_signed = {};
    std::string_view is_unsigned = is_signed;

    std::string_view for_type(Type type) const {
        return is_float(type) ? real : (is_signed_integer(type) ? is_signed : is_unsigned);
    }
};

constexpr auto spellings = std::to_array<Spelling>({
    {Op::add, "fadd", "add"},
    {Op::sub, "fsub", "sub"},
    {Op::mul, "fmul", "mul"},
    {Op::div, "fdiv", "sdiv", "udiv"},
    {Op::rem, "", "srem", "urem"},
    {Op::bit_and, "", "and"},
    {Op::bit_or, "", "or"},
    {Op::bit_xor, "", "xor"},
    {Op::shl, "", "shl"},
    {Op::shr, "", "ashr", "lshr"},
    {Op::eq, "fcmp oeq", "icmp eq"},
    {Op::ne, "fcmp une", "icmp ne"},
    {Op::lt, "fcmp olt", "icmp slt", "icmp ult"},
    {Op::le, "fcmp ole", "icmp sle", "icmp ule"},
    {Op::min, "", "llvm.smin", "llvm.umin"},
    {Op::max, "", "llvm.smax", "llvm.umax"},
    {Op::abs, "llvm.fabs", "llvm.abs"},
    {Op::fma, "llvm.fma"},
    {Op::sqrt, "llvm.sqrt"},
    {Op::floor, "llvm.floor"},
    {Op::ceil, "llvm.ceil"},
    {Op::trunc, "llvm.trunc"},
    {Op::rint, "llvm.rint"},
    {Op::copysign, "llvm.copysign"},
});

Reg cast(Writer& out, std::string_view instruction, const Reg& x, DType type) {
    Reg result{{}, type, x.varying};
    result.name = out.value("{} {} to {}", instruction, out.typed(x), out.type_of(result));
    return result;
}

Reg convert(Writer& out, const Reg& x, Type to) {
    if (x.type == Type::boolean) {
        const auto number = [&](int n) { return Writer::constant(*Scalar::of(n).to(to)); };
        return out.select(x, number(1), number(0));
    }
    const bool widens = size_of(to) > size_of(x.type);
    if (is_float(x.type)) {
        if (is_float(to)) return cast(out, widens ? "fpext" : "fptrunc", x, to);
        return cast(out, is_signed_integer(to) ? "fptosi" : "fptoui", x, to);
    }
    const bool is_signed = is_signed_integer(x.type);
    if (is_float(to)) return cast(out, is_signed ? "sitofp" : "uitofp", x, to);
    return cast(out, widens ? (is_signed ? "sext" : "zext") : "trunc", x, to);
}

Reg spelled(Writer& out, Op op, const std::vector<Reg>& args) {
    const Reg& x = args[0];
    const auto* spelling = std::ranges::find(spellings, op, &Spelling::op);
    const std::string_view name = spelling != spellings.end() ? spelling->for_type(x.type) : "";
    if (name.empty()) internal_error(fmt::format("'{}' was not lowered", info(op).name));
    if (x.type == Type::boolean && x.varying) return out.combine_masks(name, x, args[1]);
    if (!name.starts_with("llvm.")) {
        const std::string result = out.value("{} {}, {}", name, out.typed(x), args[1].name);
        return info(op).kind == ir::Kind::comparison ? out.from_i1(result, x.varying)
                                                     : Reg{result, x.type, x.varying};
    }
    std::vector<std::pair<std::string, std::string>> operands;
    operands.reserve(args.size() + 1);
    for (const Reg& arg : args) operands.emplace_back(out.type_of(arg), arg.name);
    if (name == "llvm.abs") operands.emplace_back("i1", "false");  // The lowest value is allowed.
    return {out.call(out.type_of(x), fmt::format("{}.{}", name, out.suffix(x)), operands), x.type,
            x.varying};
}

/// No vector unit divides integers, but a quotient of 32-bit ones is exact enough in double.
Reg divide_as_doubles(Writer& out, Op op, const Reg& a, const Reg& b) {
    const Reg real =
        spelled(out, Op::div, {convert(out, a, Type::float64), convert(out, b, Type::float64)});
    Reg quotient = convert(out, real, a.type);
    if (op == Op::div) return quotient;
    return spelled(out, Op::sub, {a, spelled(out, Op::mul, {quotient, b})});
}

/// The instruction exists only for whole registers. A uniform value takes it too, to get the same
/// bits as a varying one.
Reg rsqrt_guess(Writer& out, const Reg& operand) {
    const Reg x = out.spread(operand);
    const int width = vector_bytes(out.isa) / size_of(x.type);
    const std::string element = Writer::stored_type(x.type);
    const std::string vector = vector_type(element, width);
    std::vector<std::string> pieces = out.cut(element, x.name, out.layout.lanes, width);
    for (std::string& piece : pieces) {
        piece =
            out.isa == Isa::avx2
                ? out.call(vector, "llvm.x86.avx.rsqrt.ps.256", {{vector, piece}})
                : out.call(vector,
                           fmt::format("llvm.x86.avx512.rsqrt14.p{}.512", width == 16 ? 's' : 'd'),
                           {{vector, piece},
                            {vector, "zeroinitializer"},
                            {fmt::format("i{}", width), "-1"}});
    }
    if (!operand.varying)
        return {out.value("extractelement {} {}, i32 0", vector, pieces[0]), x.type};
    const int joined = std::max(width, out.layout.lanes);
    return {out.cut(element, out.join_pieces(element, pieces, width), joined, out.layout.lanes)[0],
            x.type, true};
}

/// x86 multiplies the even lanes of a register into 64 bits where they lie, so nothing is widened.
Reg multiply_high_in_place(Writer& out, const Reg& a, const Reg& b) {
    const int pairs = out.layout.lanes / 2;
    const std::string wide = vector_type("i64", pairs);
    const auto products = [&](std::string_view take, std::uint64_t operand) {
        const std::vector<std::string> operands(pairs, fmt::format("i64 {}", operand));
        const auto half = [&](const Reg& x) {
            return out.value("{} {} {}, <{}>", take, wide,
                             out.value("bitcast {} to {}", out.typed(x), wide), join(operands));
        };
        const std::string first = half(a);
        return out.value("bitcast {} {} to {}", wide,
                         out.value("mul {} {}, {}", wide, first, half(b)), out.type_of(a));
    };
    const std::string even = products("and", UINT32_MAX);
    const std::string odd = products("lshr", 32);
    const auto high_half = [&](int lane) { return lane % 2 == 0 ? lane + 1 : 2 * pairs + lane; };
    return {out.shuffle(out.type_of(a), even, odd, 2 * pairs, high_half), a.type, true};
}

Reg convert_half(Writer& out, Op op, const Reg& x) {
    const std::string half = out.widened("half", x.varying);
    if (op == Op::unpack_half) {
        const Reg bits = cast(out, "trunc", x, DType::uint16);
        return {out.value("fpext {} {} to {}", half,
                          out.value("bitcast {} to {}", out.typed(bits), half),
                          out.widened("float", x.varying)),
                Type::float32, x.varying};
    }
    const std::string bits =
        out.value("bitcast {} {} to {}", half, out.value("fptrunc {} to {}", out.typed(x), half),
                  out.widened("i16", x.varying));
    return cast(out, "zext", {bits, DType::uint16, x.varying}, Type::uint32);
}

}  // namespace

Reg write_operation(Writer& out, const ir::Inst& inst, std::vector<Reg> args) {
    if (inst.op == Op::select) return out.select(args[0], args[1], args[2]);
    const bool varying = std::ranges::any_of(args, &Reg::varying);
    const bool by_constant = !args.back().name.starts_with('%');
    for (Reg& arg : args) arg = out.spread(arg, varying);
    const Reg& x = args[0];
    const auto bits = [&](std::uint64_t pattern) {
        const Scalar scalar = Scalar::load(x.type, &pattern);
        return out.spread(Writer::constant(scalar), varying);
    };
    const auto inverted = [&](const Reg& y) {
        return spelled(out, Op::bit_xor, {y, bits(x.type == Type::boolean ? 1 : ~0ULL)});
    };
    switch (inst.op) {
        case Op::convert: return convert(out, x, inst.type);
        case Op::bitcast: return cast(out, "bitcast", x, inst.type);
        case Op::bit_not: return inverted(x);
        case Op::eq:
        case Op::ne: {
            if (x.type != Type::boolean) break;
            const Reg differ = spelled(out, Op::bit_xor, args);
            return inst.op == Op::eq ? inverted(differ) : differ;
        }
        case Op::mul_high: {
            if (varying && out.isa != Isa::neon) return multiply_high_in_place(out, x, args[1]);
            const Reg product = spelled(
                out, Op::mul, {convert(out, x, Type::uint64), convert(out, args[1], Type::uint64)});
            const Reg word = out.spread(Writer::constant({Type::uint64, 32}), varying);
            return convert(out, spelled(out, Op::shr, {product, word}), x.type);
        }
        case Op::rsqrt_guess: return rsqrt_guess(out, x);
        case Op::pack_half:
        case Op::unpack_half: return convert_half(out, inst.op, x);
        case Op::neg:
            if (is_float(x.type)) return {out.value("fneg {}", out.typed(x)), x.type, varying};
            return spelled(out, Op::sub, {bits(0), x});
        case Op::div:
        case Op::rem:
            if (is_float(x.type) || size_of(x.type) == 8 || !varying || by_constant) break;
            return divide_as_doubles(out, inst.op, x, args[1]);
        default: break;
    }
    return spelled(out, inst.op, args);
}

}  // namespace fw::codegen::llvm
