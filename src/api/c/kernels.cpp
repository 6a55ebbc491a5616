#include <cmath>

#include "accuracy/check.h"
#include "api/c/boundary.h"
#include "api/c/dtypes.h"
#include "api/c/sized.h"
#include "api/internals.h"
#include "support/text.h"

// NOLINTBEGIN(readability-identifier-naming): C's names
struct fw_kernel {
    fw::Kernel kernel;
    std::vector<std::string> inputs = kernel.inputs();
    std::vector<std::string> outputs = kernel.outputs();
    std::vector<std::string> inouts = kernel.inouts();
};

struct fw_native {
    fw::NativeKernel kernel;
};

struct fw_accuracy {
    double max_ulp;
    std::string text;
    std::string json;
};
// NOLINTEND(readability-identifier-naming)

namespace fw::c {
namespace {

runtime::Progress callback_of(const fw_progress* given_progress, std::size_t size) {
    const fw_progress progress = read_sized(given_progress, size, "fw_progress");
    given(progress.callback, "callback");
    return [progress](double share) {
        if (progress.callback(progress.user, share) != 0) throw Cancelled();
    };
}

fw_options options_in(const fw_options* options, std::size_t size) {
    return options != nullptr ? read_sized(options, size, "fw_options") : fw_options();
}

class CallOfC {
public:
    CallOfC(const fw_kernel* handle, const fw_arg* args, std::size_t count, std::size_t arg_size,
            std::size_t progress_size)
        : kernel(Internals::unwrap(given(handle, "kernel").kernel)) {
        list_.items.clear();
        for (std::size_t i = 0; i < count; ++i)
            add(read_sized(&given(args, "args"), arg_size, "fw_arg", i), progress_size);
        call.arguments = list_.items;
    }

    runtime::Kernel& kernel;
    runtime::Call call;

private:
    template <class T>
    static const T& data_of(const fw_arg& arg) {
        return given(static_cast<const T*>(arg.data), "data");
    }

    void add(const fw_arg& arg, std::size_t progress_size) {
        const fw_kind kind = within(arg.kind, FW_PROGRESS, "kind");
        if (kind == FW_SHAPE) {
            call.shape.emplace(
                list_in(static_cast<const std::int64_t*>(arg.data), arg.length, "data"));
            return;
        }
        if (kind == FW_PROGRESS) {
            progress_ = callback_of(&data_of<fw_progress>(arg), progress_size);
            call.progress = &progress_;
            return;
        }
        runtime::Argument& argument = list_.items.emplace_back();
        if (arg.name != nullptr) argument.name = arg.name;
        if (kind == FW_NUMBER && struct_from(arg.dtype) != nullptr) {
            argument.array = borrow(&data_of<char>(arg), arg.dtype, {});
            argument.array.is_writable = false;
        } else if (kind == FW_NUMBER) {
            const Struct* parts = runtime::struct_for(dtype_from(arg.dtype));
            const DType type = parts != nullptr ? parts->fields[0].dtype : dtype_from(arg.dtype);
            argument.number = Scalar::load(type, &data_of<char>(arg));
            if (parts != nullptr)
                argument.imag = Scalar::load(type, &data_of<char>(arg) + size_of(type));
        } else if (kind == FW_ARRAY) {
            argument.array = Internals::unwrap(data_of<fw_array>(arg).array);
        } else {
            argument.array = borrow(arg.data, arg.dtype, {&arg.length, 1});
            argument.array.is_writable = kind == FW_OUT;
        }
    }

    ArgumentList list_;
    runtime::Progress progress_;
};

template <class Own>
Own shared_options(const fw_options& options) {
    Own own;
    if (options.device != nullptr) own.device = options.device;
    if (options.variant != nullptr) own.variant = options.variant;
    own.precision = within(options.precision, Precision::reproducible, "precision");
    return own;
}

const char* name_at(const std::vector<std::string>& names, std::size_t number) {
    return number < names.size() ? names[number].c_str() : nullptr;
}

Dim3 dim_of(const std::uint32_t* lengths, const char* name) {
    return {given(lengths, name), lengths[1], lengths[2]};
}

}  // namespace
}  // namespace fw::c

using namespace fw::c;

fw_status fw_kernel_create_sized(const char* text, const fw_options* options, fw_kernel** kernel,
                                 size_t options_size) {
    return guarded([&] {
        const fw_options set = options_in(options, options_size);
        auto own = shared_options<fw::Options>(set);
        if (set.dtype != FW_ANY_TYPE) own.dtype = dtype_from(set.dtype);
        if (set.entry != nullptr) own.entry = set.entry;
        if (set.name != nullptr) own.name = set.name;
        if (set.outputs != nullptr) {
            for (const std::string_view name : fw::split(set.outputs, ','))
                own.outputs.emplace_back(fw::trimmed(name));
        }
        fw_kernel*& result = given(kernel, "kernel");
        result = new fw_kernel{fw::Kernel(text_in(text, "text"), own)};
    });
}

void fw_kernel_free(fw_kernel* kernel) {
    delete kernel;
}

const char* fw_kernel_input(const fw_kernel* kernel, size_t number) {
    return kernel == nullptr ? nullptr : name_at(kernel->inputs, number);
}

const char* fw_kernel_output(const fw_kernel* kernel, size_t number) {
    return kernel == nullptr ? nullptr : name_at(kernel->outputs, number);
}

const char* fw_kernel_inout(const fw_kernel* kernel, size_t number) {
    return kernel == nullptr ? nullptr : name_at(kernel->inouts, number);
}

fw_status fw_run_sized(const fw_kernel* kernel, const fw_arg* args, size_t count, fw_event** event,
                       size_t arg_size, size_t progress_size) {
    return guarded([&] {
        const CallOfC run(kernel, args, count, arg_size, progress_size);
        hand_over(fw::Internals::wrap(run.kernel.run(run.call)), event);
    });
}

fw_status fw_evaluate_sized(const fw_kernel* kernel, const fw_arg* args, size_t count,
                            fw_array** outputs, size_t arg_size, size_t progress_size) {
    return guarded([&] {
        given(outputs, "outputs");
        std::vector<fw::runtime::Array> results;
        CallOfC run(kernel, args, count, arg_size, progress_size);
        run.call.results = &results;
        run.kernel.run(run.call);
        std::vector<std::unique_ptr<fw_array>> handles;
        handles.reserve(results.size());
        for (const fw::runtime::Array& result : results)
            handles.push_back(std::make_unique<fw_array>(fw_array{fw::Internals::wrap(result)}));
        std::ranges::transform(handles, outputs, &std::unique_ptr<fw_array>::release);
    });
}

fw_status fw_matmul_sized(double alpha, const fw_array* a, const fw_array* b, double beta,
                          const fw_array* c, const fw_options* options, fw_event** event,
                          size_t options_size, size_t progress_size) {
    return guarded([&] {
        const fw_options set = options_in(options, options_size);
        auto own = shared_options<fw::MatmulOptions>(set);
        own.method = within(set.method, fw::Method::split, "method");
        own.alpha = alpha;
        own.beta = beta;
        const fw::Progress progress{
            set.progress != nullptr ? callback_of(set.progress, progress_size) : nullptr};
        hand_over(
            matmul(given(a, "a").array, given(b, "b").array, given(c, "c").array, own, progress),
            event);
    });
}

fw_status fw_check_sized(const fw_kernel* kernel, const fw_arg* args, size_t count,
                         const char* against, int64_t samples, fw_accuracy** accuracy,
                         size_t arg_size, size_t progress_size) {
    return guarded([&] {
        fw_accuracy*& result = given(accuracy, "accuracy");
        const CallOfC run(kernel, args, count, arg_size, progress_size);
        const fw::Accuracy found =
            fw::accuracy::check(run.kernel, run.call,
                                {against != nullptr ? against : "",
                                 samples != 0 ? std::optional(samples) : std::nullopt});
        result = new fw_accuracy{found.max_ulp(), found.text(), found.json()};
    });
}

double fw_accuracy_max_ulp(const fw_accuracy* accuracy) {
    return accuracy != nullptr ? accuracy->max_ulp : INFINITY;
}

const char* fw_accuracy_text(const fw_accuracy* accuracy) {
    return accuracy != nullptr ? accuracy->text.c_str() : nullptr;
}

const char* fw_accuracy_json(const fw_accuracy* accuracy) {
    return accuracy != nullptr ? accuracy->json.c_str() : nullptr;
}

void fw_accuracy_free(fw_accuracy* accuracy) {
    delete accuracy;
}

fw_status fw_native_create(const char* device, const char* source, const char* name,
                           fw_native** kernel) {
    return guarded([&] {
        fw_native*& result = given(kernel, "kernel");
        result = new fw_native{{fw::Device(text_in(device, "device")), text_in(source, "source"),
                                text_in(name, "name")}};
    });
}

fw_status fw_native_run(const fw_native* kernel, const uint32_t groups[3],
                        const uint32_t group_size[3], const fw_array* const* arrays, size_t count,
                        const void* block, size_t block_bytes, fw_event** event) {
    return guarded([&] {
        std::vector<fw::Array> own;
        for (const fw_array* array : list_in(arrays, count, "arrays"))
            own.push_back(given(array, "array").array);
        hand_over(
            given(kernel, "kernel")
                .kernel.launch(dim_of(groups, "groups"), dim_of(group_size, "group_size"), own,
                               list_in(static_cast<const std::byte*>(block), block_bytes, "block")),
            event);
    });
}

void fw_native_free(fw_native* kernel) {
    delete kernel;
}
