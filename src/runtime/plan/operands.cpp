#include "runtime/plan/operands.h"

#include "runtime/call/arguments.h"
#include "support/fail.h"

namespace fw::runtime {
namespace {

/// Strides and rows this short are mostly those of neighbours or of vectors' components.
constexpr std::int64_t longest_known_stride = 4;

DType counter_type(const ir::Parameter& parameter, std::int64_t reach) {
    if (reach <= INT32_MAX) return DType::int32;
    if (parameter.type == DType::int64) return DType::int64;
    fail(ErrorKind::argument, "{} is an int, too small for {} elements{}", parameter.name, reach,
         parameter.role == ir::Role::index ? "; use index64()" : "");
}

/// A length, a stride or the starting offset of an indexed array.
void describe_part(const ir::Parameter& part, const ir::Parameter& owner, const Layout& array,
                   const graph::Path& path, const graph::Shapes& shapes, int rank, Operand& operand,
                   Binding& binding) {
    const int size = size_of(array.type);
    const int outer = outer_rank(owner, array);
    if (part.role == ir::Role::offset) {
        const Layout starts = shapes.through(path, array.first_axes(outer));
        operand.origin = (starts.origin - array.origin) / size;
        operand.strides = starts.broadcast_strides(rank);
        for (std::int64_t& stride : operand.strides) stride /= size;
        const bool is_long = has_long_offsets({.reach = array.extent()}, array.type);
        binding = {is_long ? DType::int64 : DType::int32, Access::strided};
        return;
    }
    const int axis = outer + *part.axis;
    if (part.role == ir::Role::stride)
        return describe_number(part, array.shape[axis] > 1 ? array.strides[axis] / size : 1,
                               operand, binding);
    describe_number(part, array.shape[axis], operand, binding);
    if (*part.axis > 0 && array.shape[axis] <= longest_known_stride)
        binding.value = array.shape[axis];
    const Axes& launch = shapes.launch();
    binding.is_launch_size =
        owner.whole_axes == 1 ? operand.origin == count_elements(launch.all())
                              : *part.axis < launch.size() && operand.origin == launch[*part.axis];
}

}  // namespace

bool has_long_offsets(const Operand& operand, DType storage) {
    // Half the range leaves room for a sum on the way to an offset.
    return operand.reach.bytes() / size_of(storage) >= std::size_t{1} << 30;
}

void describe_array(const ir::Parameter& parameter, const Layout& array, int rank, Operand& operand,
                    Binding& binding) {
    operand.origin = array.origin;
    operand.component_stride =
        parameter.width > 1 ? array.strides[array.rank() - 1] : size_of(array.type);
    operand.reach = array.extent();
    // An indexed array stays put, and any offset of its own does the moving.
    if (!parameter.is_indexed)
        operand.strides = array.first_axes(outer_rank(parameter, array)).broadcast_strides(rank);
    binding = {array.type, parameter.is_indexed ? Access::indexed : Access::strided};
    binding.has_long_offsets = parameter.is_indexed && has_long_offsets(operand, array.type);
}

void describe_number(const ir::Parameter& parameter, std::int64_t value, Operand& operand,
                     Binding& binding) {
    operand.origin = value;
    binding = {counter_type(parameter, std::abs(value)), Access::scalar};
    if (value >= 0 && value <= (parameter.role == ir::Role::stride ? longest_known_stride : 0))
        binding.value = value;
}

void describe(const graph::Fusion& fusion, std::uint32_t i, const graph::Shapes& shapes,
              const Layout& base, int rank, Operand& operand, Binding& binding) {
    const Parameters parameters = fusion.function.parameters;
    const ir::Parameter& parameter = parameters[i];
    const auto& [array, path] = fusion.ports[i];
    if (parameter.of) {
        describe_part(parameter, parameters[*parameter.of], shapes.layout_of(array.node, base),
                      path, shapes, rank, operand, binding);
    } else if (parameter.role == ir::Role::size) {
        describe_number(parameter, shapes.size(array.node), operand, binding);
    } else if (parameter.role == ir::Role::index) {
        const Layout counter = shapes.counter(array.node);
        const Layout seen = shapes.through(path, counter);
        operand.origin = seen.origin;
        operand.strides = seen.broadcast_strides(rank);
        binding = {counter_type(parameter, counter.count()), Access::strided};
    } else {
        describe_array(parameter, shapes.through(path, shapes.layout_of(array.node, base)), rank,
                       operand, binding);
    }
}

void classify(Parameters parameters, Launch& launch, Variant& variant, bool knows_steps) {
    const int inner = launch.rank - 1;
    variant.rank = launch.rank;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        const ir::Parameter& parameter = parameters[i];
        Operand& operand = launch.operands[i];
        Binding& binding = variant.bindings[i];
        if (binding.access == Access::indexed)
            binding.aligned = operand.origin % vector_alignment == 0;
        if (binding.access != Access::strided) continue;
        binding.ignores_long_axis = variant.long_axis && operand.strides[*variant.long_axis] == 0;
        const bool is_index = parameter.is_counter();
        const std::int64_t size = is_index ? 1 : size_of(binding.storage);
        // A lone element may as well use the code that longer arrays do.
        if (launch.row_length() == 1) operand.strides[inner] = size * parameter.width;
        if (operand.strides[inner] == 0) binding.access = Access::broadcast;
        if (!is_index && operand.component_stride != size) continue;
        const std::int64_t step = operand.strides[inner] / size;
        if (operand.strides[inner] == size * parameter.width) {
            binding.access = Access::dense;
            std::int64_t low_bits = operand.origin;
            for (int axis = 0; axis < inner; ++axis) low_bits |= operand.strides[axis];
            binding.aligned = !is_index && low_bits % vector_alignment == 0;
        } else if (knows_steps && (!is_index || parameter.of) &&
                   step * size == operand.strides[inner] && std::abs(step) >= parameter.width &&
                   std::abs(step) <= longest_step) {
            binding.step = step;
        }
    }
}

void join_records(Parameters parameters, std::span<OperandInArray> places,
                  std::span<const Operand> operands, int rank, std::span<Binding> bindings) {
    std::ranges::stable_sort(places, {}, &OperandInArray::origin);
    for (std::size_t next = 0; const OperandInArray& own : places) {
        Binding& binding = bindings[own.operand];
        const int size = size_of(binding.storage);
        const auto strides = [&](std::uint32_t i) {
            return std::span(operands[i].strides).first(rank);
        };
        for (const OperandInArray& first : places.first(next++)) {
            const Binding& theirs = bindings[first.operand];
            const std::int64_t bytes = own.origin - first.origin;
            if (first.slot != own.slot || theirs.record || size_of(theirs.storage) != size ||
                !std::ranges::equal(strides(first.operand), strides(own.operand)) ||
                bytes % size != 0 ||
                bytes / size + parameters[own.operand].width > std::abs(binding.step.value()))
                continue;
            binding.record = {first.operand, static_cast<int>(bytes / size)};
            break;
        }
    }
}

}  // namespace fw::runtime
