#include "runtime/dry_run.h"
#include <algorithm>
#include <utility>
#include "lang/syntax/lexer.h"

namespace fw::runtime {
namespace {

using namespace devices;

constexpr std::int64_t axis_length = 1024;

class Recorder final : public Device {
public:
    explicit Recorder(std::vector<Code>& codes) : codes_(codes) {}

    Description describe() const override { return {}; }
    bool is_host() const override { return true; }
    std::unique_ptr<Memory> allocate(std::size_t bytes) override {
        const auto room =
            static_cast<std::int64_t>(bytes / vector_alignment + 1) * vector_alignment;
        return std::make_unique<Memory>(std::exchange(next_address_, next_address_ + room), bytes);
    }
    void write(const Memory& /*to*/, std::int64_t /*address*/,
               std::span<const std::byte> /*from*/) override {}
    void read(const Memory& /*from*/, std::int64_t /*address*/,
              std::span<std::byte> /*to*/) override {}
    void copy(const Memory& /*to*/, const Memory& /*from*/, std::int64_t /*address*/) override {}
    const Compiler* compiler() override { return nullptr; }
    std::unique_ptr<Program> load(const Code& code, const std::string& /*blob*/) override {
        codes_.push_back(code);
        return std::make_unique<Idle>();
    }
    std::unique_ptr<Fence> make_fence() override { return nullptr; }
    std::span<std::uint32_t> status_words() override { return {}; }

private:
    struct Idle final : Program {
        void launch(const Launch& /*launch*/) override {}
    };

    std::vector<Code>& codes_;
    std::int64_t next_address_ = vector_alignment;
};

/// As many axes as the kernel names, and at least one.
int rank_needed(Parameters parameters) {
    int rank = 1;
    const auto reach = [&](int axis) {
        rank = std::max(rank, std::min(axis < 0 ? -(axis + 1) : axis, most_axes - 2) + 1);
    };
    for (const ir::Parameter& parameter : parameters) {
        if (parameter.axis && !parameter.of) reach(*parameter.axis);
        if (!parameter.reduction.axes) continue;
        reach(1);
        std::ranges::for_each(*parameter.reduction.axes, reach);
    }
    return rank;
}

Axes shape_of_rank(int rank) {
    Axes shape;
    for (int axis = 0; axis < rank; ++axis) shape.push_back(axis + 2 < rank ? 2 : axis_length);
    return shape;
}

}  // namespace

std::vector<Code> dry_run(std::string text, Options options, const std::string& device_name,
                          const Features& features, const SweepLimits& sweeps) {
    std::vector<Code> codes;
    Queue queue(device_name, std::make_unique<Recorder>(codes));
    queue.device.features = features;
    queue.device.limits.sweeps = sweeps;
    options.device = "reference";
    const bool is_formula = lang::form_of(text) == lang::Form::formula;
    if (is_formula) options.dtype = options.dtype.value_or(DType::float32);
    Kernel kernel(std::move(text), options);

    const Axes launch = shape_of_rank(rank_needed(kernel.function().parameters));
    std::vector<Argument> arguments;
    for (const ir::Parameter& input : kernel.function().parameters) {
        if (!input.is_input()) continue;
        Axes shape = input.whole_axes > 0 ? shape_of_rank(input.whole_axes) : launch;
        if (input.has_row) shape.push_back(input.width);
        const bool is_seed = is_formula && input.type == DType::int64;
        arguments.push_back(
            {.array = Array::allocate(queue, is_seed ? DType::int32 : input.type, shape)});
    }
    std::vector<Array> results;
    kernel.run({.arguments = arguments, .shape = launch, .results = &results, .queue = &queue});
    return codes;
}

}  // namespace fw::runtime
