#include "devices/cuda/kernels.h"
#include <algorithm>
#include <bit>

#include "codegen/source/grid.h"
#include "devices/cuda/module.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::devices::cuda {
namespace {

class GeneratedKernel final : public Program {
public:
    GeneratedKernel(const Context& context, const Code& code, const std::string& image)
        : module_(context, image),
          function_(module_.find(codegen::source::entry_name)),
          grid_(code.function, code.variant),
          words_(grid_.words.size()) {
        for (std::int64_t& word : words_) pointers_.push_back(&word);
    }

    void launch(const Launch& launch) override {
        std::ranges::transform(grid_.words, words_.begin(),
                               [&](const auto& word) { return grid_.value_of(word, launch); });
        module_.launch(function_, {static_cast<unsigned>(grid_.groups(launch)), 1, 1},
                       {static_cast<unsigned>(grid_.group_size), 1, 1}, pointers_.data(), 0,
                       std::bit_cast<Handle>(launch.stream));
    }

private:
    Module module_;
    Handle function_;
    codegen::source::Grid grid_;
    std::vector<std::int64_t> words_;
    std::vector<void*> pointers_;
};

class UsersKernel final : public NativeKernel {
public:
    UsersKernel(const Context& context, const std::string& image, const std::string& symbol)
        : module_(context, image), function_(module_.find(symbol.c_str())) {
        const auto describe = context.api.cuFuncGetParamInfo;
        if (describe == nullptr)
            fail(ErrorKind::device, "native kernels need NVIDIA's driver for CUDA 12.4 or later");
        const Context::Current current(context);
        for (Slot slot{}; describe(function_, slots_.size(), &slot.offset, &slot.size) == success;)
            slots_.push_back(slot);
    }

    void dispatch(const Dispatch& dispatch) override {
        require_grid_room(dispatch, {INT32_MAX, 65535, 65535}, 1024);
        require_fit(dispatch);
        std::vector<std::int64_t> addresses;
        for (const Memory* array : dispatch.arrays) addresses.push_back(array->address);
        std::vector<std::byte> block(dispatch.parameters.begin(), dispatch.parameters.end());
        std::vector<void*> arguments;
        for (std::int64_t& address : addresses) arguments.push_back(&address);
        for (const Slot& slot : std::span(slots_).subspan(addresses.size()))
            arguments.push_back(&block[slot.offset - slots_[addresses.size()].offset]);
        module_.launch(function_, dispatch.groups, dispatch.group_size, arguments.data());
    }

private:
    struct Slot {
        std::size_t offset;
        std::size_t size;
    };

    void require_fit(const Dispatch& dispatch) const {
        const std::size_t arrays = dispatch.arrays.size();
        if (arrays > slots_.size() ||
            !std::ranges::all_of(std::span(slots_).first(arrays),
                                 [](Slot slot) { return slot.size == sizeof(Address); })) {
            fail(ErrorKind::argument, "the kernel does not start with {}",
                 count_of(arrays, "pointer"));
        }
        const std::size_t needed =
            arrays < slots_.size()
                ? slots_.back().offset + slots_.back().size - slots_[arrays].offset
                : 0;
        // A struct may end in padding that separate parameters lack.
        const std::size_t given = dispatch.parameters.size();
        if (given == needed || given == (needed + 7) / 8 * 8) return;
        fail(ErrorKind::argument, "after {}, the kernel takes {} bytes of parameters, not {}",
             count_of(arrays, "array"), needed, given);
    }

    Module module_;
    Handle function_;
    std::vector<Slot> slots_;
};

}  // namespace

std::unique_ptr<Program> load_program(const Context& context, const Code& code,
                                      const std::string& image) {
    return std::make_unique<GeneratedKernel>(context, code, image);
}

std::unique_ptr<NativeKernel> load_native(const Context& context, const std::string& image,
                                          const std::string& symbol) {
    return std::make_unique<UsersKernel>(context, image, symbol);
}

}  // namespace fw::devices::cuda
