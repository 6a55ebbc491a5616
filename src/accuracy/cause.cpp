#include "accuracy/cause.h"
#include <fmt/format.h>
#include <cmath>
#include "support/text.h"

namespace fw::accuracy {
namespace {

/// `symbol` is what stands at its place in the text.
std::string noun_for(ir::Op op, std::string_view symbol) {
    using enum ir::Op;
    switch (op) {
        case fma: return symbol == "-" ? "subtraction" : (symbol == "+" ? "addition" : "fma");
        case add: return "addition";
        case sub: return "subtraction";
        case mul: return "multiplication";
        case div: return "division";
        case atomic_add: return "sum";
        case convert:
        case pack_half: return "conversion";
        default:
            return std::string(info(op).kind == ir::Kind::comparison ? "comparison"
                                                                     : info(op).name);
    }
}

}  // namespace

std::optional<OutputAccuracy::Cause> find_cause(const Truth& truth, std::uint32_t output,
                                                std::int64_t place, Wide distance, Tracer tracer,
                                                const lang::Source& source) {
    // A device's functions may be a few times worse than the tracer takes them to be.
    constexpr int slack = 8;
    const Number traced = truth.trace(output, place, tracer);
    const bool turned =
        tracer.doubt && !(distance <= slack * traced.error) && !std::isinf(traced.error);
    const Loss loss = turned ? *tracer.doubt : traced.worst;
    if (loss.bits <= 0) return std::nullopt;

    const lang::Span span = lang::span_at(loss.origin);
    OutputAccuracy::Cause cause{noun_for(loss.op, source.text(span)), 0, loss.bits, {}};
    const long bits = std::max(1L, std::lround(loss.bits));
    cause.text = turned ? fmt::format("this {} can go either way, within the errors before it",
                                      cause.operation)
                        : fmt::format("this {} loses the most, about {}", cause.operation,
                                      count_of(bits, "bit"));
    if (loss.origin == 0) return cause;
    cause.line = static_cast<int>(source.line_of(span));
    cause.text = source.annotate(span, cause.text);
    return cause;
}

}  // namespace fw::accuracy
