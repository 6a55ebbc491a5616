#include <flopwise/flopwise.hpp>

#include "api/internals.h"
#include "gradients/traced_call.h"
#include "support/fail.h"

namespace fw {

void Internals::unwrap(std::span<const Arg> args, std::vector<runtime::Argument>& arguments,
                       runtime::Call& call) {
    if (arguments.size() < args.size()) arguments.resize(args.size());
    runtime::Argument* next = arguments.data();
    const auto add = [&](const Arg& arg) -> runtime::Argument& {
        next->name = arg.name_;
        next->number.reset();
        next->imag.reset();
        return *next++;
    };
    for (const Arg& arg : args) {
        switch (arg.kind_) {
            case Arg::Kind::shape:
                call.shape.emplace(*static_cast<const Shape*>(arg.pointer_));
                break;
            case Arg::Kind::stream: call.stream = arg.bits_; break;
            case Arg::Kind::progress: {
                const auto& [callback, before] = *static_cast<const Progress*>(arg.pointer_);
                call.progress = callback ? &callback : nullptr;
                call.before_long_work = before ? &before : nullptr;
                break;
            }
            case Arg::Kind::number:
            case Arg::Kind::typed_number: {
                runtime::Argument& argument = add(arg);
                argument.number = Scalar{arg.dtype_, arg.bits_};
                argument.is_weak = arg.kind_ == Arg::Kind::number;
                if (!is_composite(arg.dtype_)) break;
                argument.number->type = runtime::struct_for(arg.dtype_)->fields[0].dtype;
                argument.imag = Scalar{argument.number->type, arg.imag_};
                break;
            }
            case Arg::Kind::one_struct:
                unwrap({.data = arg.pointer_, .element = arg.element_}, add(arg).array);
                break;
            case Arg::Kind::array:
                add(arg).array = unwrap(*static_cast<const Array*>(arg.pointer_));
                break;
            case Arg::Kind::reference:
                unwrap(*static_cast<const ArrayRef*>(arg.pointer_), add(arg).array);
                break;
            case Arg::Kind::range: {
                const auto length = static_cast<std::int64_t>(arg.bits_);
                const std::int64_t stride = arg.element_ != nullptr ? arg.element_->size : 1;
                unwrap({arg.pointer_,
                        arg.dtype_,
                        {&length, 1},
                        {&stride, 1},
                        arg.is_writable_,
                        nullptr,
                        arg.element_},
                       add(arg).array);
            }
        }
    }
    call.arguments = {arguments.data(), next};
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
    for (const ir::Parameter& parameter : kernel_->signature()) {
        if (parameter.is_input()) names.push_back(parameter.name);
    }
    return names;
}

std::vector<std::string> Kernel::outputs() const {
    std::vector<std::string> names;
    for (const std::uint32_t output : ir::outputs_in_order(kernel_->signature())) {
        names.push_back(kernel_->signature()[output].name);
    }
    return names;
}

std::vector<std::string> Kernel::inouts() const {
    std::vector<std::string> names;
    for (const ir::Parameter& parameter : kernel_->signature()) {
        if (parameter.role == ir::Role::inout) names.push_back(parameter.name);
    }
    return names;
}

Event Kernel::launch_list(std::span<const Arg> args) const {
    const ArgumentList arguments;
    runtime::Call call;
    Internals::unwrap(args, arguments.items, call);
    if (!gradients::is_traced(call)) return Internals::wrap(kernel_->run(call));
    gradients::run_traced(*kernel_, call);
    return {};
}

std::vector<Array> Kernel::evaluate_list(std::span<const Arg> args) const {
    const ArgumentList arguments;
    std::vector<runtime::Array> results;
    runtime::Call call;
    Internals::unwrap(args, arguments.items, call);
    call.results = &results;
    gradients::is_traced(call) ? gradients::run_traced(*kernel_, call) : void(kernel_->run(call));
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
