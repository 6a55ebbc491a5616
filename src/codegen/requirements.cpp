#include "codegen/requirements.h"
#include "ir/analysis.h"
#include "support/fail.h"

namespace fw::codegen {
namespace {

/// An atomic works in the array's own type, so that must give what the declared one would.
bool can_stand_for(DType stored, DType declared, ir::Op op) {
    if (op == ir::Op::compare_swap) return stored == declared;
    if (size_of(stored) < 4 || is_float(stored) != is_float(declared)) return false;
    if (is_float(stored)) return true;
    return size_of(stored) >= size_of(declared) &&
           (op == ir::Op::atomic_add || is_signed_integer(stored) == is_signed_integer(declared));
}

}  // namespace

void require_operations(const Target& target, const ir::Function& function,
                        const Variant& variant) {
    const Features& features = target.features;
    function.walk(function.body, [&](ir::Value, const ir::Inst& inst) {
        if (inst.op == ir::Op::print && !features.can_print)
            fail(ErrorKind::device, "{} cannot print; debug the kernel on 'cpu' or 'reference'",
                 target.name);
        if (inst.op != ir::Op::write && !is_atomic(inst.op)) return;
        const ir::Parameter& array = function.parameters[inst.ref];
        const DType stored = variant.bindings[inst.ref].storage;
        if (variant.is_reproducible && is_atomic(inst.op) && is_float(array.type)) {
            fail(ErrorKind::argument,
                 "the precision 'reproducible' has no atomics on floats, such as those on '{}', "
                 "since their order varies; count in integers, or use out(sum)",
                 array.name);
        }

        if (!features.can_scatter) {
            fail(ErrorKind::device,
                 "{} cannot scatter, and the kernel writes into '{}' by index; use another device, "
                 "such as 'vulkan' or 'cpu'",
                 target.name, array.name);
        }
        if (inst.op == ir::Op::write) return;
        if (!can_stand_for(stored, array.type, inst.op)) {
            fail(ErrorKind::argument,
                 "the kernel updates '{}' by atomics, so its array must be {}, not {}", array.name,
                 name_of(array.type), name_of(stored));
        }
        if (size_of(stored) == 8 && !features.has_long_atomics) {
            fail(ErrorKind::device,
                 "{} has no 64-bit atomics, which '{}' needs; use 32 bits, or another device such "
                 "as 'cpu'",
                 target.name, array.name);
        }
    });
}

void require_types(const Target& target, const Code& code) {
    const Features& features = target.features;
    for (const DType type : {DType::float64, DType::int64, DType::uint64}) {
        if (features.supports(type) || !uses_type(code.function, type)) continue;
        fail(ErrorKind::device,
             "{} has no {}, which this kernel needs; use {}, or another device such as 'cpu'",
             target.name, name_of(type),
             is_float(type) ? "float (for a formula, --dtype float32 or the option dtype)"
                            : "32-bit integers");
    }
    for (std::size_t i = 0; i < code.function.parameters.size(); ++i) {
        const ir::Parameter& array = code.function.parameters[i];
        if (code.variant.bindings[i].access == Access::scalar || features.supports(array.type))
            continue;
        fail(ErrorKind::device,
             "{} cannot read or write {}, the type of '{}'; pass it from the host, or in 32 bits",
             target.name, name_of(array.type), array.name);
    }
}

}  // namespace fw::codegen
