#include "devices/host/interpreted.h"
#include <fmt/format.h>
#include <cstdio>
#include "devices/host/atomics.h"
#include "devices/host/host_device.h"
#include "devices/host/runs.h"
#include "ir/analysis.h"
#include "ir/interpreter.h"

namespace fw::devices {
namespace {

using ir::Op;
using Bits = std::uint64_t;

/// The kernel asked for this, so it is the one thing that the library prints.
void print(const std::string& format, Scalar value) {
    const auto show = [&](auto number) {
        std::fputs(fmt::format(fmt::runtime(format), number).c_str(), stderr);
    };
    switch (value.type) {
        case DType::boolean: return show(value.bits != 0);
        case DType::float32: return show(static_cast<float>(value.as_double()));
        case DType::float64: return show(value.as_double());
        case DType::uint64: return show(value.bits);
        default: return show(value.as_signed());
    }
}

class InterpretedProgram final : public Program {
public:
    explicit InterpretedProgram(Code code)
        : code_(std::move(code)),
          team_(team_size(code_.function)),
          is_serial_(contains(code_.function, Op::print) ||
                     contains(code_.function, Op::await_earlier)) {}

    void launch(const Launch& launch) override {
        // From one thread, lines come out in order and no team waits.
        const std::int64_t task = is_serial_ ? launch.elements() : 1024;
        for_each_run(launch, {task, task}, [&](const Run& run) {
            return for_each_row(run, launch.rank,
                                [&](const Run& row) { return interpret_run(launch, row); });
        });
    }

private:
    std::uint32_t interpret_run(const Launch& launch, const Run& run) const {
        const int inner = launch.rank - 1;
        ir::Interpreter interpreter(code_.function);
        Run team = run;
        const auto outside = [&](const ir::Inst& inst, int member,
                                 std::span<const Bits> args) -> Bits {
            if (inst.op == Op::print) {
                print(code_.function.formats[inst.ref],
                      {code_.function[inst.args[0]].type, args[0]});
                return 0;
            }
            const Operand& operand = launch.operands[inst.ref];
            if (!is_indexed_access(inst.op)) {
                const std::int64_t element =
                    team.origin_of(operand, launch.rank) + member * operand.strides[inner];
                return move(
                    inst, element + static_cast<std::int64_t>(inst.imm) * operand.component_stride,
                    args);
            }
            const std::int64_t offset =
                Scalar{code_.function[inst.args[0]].type, args[0]}.as_signed();
            return move(inst,
                        operand.origin + offset * size_of(code_.function.parameters[inst.ref].type),
                        args.subspan(1));
        };
        for (; team.place[inner] < run.place[inner] + run.count; team.place[inner] += team_) {
            if (const std::uint32_t status = interpreter.run(outside)) return status;
        }
        return 0;
    }

    /// `at` is an address, or the value itself of what is not an array.
    Bits move(const ir::Inst& inst, std::int64_t at, std::span<const Bits> operands) const {
        const ir::Parameter& parameter = code_.function.parameters[inst.ref];
        if (is_atomic(inst.op))
            return update_atomically(inst.op, inst.type, host_pointer(at), operands);
        if (!has_value(inst.op)) {
            Scalar{parameter.type, operands[0]}.store(host_pointer(at));
            return 0;
        }
        const bool is_array =
            !parameter.is_counter() && code_.variant.bindings[inst.ref].access != Access::scalar;
        const void* source = is_array ? static_cast<const void*>(host_pointer(at)) : &at;
        const std::int64_t extended = Scalar::load(parameter.type, source).as_signed();
        return Scalar::load(inst.type, &extended).bits;
    }

    Code code_;
    int team_;
    bool is_serial_;
};

}  // namespace

std::unique_ptr<Program> interpret(const Code& code) {
    if (!code.variant.is_reproducible) return std::make_unique<InterpretedProgram>(code);
    return std::make_unique<InterpretedProgram>(
        Code{lower::make_reproducible(code.function, {.has_fma = true}), code.variant});
}

}  // namespace fw::devices
