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

void describe_array(const ir::Parameter& parameter, const Array& array, int rank,
                    Operand& operand) {
    const int outer = outer_rank(parameter, array);
    operand.memory = array.memory();
    operand.origin = array.origin;
    operand.component_stride = parameter.width > 1 ? array.strides[outer] : size_of(array.type);
    for (int axis = 0; axis < outer; ++axis) {
        if (array.shape[axis] > 1) operand.strides[rank - outer + axis] = array.strides[axis];
    }
}

void describe_position(const ir::Parameter& parameter, const Axes& shape, Operand& operand) {
    const int rank = shape.size();
    std::int64_t length = 1;
    if (parameter.axis) {
        if (*parameter.axis < -rank || *parameter.axis >= rank) {
            fail(ErrorKind::argument, "the kernel calls {}, but the launch's shape is {}",
                 parameter.name, shape_text(shape.all()));
        }
        const int axis = (*parameter.axis + rank) % rank;
        operand.strides[axis] = 1;
        length = shape[axis];
    } else {
        for (int axis = rank - 1; axis >= 0; length *= shape[axis--])
            operand.strides[axis] = length;
    }
    if (parameter.type == DType::int32 && length > INT32_MAX) {
        fail(ErrorKind::argument, "{} is an int, too small for {} elements{}", parameter.name,
             length, parameter.role == ir::Role::index ? "; use index64()" : "");
    }
    if (parameter.role == ir::Role::size) operand = {.origin = length};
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

bool copy_overlapped_inputs(Parameters parameters, const Slots& slots) {
    bool in_place = false;
    for (std::size_t out = 0; out < slots.size(); ++out) {
        for (std::size_t in = 0; in < slots.size() && parameters[out].is_output(); ++in) {
            if (parameters[in].role != ir::Role::in || slots[in]->number) continue;
            Array& input = slots[in]->array;
            if (!may_overlap(input, slots[out]->array)) continue;
            // Each element is read whole before it is written, so the same view needs no copy.
            if (is_same_view(input, slots[out]->array) &&
                parameters[in].has_row == parameters[out].has_row) {
                in_place = true;
            } else {
                input = duplicate(input);
            }
        }
    }
    return in_place;
}

Launch make_launch(Parameters parameters, const Slots& slots, const Axes& shape,
                   std::vector<Operand>& operands) {
    operands.assign(parameters.size(), {});
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        if (i >= slots.size()) {
            describe_position(parameters[i], shape, operands[i]);
        } else if (const std::optional<Scalar>& number = slots[i]->number) {
            operands[i].origin = number->as_signed();
        } else {
            describe_array(parameters[i], slots[i]->array, shape.size(), operands[i]);
        }
    }
    Launch launch{.rank = shape.size(), .operands = operands};
    std::ranges::copy(shape.all(), launch.shape.begin());
    return launch;
}

void classify(Parameters parameters, const Slots& slots, const devices::Features& features,
              Launch& launch, Variant& variant) {
    const int inner = launch.rank - 1;
    variant.rank = launch.rank;
    variant.bindings.clear();
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        const ir::Parameter& parameter = parameters[i];
        const bool is_index = parameter.role == ir::Role::index;
        // A device without 64-bit integers holds no array long enough to need them for an index.
        const DType number_type =
            i >= slots.size() && !features.has_int64 ? DType::int32 : parameter.type;
        if (!is_index && (i >= slots.size() || slots[i]->number)) {
            variant.bindings.push_back({number_type, Access::scalar});
            continue;
        }
        Operand& operand = launch.operands[i];
        Binding binding{is_index ? number_type : slots[i]->array.type, Access::strided};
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
        variant.bindings.push_back(binding);
    }
}

}  // namespace fw::runtime
