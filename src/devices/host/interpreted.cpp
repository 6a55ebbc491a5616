#include "devices/host/interpreted.h"

#include "devices/host/host_device.h"
#include "devices/host/runs.h"
#include "ir/interpreter.h"

namespace fw::devices {
namespace {

class InterpretedProgram final : public Program {
public:
    explicit InterpretedProgram(Code code) : code_(std::move(code)) {}

    void launch(const Launch& launch) override {
        constexpr Grain grain{.task = 1024, .longest_run = 1024};
        for_each_run(launch, grain, [&](const Run& run) { return interpret_run(launch, run); });
    }

private:
    std::uint32_t interpret_run(const Launch& launch, const Run& run) const {
        const int inner = launch.rank - 1;
        ir::Interpreter interpreter(code_.function);
        Run element = run;
        const auto position = [&](const ir::Inst& inst) {
            const Operand& operand = launch.operands[inst.ref];
            return element.origin_of(operand, launch.rank) +
                   static_cast<std::int64_t>(inst.imm) * operand.component_stride;
        };
        const auto read = [&](const ir::Inst& input) {
            const ir::Parameter& parameter = code_.function.parameters[input.ref];
            const std::int64_t at = position(input);
            const bool is_array = parameter.role != ir::Role::index &&
                                  code_.variant.bindings[input.ref].access != Access::scalar;
            const void* source = is_array ? static_cast<const void*>(host_pointer(at)) : &at;
            const std::int64_t extended = Scalar::load(parameter.type, source).as_signed();
            return Scalar::load(input.type, &extended).bits;
        };
        const auto write = [&](const ir::Inst& output, std::uint64_t bits) {
            Scalar{code_.function.parameters[output.ref].type, bits}.store(
                host_pointer(position(output)));
        };
        for (; element.place[inner] < run.place[inner] + run.count; ++element.place[inner]) {
            if (const std::uint32_t status = interpreter.run(read, write)) return status;
        }
        return 0;
    }

    Code code_;
};

}  // namespace

std::unique_ptr<Program> interpret(const Code& code) {
    return std::make_unique<InterpretedProgram>(code);
}

}  // namespace fw::devices
