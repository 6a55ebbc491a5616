#include "runtime/call/composite_call.h"

#include "lang/types/time_type.h"
#include "runtime/kernel.h"
#include "runtime/memory/staging.h"
#include "runtime/memory/structs.h"
#include "runtime/memory/transfer.h"
#include "runtime/placement/placement.h"
#include "runtime/queue/registry.h"
#include "support/arithmetic.h"
#include "support/fail.h"
#include "support/scope_exit.h"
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
        if (field.name.starts_with(prefix) &&
            lang::TimeType::named(field.name.substr(prefix.size())))
            return field.name.substr(prefix.size());
    }
    return std::nullopt;
}

Shape element_shape(const ir::Parameter& parameter) {
    return parameter.row_shape.empty() ? Shape(parameter.has_row ? 1 : 0, parameter.width)
                                       : parameter.row_shape;
}

/// As C would lay it out.
Struct struct_with(Parameters fields) {
    Struct element;
    int alignment = 1;
    for (const ir::Parameter& field : fields) {
        const int size = size_of(field.type);
        element.size = rounded_up(element.size, size);
        element.fields.push_back(
            {std::string(path_of(field)), field.type, element.size, element_shape(field)});
        element.size += std::int64_t{size} * field.width;
        alignment = std::max(alignment, size);
    }
    element.size = rounded_up(element.size, alignment);
    return element;
}

/// Its last axes become one.
Layout with_one_row(const Layout& array, int axes) {
    Layout row = array.first_axes(array.rank() - axes);
    row.shape.push_back(count_elements(array.shape.all().last(axes)));
    row.strides.push_back(array.strides[array.rank() - 1]);
    return row;
}

/// How many of the array's last axes are the matrix's.
int axes_of_matrix(const ir::Parameter& parameter, const Layout& array) {
    const Shape& axes = parameter.row_shape;
    if (array.rank() >= std::ssize(axes) &&
        std::ranges::equal(array.shape.all().last(axes.size()), axes))
        return static_cast<int>(axes.size());
    if (array.rank() == 1 || (array.rank() > 1 && array.shape[array.rank() - 1] == parameter.width))
        return 1;
    fail(ErrorKind::argument,
         "each element of '{}' is {}, so its array's shape must end so, but it is {}",
         parameter.name, shape_text(axes), shape_text(array.shape.all()));
}

/// It has no storage.
Array new_output(Parameters fields, const Axes& shape, const Queue& home) {
    const ir::Parameter& first = fields[0];
    DType type = home.is_host ? first.stands_for.value_or(first.type) : first.type;
    if (first.is_complex) type = type == DType::float32 ? DType::complex64 : DType::complex128;
    const Struct* element = first.is_complex || path_of(first).empty()
                                ? struct_for(type)
                                : interned(struct_with(fields));
    Axes all = shape;
    for (const std::int64_t length : element != nullptr ? Shape() : element_shape(first))
        all.push_back(length);
    return {element != nullptr ? layout_for(all, *element) : layout_for(all, type), nullptr, true,
            element};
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
    : form_(call), signature_(kernel.signature()), kernel_(&kernel) {
    Slots slots;
    match_arguments(signature_, call.arguments, call.results == nullptr, slots);
    for (std::size_t next = call.arguments.size(); const Argument* given : slots)
        wholes_.push_back(given != nullptr ? given - call.arguments.data() : next++);
    std::vector<std::string> parts;
    for (const ir::Parameter& parameter : kernel.parameters()) {
        if (!parameter.is_input() || !kernel.unit().is_generic()) continue;
        const Argument& whole = call.arguments[place_of(parameter)];
        const std::string_view path = path_of(parameter);
        const std::optional<Array> own =
            path.empty() || whole.number ? whole.array : field_of(whole.array, path);
        const Struct* element = own && !whole.number ? own->element : nullptr;
        if (whole.imag || (element != nullptr && is_complex(dtype_of(*own)))) {
            parts.push_back(parameter.name + ".real");
        } else if (const auto time = whole.number ? std::nullopt : time_at(whole.array, path)) {
            parts.push_back(fmt::format("{}.{}", parameter.name, *time));
        }
    }
    if (!parts.empty()) kernel_ = &kernel.with_parts(parts);
    for (const ir::Parameter& parameter : kernel_->parameters()) {
        const std::size_t whole = place_of(parameter);
        if (whole < call.arguments.size())
            parts_.push_back(part_for(parameter, call.arguments[whole], whole));
    }
    if (call.results != nullptr) add_outputs(call);
    fields_.resize(parts_.size());
}

std::size_t CompositeCall::place_of(const ir::Parameter& parameter) const {
    const auto whole = std::ranges::find_if(signature_, [&](const ir::Parameter& candidate) {
        return is_part_of(candidate, parameter);
    });
    return wholes_[whole - signature_.begin()];
}

CompositeCall::Part CompositeCall::part_for(const ir::Parameter& parameter, const Argument& whole,
                                            std::size_t number) {
    const std::string_view owner = ir::owner_of(parameter.name);
    const std::string_view path = path_of(parameter);
    if (whole.number && (path.empty() ? !whole.imag : parameter.is_complex && whole.imag))
        return {.whole = number, .is_imag = path == "imag"};
    if (whole.number && path.empty())
        fail(ErrorKind::argument, "'{}' is {}, and cannot be a complex number", owner,
             name_of(parameter.type));
    if (whole.number)
        fail(ErrorKind::argument, "'{}' is a struct with a field '{}', and not a number", owner,
             path);

    const std::optional<Array> own = field_of(whole.array, path);
    if (!own && lang::TimeType::named(path))
        fail(ErrorKind::argument, "'{}' is {}, so its array must be too, but {}", owner, path,
             names_of_fields(whole.array));
    if (parameter.is_complex && (!own || own->element != nullptr)) {
        fail(ErrorKind::argument, "'{}' is complex, but {}; pass an array of complex numbers",
             owner, names_of_fields(whole.array));
    }
    if (!own && !path.empty()) {
        fail(ErrorKind::argument, "the kernel uses the field '{}' of '{}', but {}", path, owner,
             names_of_fields(whole.array));
    }
    const bool is_taken_apart = path.empty() && whole.array.element != nullptr;
    if (!own || ((is_taken_apart || own->element != nullptr) && !parameter.has_row)) {
        fail(ErrorKind::argument, "the kernel has '{}' as one {} for each element, but {}",
             parameter.name, name_of(parameter.type),
             names_of_fields(own && !is_taken_apart ? *own : whole.array));
    }
    Part part{number, *own};
    part.layout.origin -= whole.array.origin;
    // A flat array is read as rows, but a field is not flat.
    const Shape wanted = element_shape(parameter);
    const int given = own->rank() - shape_of(whole.array).size();
    if (whole.array.element != nullptr && std::cmp_not_equal(given, wanted.size()) &&
        (given != 1 || wanted.size() < 2)) {
        fail(ErrorKind::argument, "the kernel has '{}' with the shape {}, but that field has {}",
             parameter.name, shape_text(wanted), shape_text(own->shape.all().last(given)));
    }
    if (parameter.row_shape.empty()) return part;
    const int axes = axes_of_matrix(parameter, *own);
    const Axes in_order =
        strides_in_c_order(own->shape.all().last(axes), own->strides[own->rank() - 1]);
    if (std::ranges::equal(own->strides.all().last(axes), in_order.all())) {
        part.layout = with_one_row(part.layout, axes);
    } else if (parameter.is_output()) {
        fail(ErrorKind::argument,
             "the kernel writes '{}', so each of its elements must be in C order", parameter.name);
    } else {
        part.copied_axes = axes;
    }
    return part;
}

void CompositeCall::Part::take_from(const Argument& given, Argument& own) const {
    own.number = is_imag ? given.imag : given.number;
    own.is_weak = given.is_weak;
    if (own.number) return;
    static_cast<Layout&>(own.array) = layout;
    own.array.origin += given.array.origin;
    own.array.storage = given.array.storage;
    own.array.is_writable = given.array.is_writable;
    if (copied_axes == 0) return;
    own.array = upload(own.array.storage ? own.array.storage->queue : cpu_queue(), own.array);
    static_cast<Layout&>(own.array) = with_one_row(own.array, copied_axes);
}

std::vector<Argument> CompositeCall::fields_of(const Call& call) const {
    std::vector<Argument> fields;
    for (const Part& part : parts_) {
        if (part.whole < call.arguments.size())
            part.take_from(call.arguments[part.whole], fields.emplace_back());
    }
    return fields;
}

void CompositeCall::add_outputs(const Call& call) {
    Slots slots;
    std::vector<Argument> inputs = fields_of(call);
    match_arguments(kernel_->parameters(), inputs, false, slots);
    std::vector<const Array*> arrays;
    for (const Argument& input : inputs) {
        if (!input.number) arrays.push_back(&input.array);
    }
    Queue* placed = call.queue != nullptr ? call.queue : place(kernel_->named_device(), arrays);
    home_ = &home_for_results(placed, arrays);
    const auto [typed, shapes] = kernel_->resolve(
        slots, call.shape, (placed != nullptr ? *placed : cpu_queue()).device.features);
    for (const graph::Fusion::Port& port : typed.bounds.fusion().ports) {
        if (const graph::Id i = port.array.node; i < inputs.size())
            form_.fix_value(parts_[i].whole, *call.arguments[parts_[i].whole].number);
    }
    typed_ = &typed;
    outputs_ = outputs_in_order(signature_);
    if (typed.measures.empty())
        shape_outputs(call, [&graph = typed.graph, &all = shapes](std::uint32_t i) {
            return all[graph.output_of(i)];
        });
}

void CompositeCall::shape_outputs(const Call& call,
                                  FunctionRef<Axes(std::uint32_t)> shape_of_field) {
    std::erase_if(parts_, [&](const Part& part) { return part.whole >= call.arguments.size(); });
    made_.clear();
    Parameters rest = Parameters(typed_->graph.parameters).subspan(parts_.size());
    for (std::size_t i = call.arguments.size(); i < signature_.size(); ++i) {
        const Parameters fields = rest.first(std::ranges::count_if(
            rest, [&](const ir::Parameter& field) { return is_part_of(signature_[i], field); }));
        const Axes shape = shape_of_field(static_cast<std::uint32_t>(parts_.size()));
        made_.push_back({.array = new_output(fields, shape, *home_)});
        for (const ir::Parameter& field : fields)
            parts_.push_back(part_for(field, made_.back(), wholes_[i]));
        rest = rest.subspan(fields.size());
    }
}

void CompositeCall::allocate_outputs(const Call& call) {
    for (Argument& output : made_) {
        Array& array = output.array;
        array = like(array, call.allocate && home_->is_host
                                ? call.allocate(array.type, array.shape)
                                : Array::allocate(*home_, array.type, array.shape));
    }
}

void CompositeCall::run_and_gather(const Call& call) {
    std::vector<Argument> inputs = fields_of(call);
    std::vector<Array> fields;
    Call own = call;
    own.arguments = inputs;
    own.results = &fields;
    own.allocate = nullptr;
    kernel_->run_on_fields(own);
    shape_outputs(call, [&](std::uint32_t i) { return fields[i - inputs.size()].shape; });
    allocate_outputs(call);
    for (std::size_t i = 0; i < fields.size(); ++i) {
        const Part& part = parts_[inputs.size() + i];
        Argument place;
        part.take_from(made_[part.whole - call.arguments.size()], place);
        copy_on(*home_, fields[i], place.array);
    }
}

Event CompositeCall::run(const Call& call) {
    const ScopeExit release([&] {
        for (std::vector<Argument>* all : {&made_, &fields_}) {
            for (Argument& argument : *all) argument.array.storage = nullptr;
        }
    });
    const auto whole = [&](std::size_t i) -> const Argument& {
        return i < call.arguments.size() ? call.arguments[i] : made_[i - call.arguments.size()];
    };
    Event event;
    if (typed_ != nullptr && !typed_->measures.empty()) {
        run_and_gather(call);
    } else {
        allocate_outputs(call);
        for (std::size_t i = 0; i < parts_.size(); ++i)
            parts_[i].take_from(whole(parts_[i].whole), fields_[i]);
        event = kernel_->run_on_fields({fields_, call.shape, nullptr, call.explanation, call.queue,
                                        call.progress, call.before_long_work, call.stream});
    }
    if (call.results != nullptr) call.results->clear();
    for (const std::uint32_t i : outputs_) call.results->push_back(whole(wholes_[i]).array);
    return event;
}

}  // namespace fw::runtime
