#include "runtime/operands.h"

#include "runtime/overlap.h"
#include "runtime/transfer.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::runtime {
namespace {

bool is_same_view(const Array& a, const Array& b) {
    if (a.origin != b.origin || size_of(a.type) != size_of(b.type) || !(a.shape == b.shape))
        return false;
    for (int axis = 0; axis < a.rank(); ++axis) {
        if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
    }
    return true;
}

/// Strides this short are mostly those of neighbours or of vectors' components.
constexpr std::int64_t longest_known_stride = 4;

DType counter_type(const ir::Parameter& parameter, std::int64_t reach) {
    if (reach <= INT32_MAX) return DType::int32;
    if (parameter.type == DType::int64) return DType::int64;
    fail(ErrorKind::argument, "{} is an int, too small for {} elements{}", parameter.name, reach,
         parameter.role == ir::Role::index ? "; use index64()" : "");
}

AxisSet axes_named(const ir::Parameter& parameter, const Axes& shape) {
    const int rank = shape.size();
    if (!parameter.axis) return AxisSet().set();
    if (*parameter.axis < -rank || *parameter.axis >= rank) {
        fail(ErrorKind::argument, "the kernel calls {}, but the launch's shape is {}",
             parameter.name, shape_text(shape.all()));
    }
    return AxisSet().set((*parameter.axis + rank) % rank);
}

/// A length, a stride or the starting offset of an indexed array.
void describe_layout(const ir::Parameter& parameter, const ir::Parameter& owner, const Array& array,
                     const Axes& shape, int rank, Operand& operand, Binding& binding) {
    const int size = size_of(array.type);
    if (parameter.role == ir::Role::offset) {
        describe_array(owner, array, rank, operand, binding);
        binding = {binding.has_long_offsets ? DType::int64 : DType::int32, Access::strided};
        operand = {.strides = operand.strides};
        for (std::int64_t& stride : operand.strides) stride /= size;
        return;
    }
    // The components' axis is the last, however many the launch has.
    const int axis = *parameter.axis < owner.whole_axes ? *parameter.axis : array.rank() - 1;
    if (parameter.role == ir::Role::stride)
        return describe_number(parameter, array.shape[axis] > 1 ? array.strides[axis] / size : 1,
                               operand, binding);
    describe_number(parameter, array.shape[axis], operand, binding);
    binding.is_launch_size = owner.whole_axes == 1
                                 ? operand.origin == count_elements(shape.all())
                                 : axis < shape.size() && operand.origin == shape[axis];
}

}  // namespace

void require_separate_outputs(Parameters parameters, const Slots& slots) {
    for (std::size_t i = 0; i < slots.size(); ++i) {
        for (std::size_t j = 0; j < i && parameters[i].is_output(); ++j) {
            if (!parameters[j].is_output() || !overlaps(slots[i]->array, slots[j]->array)) continue;
            fail(ErrorKind::argument, "the kernel writes both '{}' and '{}', but they share memory",
                 parameters[j].name, parameters[i].name);
        }
    }
}

bool copy_overlapped_inputs(Parameters parameters, const Slots& slots, bool is_map) {
    bool in_place = false;
    for (std::size_t out = 0; out < slots.size(); ++out) {
        for (std::size_t in = 0; in < slots.size() && parameters[out].is_output(); ++in) {
            if (parameters[in].role != ir::Role::in || slots[in]->number) continue;
            Array& input = slots[in]->array;
            if (!may_overlap(input, slots[out]->array)) continue;
            if (is_map && !parameters[in].is_indexed && !parameters[out].is_indexed &&
                is_same_view(input, slots[out]->array) &&
                parameters[in].has_row == parameters[out].has_row) {
                in_place = true;
            } else {
                input = duplicate(input);
            }
        }
    }
    return in_place;
}

bool has_long_offsets(const Operand& operand, DType storage) {
    // Half the range leaves room for a sum on the way to an offset.
    return operand.reach.bytes() / size_of(storage) >= std::size_t{1} << 30;
}

void describe_array(const ir::Parameter& parameter, const Array& array, int rank, Operand& operand,
                    Binding& binding) {
    const int outer = outer_rank(parameter, array);
    operand.memory = array.memory();
    operand.origin = array.origin;
    operand.component_stride = parameter.width > 1 ? array.strides[outer] : size_of(array.type);
    operand.reach = array.extent();
    for (int axis = 0; axis < outer && parameter.whole_axes == 0; ++axis) {
        if (array.shape[axis] > 1) operand.strides[rank - outer + axis] = array.strides[axis];
    }
    binding = {array.type, parameter.is_indexed ? Access::indexed : Access::strided};
    binding.has_long_offsets = parameter.is_indexed && has_long_offsets(operand, array.type);
}

void relocate(Operand& operand, std::int64_t old_origin, const Array& array) {
    operand.memory = array.memory();
    for (std::int64_t* address : {&operand.origin, &operand.reach.begin, &operand.reach.end})
        *address = *address - old_origin + array.origin;
}

void describe_number(const ir::Parameter& parameter, std::int64_t value, Operand& operand,
                     Binding& binding) {
    operand.origin = value;
    binding = {counter_type(parameter, std::abs(value)), Access::scalar};
    if (value >= 0 && value <= (parameter.role == ir::Role::stride ? longest_known_stride : 0))
        binding.value = value;
}

std::int64_t size_asked_by(const ir::Parameter& parameter, const Axes& shape) {
    return count_along(shape, axes_named(parameter, shape));
}

void describe_index(const ir::Parameter& parameter, const Axes& shape, AxisSet axes, int rank,
                    Operand& operand, Binding& binding) {
    std::int64_t count = 1;
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
        if (!axes[axis] || shape[axis] <= 1) continue;
        operand.strides[rank - shape.size() + axis] = count;
        count *= shape[axis];
    }
    binding = {counter_type(parameter, count), Access::strided};
}

void describe(Parameters parameters, std::size_t i, const Slots& slots, const Axes& shape, int rank,
              Operand& operand, Binding& binding) {
    const ir::Parameter& parameter = parameters[i];
    if (i < slots.size() && slots[i]->number) {
        operand.origin = slots[i]->number->as_signed();
        binding = {slots[i]->number->type, Access::scalar};
    } else if (i < slots.size()) {
        describe_array(parameter, slots[i]->array, rank, operand, binding);
        // An indexed array stays put, and any offset of its own does the moving.
        if (parameter.is_indexed) operand.strides = {};
    } else if (parameter.of) {
        describe_layout(parameter, parameters[*parameter.of], slots[*parameter.of]->array, shape,
                        rank, operand, binding);
    } else if (parameter.role == ir::Role::index) {
        describe_index(parameter, shape, axes_named(parameter, shape), rank, operand, binding);
    } else {
        describe_number(parameter, size_asked_by(parameter, shape), operand, binding);
    }
}

void describe(Parameters parameters, std::size_t i, const Slots& slots, const LaunchShape& shape,
              int rank, Operand& operand, Binding& binding) {
    const ir::Parameter& parameter = parameters[i];
    if (!parameter.of || parameters[*parameter.of].role != ir::Role::term)
        return describe(parameters, i, slots, shape.axes, rank, operand, binding);
    const Axes& terms = shape.own[*parameter.of];
    const AxisSet axes = reduced_axes(parameters[*parameter.of], terms);
    if (parameter.role == ir::Role::size)
        return describe_number(parameter, count_along(terms, axes), operand, binding);
    describe_index(parameter, terms, axes, rank, operand, binding);
}

void classify(Parameters parameters, Launch& launch, Variant& variant) {
    const int inner = launch.rank - 1;
    variant.rank = launch.rank;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        const ir::Parameter& parameter = parameters[i];
        Operand& operand = launch.operands[i];
        Binding& binding = variant.bindings[i];
        if (binding.access == Access::indexed)
            binding.aligned = operand.origin % vector_alignment == 0;
        if (binding.access != Access::strided) continue;
        const bool is_index = parameter.is_counter();
        const std::int64_t size = is_index ? 1 : size_of(binding.storage);
        // A lone element may as well use the code that longer arrays do.
        if (launch.row_length() == 1) operand.strides[inner] = size * parameter.width;
        if (operand.strides[inner] == 0) binding.access = Access::broadcast;
        if (operand.strides[inner] == size * parameter.width &&
            (is_index || operand.component_stride == size)) {
            binding.access = Access::dense;
            std::int64_t low_bits = operand.origin;
            for (int axis = 0; axis < inner; ++axis) low_bits |= operand.strides[axis];
            binding.aligned = !is_index && low_bits % vector_alignment == 0;
        }
    }
}

}  // namespace fw::runtime
