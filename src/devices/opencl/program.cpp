#include "devices/opencl/program.h"

#include <bit>

#include "codegen/source/grid.h"
#include "ir/analysis.h"
#include "support/fail.h"

namespace fw::devices::opencl {
namespace {

using codegen::source::Word;

std::shared_ptr<_cl_program> build(const Context& context, cl_program created, cl_int result,
                                   ErrorKind fault = ErrorKind::device) {
    const Api& api = context.api;
    auto program = context.own(created, api.clReleaseProgram);
    check(result, "create a program");
    const bool can_round =
        (api.number<cl_device_fp_config>(context.id, CL_DEVICE_SINGLE_FP_CONFIG) &
         CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    const SignalHandlersKept handlers;
    // Without -w, some drivers print their count of warnings.
    result = api.clBuildProgram(created, 1, &context.id,
                                can_round ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w",
                                nullptr, nullptr);
    if (result == CL_SUCCESS) return program;
    std::size_t size = 0;
    api.clGetProgramBuildInfo(created, context.id, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
    std::string log(size, '\0');
    api.clGetProgramBuildInfo(created, context.id, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
    fail(fault, "OpenCL could not build a kernel (error {}):\n{}", result, log.c_str());
}

/// A kernel that needs many registers fits fewer threads in a group than the device does.
std::size_t largest_group_for(const Context& context, cl_kernel kernel) {
    constexpr cl_uint nvidia = 0x10de;
    const Api& api = context.api;
    // Its driver runs larger groups than it reports here.
    if (api.number<cl_uint>(context.id, CL_DEVICE_VENDOR_ID) == nvidia)
        return api.number<std::size_t>(context.id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    std::size_t threads = 0;
    check(api.clGetKernelWorkGroupInfo(kernel, context.id, CL_KERNEL_WORK_GROUP_SIZE,
                                       sizeof threads, &threads, nullptr),
          "describe a kernel");
    return threads;
}

class Kernel final : public Program {
public:
    Kernel(Context& context, const Code& code, const std::string& binary)
        : context_(context), api_(context.api), grid_(code.function, code.variant) {
        const std::size_t size = binary.size();
        const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
        cl_int result = CL_SUCCESS;
        cl_program created = api_.clCreateProgramWithBinary(context.context, 1, &context.id, &size,
                                                            &bytes, nullptr, &result);
        program_ = build(context, created, result);
        kernel_ = context.own(api_.clCreateKernel(created, codegen::source::entry_name, &result),
                              api_.clReleaseKernel);
        check(result, "find a kernel");
        for (const ir::Parameter& parameter : code.function.parameters)
            sizes_.push_back(size_of(parameter.type));
    }

    std::size_t largest_group() const { return largest_group_for(context_, kernel_.get()); }

    void launch(const Launch& launch) override {
        const std::ptrdiff_t slot =
            launch.status != nullptr ? launch.status - context_.status_words.data() : 0;
        set_arguments(launch, slot);
        // The parts of one launch share a status word, and only the first may clear it.
        if (launch.status != nullptr &&
            std::exchange(context_.last_status, launch.status) != launch.status) {
            static constexpr std::uint32_t zero = 0;
            check(api_.clEnqueueWriteBuffer(context_.queue, context_.status_buffer, CL_FALSE,
                                            slot * sizeof zero, sizeof zero, &zero, 0, nullptr,
                                            nullptr),
                  "clear a status");
        }
        // Left to choose the size of a group, PoCL compiles again for each size of launch.
        const std::size_t group = grid_.group_size;
        const std::size_t all = grid_.groups(launch) * group;
        check(api_.clEnqueueNDRangeKernel(context_.queue, kernel_.get(), 1, nullptr, &all, &group,
                                          0, nullptr, nullptr),
              "launch a kernel");
        if (launch.status != nullptr) {
            check(api_.clEnqueueReadBuffer(context_.queue, context_.status_buffer, CL_FALSE,
                                           slot * sizeof *launch.status, sizeof *launch.status,
                                           launch.status, 0, nullptr, nullptr),
                  "read a status");
        }
        check(api_.clFlush(context_.queue), "start its work");
    }

private:
    /// An array is two arguments: its buffer, and the element that it starts at.
    void set_arguments(const Launch& launch, std::int64_t status_slot) {
        cl_uint position = 0;
        const auto pass = [&](const void* value, std::size_t size) {
            check(api_.clSetKernelArg(kernel_.get(), position++, size, value), "pass an argument");
        };
        for (const Word& word : grid_.words) {
            std::int64_t value = grid_.value_of(word, launch);
            if (word.is_array()) {
                const bool is_status = word.kind == Word::Kind::status;
                const std::array buffer{is_status
                                            ? context_.status_buffer
                                            : Buffer::of(*launch.operands[word.parameter].memory)};
                pass(static_cast<const void*>(buffer.data()), sizeof buffer);
                value = is_status ? status_slot : value / sizes_[word.parameter];
            }
            pass(&value, sizeof value);
        }
    }

    Context& context_;
    const Api& api_;
    codegen::source::Grid grid_;
    std::vector<int> sizes_;
    std::shared_ptr<_cl_program> program_;
    std::shared_ptr<_cl_kernel> kernel_;
};

class UsersKernel final : public NativeKernel {
public:
    UsersKernel(const Context& context, const std::string& source, const std::string& name)
        : context_(context), api_(context.api) {
        const char* text = source.c_str();
        cl_int result = CL_SUCCESS;
        cl_program created =
            api_.clCreateProgramWithSource(context.context, 1, &text, nullptr, &result);
        program_ = build(context, created, result, ErrorKind::kernel);
        kernel_ =
            context.own(api_.clCreateKernel(created, name.c_str(), &result), api_.clReleaseKernel);
        if (result == CL_INVALID_KERNEL_NAME)
            fail(ErrorKind::kernel, "the source has no kernel '{}'", name);
        check(result, "find a kernel");
        check(api_.clGetKernelInfo(kernel_.get(), CL_KERNEL_NUM_ARGS, sizeof parameters_,
                                   &parameters_, nullptr),
              "describe a kernel");
        largest_group_ = largest_group_for(context, kernel_.get());
    }

    void dispatch(const Dispatch& dispatch) override {
        require_grid_room(dispatch, {UINT32_MAX, UINT32_MAX, UINT32_MAX}, largest_group_);
        require_parameter_count(dispatch, parameters_);
        cl_uint position = 0;
        const auto pass = [&](std::span<const std::byte> bytes) {
            if (api_.clSetKernelArg(kernel_.get(), position++, bytes.size(), bytes.data()) ==
                CL_SUCCESS)
                return;
            fail(
                ErrorKind::argument,
                "the kernel's parameter {} does not take the {} bytes of parameters or array given",
                position, bytes.size());
        };
        for (const Memory* array : dispatch.arrays)
            pass(std::as_bytes(std::span<const cl_mem>(std::array{Buffer::of(*array)})));
        if (!dispatch.parameters.empty()) pass(dispatch.parameters);

        std::array<std::size_t, 3> group{};
        std::array<std::size_t, 3> all{};
        for (std::size_t axis = 0; axis < all.size(); ++axis) {
            group[axis] = dispatch.group_size[axis];
            all[axis] = group[axis] * dispatch.groups[axis];
        }
        check(api_.clEnqueueNDRangeKernel(context_.queue, kernel_.get(), all.size(), nullptr,
                                          all.data(), group.data(), 0, nullptr, nullptr),
              "launch a kernel");
        check(api_.clFlush(context_.queue), "start its work");
    }

private:
    const Context& context_;
    const Api& api_;
    std::shared_ptr<_cl_program> program_;
    std::shared_ptr<_cl_kernel> kernel_;
    cl_uint parameters_ = 0;
    std::size_t largest_group_ = 0;
};

}  // namespace

std::string compile_source(const Context& context, const std::string& source) {
    const char* text = source.c_str();
    cl_int result = CL_SUCCESS;
    cl_program created =
        context.api.clCreateProgramWithSource(context.context, 1, &text, nullptr, &result);
    const auto program = build(context, created, result);
    const SignalHandlersKept handlers;
    std::size_t size = 0;
    check(
        context.api.clGetProgramInfo(created, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr),
        "give a binary");
    std::string binary(size, '\0');
    std::array destination{binary.data()};
    check(context.api.clGetProgramInfo(created, CL_PROGRAM_BINARIES, sizeof destination,
                                       static_cast<void*>(destination.data()), nullptr),
          "give a binary");
    return binary;
}

std::unique_ptr<Program> load_binary(Context& context, const Code& code,
                                     const std::string& binary) {
    auto kernel = std::make_unique<Kernel>(context, code, binary);
    const std::size_t most = kernel->largest_group();
    if (std::cmp_less_equal(code.variant.tuning.group_size, most)) return kernel;
    if (const int team = team_size(code.function); std::cmp_greater(team, most)) {
        fail(ErrorKind::device,
             "this GPU fits {} of the kernel's threads in a group, and it needs {}; use another "
             "device, such as 'cpu'",
             most, team);
    }
    // The source states its group's size, so a smaller one takes another compile.
    Code smaller = code;
    smaller.variant.tuning.group_size = static_cast<int>(std::bit_floor(most));
    const std::string source = generate(codegen::source::opencl_dialect(), smaller);
    return load_binary(context, smaller, compile_source(context, source));
}

std::unique_ptr<NativeKernel> load_native(const Context& context, const std::string& source,
                                          const std::string& name) {
    return std::make_unique<UsersKernel>(context, source, name);
}

}  // namespace fw::devices::opencl
