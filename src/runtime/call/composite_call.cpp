#include "runtime/call/composite_call.h"

#include "lang/types/time_type.h"
#include "runtime/kernel.h"
#include "runtime/memory/structs.h"
#include "runtime/memory/transfer.h"
#include "runtime/placement/placement.h"
#include "runtime/queue/registry.h"
#include "support/arithmetic.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::runtime {
namespace {

/// Within its struct, or empty.
std::string_view path_of(const ir::Parameter& parameter) {
    const std::string_view name = parameter.name;
    return name.substr(std::min(name.size(), ir::owner_of(name).size() + 1));
}

bool is_part_of(const ir::Parameter& whole, const ir::Parameter& part) {
    return whole.name == ir::owner_of(part.name) && whole.is_input() == part.is_input();
}

/// The name of the type, if the array or that field of it is a time.
std::optional<std::string> time_at(const Array& array, std::string_view path) {
    if (array.element == nullptr) return std::nullopt;
    const std::string prefix = path.empty() ? "" : fmt::format("{}.", path);
    for (const Struct::Field& field : array.element->fields) {
        if (field.name.starts_with(prefix) && lang::TimeType::named(field.name.substr(prefix.size())))
            return field.name.substr(prefix.size());
    }
    return std::nullopt;
}

Shape element_shape(const ir::Parameter& parameter) {
    return parameter.row_shape.empty() ? Shape(parameter.has_row ? 1 : 0, parameter.width) : parameter.row_shape;
}

/// As C would lay it out.
Struct struct_with(Parameters fields) {
    Struct element;
    int alignment = 1;
    for (const ir::Parameter& field : fields) {
        const int size = size_of(field.type);
        element.size = rounded_up(element.size, size);
        element.fields.push_back({std::string(path_of(field)), field.type, element.size, element_shape(field)});
        element.size += std::int64_t{size} * field.width;
        alignment = std::max(alignment, size);
    }
    element.size = rounded_up(element.size, alignment);
    return element;
}

}  // namespace

std::vector<ir::Parameter> signature_of(Parameters parameters) {
    std::vector<ir::Parameter> all;
    for (const ir::Parameter& parameter : parameters) {
        const bool is_new = all.empty() || !is_part_of(all.back(), parameter);
        if (is_new) all.push_back(parameter);
        if (is_new) all.back().name = ir::owner_of(parameter.name);
        if (parameter.role == ir::Role::inout && all.back().role == ir::Role::in) {
            all.back().role = parameter.role;
            all.back().output_number = parameter.output_number;
        }
    }
    return all;
}

CompositeCall::CompositeCall(Kernel& kernel, const Call& call)
    : original_(call), signature_(kernel.signature()), kernel_(&kernel) {
    match_arguments(signature_, call.arguments, call.results == nullptr, slots_);
    std::vector<std::string> parts;
    for (const ir::Parameter& parameter : kernel.parameters()) {
        if (!parameter.is_input() || !kernel.unit().is_generic()) continue;
        const Argument& whole = *given_for(parameter);
        const std::string_view path = path_of(parameter);
        const std::optional<Array> own = path.empty() || whole.number ? whole.array : field_of(whole.array, path);
        const Struct* element = own && !whole.number ? own->element : nullptr;
        if (whole.imag || (element != nullptr && is_complex(dtype_of(*own)))) {
            parts.push_back(parameter.name + ".real");
        } else if (const auto time = whole.number ? std::nullopt : time_at(whole.array, path)) {
            parts.push_back(fmt::format("{}.{}", parameter.name, *time));
        }
    }
    if (!parts.empty()) kernel_ = &kernel.with_parts(parts);
    for (const ir::Parameter& parameter : kernel_->parameters()) {
        if (const Argument* whole = given_for(parameter)) arguments_.push_back(part_for(parameter, *whole));
    }
}

Argument* CompositeCall::given_for(const ir::Parameter& parameter) const {
    const auto whole = std::ranges::find_if(
        signature_, [&](const ir::Parameter& candidate) { return is_part_of(candidate, parameter); });
    return slots_[whole - signature_.begin()];
}

Argument CompositeCall::part_for(const ir::Parameter& parameter, const Argument& whole) {
    const std::string_view owner = ir::owner_of(parameter.name);
    const std::string_view path = path_of(parameter);
    if (whole.number && (path.empty() ? !whole.imag : parameter.is_complex && whole.imag))
        return {{}, path == "imag" ? whole.imag : whole.number, {}, whole.is_weak};
    if (whole.number && path.empty())
        fail(ErrorKind::argument, "'{}' is {}, and cannot be a complex number", owner, name_of(parameter.type));
    if (whole.number) fail(ErrorKind::argument, "'{}' is a struct with a field '{}', and not a number", owner, path);

    const std::optional<Array> own = field_of(whole.array, path);
    if (!own && lang::TimeType::named(path))
        fail(ErrorKind::argument, "'{}' is {}, so its array must be too, but {}", owner, path, names_of_fields(whole.array));
    if (parameter.is_complex && (!own || own->element != nullptr)) {
        fail(ErrorKind::argument, "'{}' is complex, but {}; pass an array of complex numbers", owner,
             names_of_fields(whole.array));
    }
    if (!own && !path.empty()) {
        fail(ErrorKind::argument, "the kernel uses the field '{}' of '{}', but {}", path, owner,
             names_of_fields(whole.array));
    }
    const bool is_taken_apart = path.empty() && whole.array.element != nullptr;
    if (!own || ((is_taken_apart || own->element != nullptr) && !parameter.has_row)) {
        fail(ErrorKind::argument, "the kernel has '{}' as one {} for each element, but {}", parameter.name,
             name_of(parameter.type), names_of_fields(own && !is_taken_apart ? *own : whole.array));
    }
    Argument part{.array = *own};
    part.array.element = nullptr;
    // A flat array is read as rows, but a field is not flat.
    const Shape wanted = element_shape(parameter);
    const int given = part.array.rank() - shape_of(whole.array).size();
    if (whole.array.element != nullptr && std::cmp_not_equal(given, wanted.size()) && (given != 1 || wanted.size() < 2)) {
        fail(ErrorKind::argument, "the kernel has '{}' with the shape {}, but that field has {}", parameter.name,
             shape_text(wanted), shape_text(part.array.shape.all().last(given)));
    }
    if (!parameter.row_shape.empty()) part.array = as_row(parameter, part.array);
    return part;
}

/// The axes of a matrix become one, by way of a copy if they must.
Array CompositeCall::as_row(const ir::Parameter& parameter, Array array) {
    const Shape& axes = parameter.row_shape;
    const int outer = array.rank() - static_cast<int>(axes.size());
    if (outer < 0 || !std::ranges::equal(array.shape.all().subspan(outer), axes)) {
        if (array.rank() == 1 || (array.rank() > 1 && array.shape[array.rank() - 1] == parameter.width)) return array;
        fail(ErrorKind::argument, "each element of '{}' is {}, so its array's shape must end so, but it is {}",
             parameter.name, shape_text(axes), shape_text(array.shape.all()));
    }
    const auto is_one_row = [&] {
        return std::ranges::equal(array.strides.all().subspan(outer),
                                  strides_in_c_order(Axes(axes), array.strides[array.rank() - 1]).all());
    };
    if (!is_one_row() && parameter.is_output())
        fail(ErrorKind::argument, "the kernel writes '{}', so each of its elements must be in C order", parameter.name);
    if (!is_one_row()) array = upload(array.storage ? array.storage->queue : cpu_queue(), array);
    const std::int64_t stride = array.strides[array.rank() - 1];
    static_cast<Layout&>(array) = array.first_axes(outer);
    array.shape.push_back(parameter.width);
    array.strides.push_back(stride);
    return array;
}

Call CompositeCall::call() {
    Call flat = original_;
    flat.arguments = arguments_;
    return flat;
}

Array CompositeCall::new_output(Parameters fields, const Axes& shape, Queue& home) const {
    const ir::Parameter& first = fields[0];
    DType type = home.is_host ? first.stands_for.value_or(first.type) : first.type;
    if (first.is_complex) type = type == DType::float32 ? DType::complex64 : DType::complex128;
    const Struct* element = first.is_complex || path_of(first).empty() ? struct_for(type) : interned(struct_with(fields));
    Axes all = shape;
    for (const std::int64_t length : element != nullptr ? Shape() : element_shape(first)) all.push_back(length);
    const Layout layout = element != nullptr ? layout_for(all, *element) : layout_for(all, type);
    Array array = original_.allocate && home.is_host ? original_.allocate(layout.type, layout.shape)
                                                     : Array::allocate(home, layout.type, layout.shape);
    array.element = element;
    return array;
}

void CompositeCall::add_outputs() {
    Slots slots;
    std::vector<Argument> inputs = arguments_;
    match_arguments(kernel_->parameters(), inputs, false, slots);
    std::vector<const Array*> arrays;
    for (const Argument& input : inputs) {
        if (!input.number) arrays.push_back(&input.array);
    }
    Queue* placed = original_.queue != nullptr ? original_.queue : place(kernel_->named_device(), arrays);
    const auto [typed, shapes] =
        kernel_->resolve(slots, original_.shape, (placed != nullptr ? *placed : cpu_queue()).device.features);
    Parameters rest = Parameters(typed.graph.parameters).subspan(inputs.size());
    for (std::size_t i = 0; i < slots_.size(); ++i) {
        if (slots_[i] != nullptr) continue;
        const Parameters fields = rest.first(std::ranges::count_if(
            rest, [&](const ir::Parameter& field) { return is_part_of(signature_[i], field); }));
        const Axes& shape = shapes[typed.graph.output_of(static_cast<std::uint32_t>(arguments_.size()))];
        slots_[i] = &made_.emplace_back(Argument{.array = new_output(fields, shape, home_for_results(placed, arrays))});
        for (const ir::Parameter& field : fields) arguments_.push_back(part_for(field, *slots_[i]));
        rest = rest.subspan(fields.size());
    }
}

Event CompositeCall::run() {
    if (original_.results == nullptr) return kernel_->run_on_fields(call());
    add_outputs();
    Call flat = call();
    flat.results = nullptr;
    flat.allocate = nullptr;
    const Event event = kernel_->run_on_fields(flat);
    original_.results->clear();
    for (const std::uint32_t i : outputs_in_order(signature_)) original_.results->push_back(slots_[i]->array);
    return event;
}

}  // namespace fw::runtime
