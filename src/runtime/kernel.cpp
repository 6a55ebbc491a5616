#include "runtime/kernel.h"

#include "graph/rows.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"
#include "support/interrupt.h"

namespace fw::runtime {
namespace {

bool is_large(const graph::Graph& graph, const graph::Shapes& shapes) {
    const auto has_too_many = [](const Axes& axes) {
        return count_elements(axes.all()) > INT32_MAX;
    };
    bool found = has_too_many(shapes.launch());
    for (graph::Id id = 0; id < graph.size(); ++id) found = found || has_too_many(shapes[id]);
    return found;
}

ir::LaunchAxes launch_axes(const Axes& shape) {
    ir::LaunchAxes launch{shape.size()};
    for (int axis = 0; axis < shape.size(); ++axis) launch.are_long[axis] = shape[axis] > 1;
    return launch;
}

}  // namespace

void refuse_nested_call() {
    fail(ErrorKind::argument, "a kernel cannot be called from another's progress callback");
}

Kernel::Kernel(std::string text, Options options)
    : options_(std::move(options)),
      unit_(std::make_shared<lang::Unit>(options_.name, std::move(text), options_.outputs)),
      named_(find_device(options_.device)) {}

Kernel::Kernel(ast::Module module, Options options)
    : options_(std::move(options)),
      unit_(std::make_shared<lang::Unit>(options_.name, std::move(module))),
      named_(find_device(options_.device)) {}

Kernel::Kernel(graph::Draft draft, Options options)
    : options_(std::move(options)),
      unit_(std::make_shared<lang::Unit>(std::move(draft))),
      named_(find_device(options_.device)) {}

Kernel::Kernel(graph::Graph graph, Options options)
    : options_(std::move(options)),
      unit_(std::make_shared<lang::Unit>(std::move(graph))),
      named_(find_device(options_.device)) {}

Kernel::Kernel(const Kernel& other, Options options, std::span<const std::string> parts)
    : options_(std::move(options)),
      unit_(other.unit_),
      plain_typing_([&] {
          lang::Typing typing =
              options_.dtype == other.options_.dtype ? other.plain_typing_ : plain_typing();
          for (const std::string& part : parts) typing = typing.with_part(part);
          return typing;
      }()),
      named_(find_device(options_.device)) {}

Kernel::Kernel(const Kernel& other, lang::Gradient gradient)
    : options_(other.options_),
      unit_(std::make_shared<lang::Unit>(*other.unit_, std::move(gradient))),
      named_(other.named_) {}

Kernel& Kernel::with_parts(const std::vector<std::string>& parts) {
    return *with_parts_.get(parts,
                            [&] { return std::make_unique<Kernel>(*this, options_, parts); });
}

lang::Typing Kernel::plain_typing() const {
    const std::optional<DType> dtype = options_.dtype;
    if (dtype && !unit_->is_generic())
        fail(ErrorKind::argument, "dtype is for formulas; a function's own text gives its types");
    if (dtype && *dtype != DType::float32 && *dtype != DType::float64) {
        fail(ErrorKind::argument,
             "dtype must be float32 or float64; to store {0}, write {0}(...) in the formula",
             name_of(*dtype));
    }
    return unit_->plain_typing(dtype);
}

const TypedKernel& Kernel::typed(const lang::Typing& typing) {
    return typed_.get(typing, [&] {
        return TypedKernel(unit_->translate(typing, options_.entry, options_.precision),
                           options_.precision);
    });
}

Kernel::Resolution Kernel::resolve(const Slots& slots, const std::optional<Axes>& shape,
                                   const Features& features) {
    lang::Typing typing = plain_typing_;
    for (std::size_t i = 0; i < typing.inputs.size(); ++i) {
        const Argument& input = *slots[i];
        typing.inputs[i] = input.number ? lang::Given::number(*input.number, input.is_weak)
                                        : lang::Given{input.array.type};
        if (unit_->rules() == ast::Rules::python && !input.number && input.array.count() == 0)
            typing.has_empty_array = true;
    }
    if (typing.is_generic && !features.has_int64) typing.widest_integer = DType::int32;
    if (typing.is_generic && !features.has_float64) typing.widest_float = DType::float32;

    const TypedKernel& first = typed(typing);
    CallShapes shapes = first.shapes_for(slots, shape);
    typing.is_large = typing.is_generic && is_large(first.graph, shapes);
    if (may_race_) typing.launch = launch_axes(shapes.launch());
    if (!typing.is_large && !typing.launch) return {first, std::move(shapes)};

    const TypedKernel& second = typed(typing);
    Resolution resolution{second, second.shapes_for(slots, shape)};
    resolution.shapes.was_flat = shapes.was_flat;
    return resolution;
}

const Rounds& Kernel::rounds_of(const TypedKernel& kernel, const graph::Shapes& shapes,
                                bool with_rows) {
    const std::vector<graph::Id> maps = maps_to_select(kernel.graph, shapes);
    return rounds_.get(std::tuple(&kernel, maps, with_rows), [&] {
        graph::WithSelectedMaps own = with_selected_maps(kernel.graph, maps);
        if (!with_rows) return Rounds(std::move(own), options_);
        return Rounds({with_kept_rows(own.graph).value_or(own.graph), {}}, options_);
    });
}

Event Kernel::run(const Call& call) {
    // The call that has paused still holds its thread's cursors.
    if (is_in_progress_callback()) refuse_nested_call();
    return is_composite(call) ? composite_calls_.run(*this, call) : run_on_fields(call);
}

}  // namespace fw::runtime
