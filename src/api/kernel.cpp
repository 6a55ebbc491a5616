#include <flopwise/flopwise.hpp>

#include "api/internals.h"
#include "support/fail.h"

namespace fw {

runtime::Call Internals::unwrap(std::span<const Arg> args,
                                std::vector<runtime::Argument>& arguments) {
    runtime::Call call;
    // Copying it is quicker than clearing a new one.
    const runtime::Argument blank;
    for (const Arg& arg : args) {
        if (arg.kind_ == Arg::Kind::shape) {
            call.shape.emplace(*static_cast<const Shape*>(arg.pointer_));
            continue;
        }
        if (arg.kind_ == Arg::Kind::progress) {
            const auto* callback = static_cast<const runtime::Progress*>(arg.pointer_);
            call.progress = *callback ? callback : nullptr;
            continue;
        }
        runtime::Argument& argument = arguments.emplace_back(blank);
        argument.name = arg.name_;
        if (arg.kind_ == Arg::Kind::number || arg.kind_ == Arg::Kind::typed_number) {
            argument.number = Scalar{arg.dtype_, arg.bits_};
            argument.is_weak = arg.kind_ == Arg::Kind::number;
        } else if (arg.kind_ == Arg::Kind::array) {
            argument.array = unwrap(*static_cast<const Array*>(arg.pointer_));
        } else {
            const auto length = static_cast<std::int64_t>(arg.bits_);
            argument.array = runtime::Array::borrow(arg.pointer_, arg.dtype_, {&length, 1});
            argument.array.is_writable = arg.is_writable_;
        }
    }
    call.arguments = arguments;
    return call;
}

void Event::wait() const {
    runtime::wait(completion_);
}

bool Event::poll() const {
    return runtime::is_done(completion_);
}

void Event::then(std::function<void(std::exception_ptr)> callback) const {
    runtime::when_done(completion_, std::move(callback));
}

Kernel::Kernel(std::string text, const Options& options)
    : kernel_(std::make_shared<runtime::Kernel>(std::move(text), options)) {}

Kernel::Kernel(ast::Module module, const Options& options)
    : kernel_(std::make_shared<runtime::Kernel>(std::move(module), options)) {}

std::vector<std::string> Kernel::inputs() const {
    std::vector<std::string> names;
    for (const ir::Parameter& parameter : kernel_->function().parameters) {
        if (parameter.is_input()) names.push_back(parameter.name);
    }
    return names;
}

std::vector<std::string> Kernel::outputs() const {
    const ir::Function& function = kernel_->function();
    std::vector<std::string> names;
    for (const std::uint32_t output : ir::outputs_in_order(function)) {
        names.push_back(function.parameters[output].name);
    }
    return names;
}

std::vector<std::string> Kernel::inouts() const {
    std::vector<std::string> names;
    for (const ir::Parameter& parameter : kernel_->function().parameters) {
        if (parameter.role == ir::Role::inout) names.push_back(parameter.name);
    }
    return names;
}

Event Kernel::launch_list(std::span<const Arg> args) const {
    const ArgumentList arguments;
    return Internals::wrap(kernel_->run(Internals::unwrap(args, arguments.items)));
}

std::vector<Array> Kernel::evaluate_list(std::span<const Arg> args) const {
    const ArgumentList arguments;
    std::vector<runtime::Array> results;
    runtime::Call call = Internals::unwrap(args, arguments.items);
    call.results = &results;
    kernel_->run(call);
    std::vector<Array> arrays;
    arrays.reserve(results.size());
    for (runtime::Array& result : results) arrays.push_back(Internals::wrap(std::move(result)));
    return arrays;
}

const char* version() {
    return FLOPWISE_VERSION;
}

void on_warning(std::function<void(const std::string&)> handler) {
    set_warning_handler(std::move(handler));
}

}  // namespace fw
