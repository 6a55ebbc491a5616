#include "runtime/plan/host_arithmetic.h"

#include "lower/lower.h"
#include "support/fp_mode.h"

namespace fw::runtime {

HostArithmetic::HostArithmetic(const graph::Graph& graph, std::vector<graph::Id> maps,
                               Precision precision)
    : nodes(std::move(maps)),
      fusion_(fuse(graph, std::vector<bool>(graph.size()), {.results = nodes})) {
    ir::Function& function = fusion_.function;
    std::vector<Binding> bindings;
    for (const ir::Parameter& parameter : function.parameters)
        bindings.push_back({parameter.type, Access::scalar});
    function = lower::bind_storage(function, bindings);
    if (precision == Precision::reproducible)
        function = lower::make_reproducible(function, {.has_fma = true});
}

void HostArithmetic::run(ir::Interpreter& interpreter, FunctionRef<std::int64_t(graph::Id)> input,
                         std::span<std::int64_t> results) const {
    const IeeeMode mode;
    const std::uint32_t status =
        interpreter.run([&](const ir::Inst& inst, int, std::span<const std::uint64_t> args) {
            const DType type = fusion_.function.parameters[inst.ref].type;
            if (inst.op == ir::Op::output) {
                results[inst.ref - fusion_.results[0]] =
                    Scalar::load(type, args.data()).as_signed();
                return std::uint64_t{0};
            }
            const std::int64_t bits = input(fusion_.ports[inst.ref].array.node);
            return Scalar::load(type, &bits).bits;
        });
    if (status != 0) fusion_.function.faults[status - 1].raise();
}

}  // namespace fw::runtime
