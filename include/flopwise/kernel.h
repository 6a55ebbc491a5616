#pragma once

#include <flopwise/array.h>
#include <flopwise/ast.h>

#include <array>
#include <cstring>
#include <exception>
#include <functional>
#include <span>

namespace fw {

namespace runtime {
class Kernel;
struct Completion;
}  // namespace runtime

/// The end of a launch. A default one has ended.
class FLOPWISE_API Event {
public:
    /// False if it is known to have ended well, as a launch on the host has.
    explicit operator bool() const { return completion_ != nullptr; }
    /// Blocks until the launch ends, and throws if it failed.
    void wait() const;
    /// Whether it has ended, well or not.
    bool poll() const;
    /// Calls back when it ends, with null or its failure: now if it has ended, and otherwise from a
    /// thread of flopwise's.
    void then(std::function<void(std::exception_ptr)> callback) const;

private:
    friend struct Internals;

    std::shared_ptr<runtime::Completion> completion_;
};

/// An argument that sets the launch's shape, where no array does: `k.evaluate(fw::Over{{4, 3}})`.
struct Over {
    Shape shape;
};

/// An argument that is told, now and then during a long call on host arrays, what share of the
/// current pass is done. It may throw to end the call there, and must not call a kernel.
struct Progress {
    std::function<void(double)> callback;
    /// Is called, perhaps more than once, before the call does anything that could block or take
    /// more than some microseconds. A binding lets go of its interpreter's lock there.
    std::function<void()> before_long_work = nullptr;
};

/// An argument that runs a call on CUDA in another library's CUstream, after all that the device
/// has queued and before all that it queues later. A call with checks that may fail still waits.
struct OnStream {
    /// 1 is the default stream, as CUDA's own name for it is. 0 is the device's queue.
    std::uintptr_t stream = 0;
};

/// One argument of a call: a number, an Array, an ArrayRef, a HostRange, or one of those three.
/// It borrows what it is made from, so make it in the call.
class Arg {
public:
    /// In a formula it is weak: it takes the type of the array that it meets.
    template <Element T>
    Arg(T number) : kind_(Kind::number), dtype_(dtype_of<T>()) {
        std::memcpy(&bits_, &number, sizeof number);
    }
    template <ComplexElement T>
    Arg(const T& number) : Arg(typed(&number, dtype_of<T>())) {
        kind_ = Kind::number;
    }
    /// One struct, which is the same for every element.
    template <StructElement T>
    Arg(const T& value) : kind_(Kind::one_struct), pointer_(&value), element_(&struct_of<T>()) {}
    template <HostRange R>
    Arg(R&& range)  // NOLINT(bugprone-forwarding-reference-overload): an Arg is not a range
        : kind_(Kind::range),
          // Results written to a temporary would be lost.
          is_writable_(
              std::ranges::borrowed_range<R> &&
              !std::is_const_v<std::remove_reference_t<std::ranges::range_reference_t<R>>>),
          pointer_(std::ranges::data(range)),
          bits_(std::ranges::size(range)) {
        using T = std::ranges::range_value_t<R>;
        if constexpr (Element<T>) {
            dtype_ = dtype_of<T>();
        } else {
            element_ = &struct_of<T>();
        }
    }
    Arg(const Array& array) : kind_(Kind::array), pointer_(&array) {}
    Arg(const ArrayRef& elements) : kind_(Kind::reference), pointer_(&elements) {}
    Arg(OnStream order) : kind_(Kind::stream), bits_(order.stream) {}
    Arg(const Over& over) : kind_(Kind::shape), pointer_(&over.shape) {}
    Arg(const Progress& progress) : kind_(Kind::progress), pointer_(&progress) {}

    /// Passes it to the parameter of that name, instead of by position: `fw::Arg("dt", 0.1)`.
    Arg(std::string_view name, const Arg& value) : Arg(value) { name_ = name; }

    /// A number that counts by its type, as an array or a NumPy scalar does.
    static Arg typed(const void* number, DType dtype) {
        Arg arg(false);
        arg.kind_ = Kind::typed_number;
        arg.dtype_ = dtype;
        const bool is_complex = dtype == DType::complex64 || dtype == DType::complex128;
        const auto size = static_cast<std::size_t>(size_of(dtype) / (is_complex ? 2 : 1));
        std::memcpy(&arg.bits_, number, size);
        if (is_complex) std::memcpy(&arg.imag_, static_cast<const char*>(number) + size, size);
        return arg;
    }
    template <Element T>
    static Arg typed(T number) {
        return typed(&number, dtype_of<T>());
    }

private:
    friend struct Internals;
    enum class Kind : std::uint8_t {
        number,
        typed_number,
        one_struct,
        range,
        array,
        reference,
        shape,
        progress,
        stream
    };

    Kind kind_;
    DType dtype_ = DType::float32;
    bool is_writable_ = false;
    const void* pointer_ = nullptr;
    /// A number's bits, a range's length, or a stream.
    std::uint64_t bits_ = 0;
    std::uint64_t imag_ = 0;
    std::string_view name_;
    const Struct* element_ = nullptr;
};

namespace detail {

template <class... Args>
std::array<Arg, sizeof...(Args)> arguments(Args&&... args) {
    constexpr bool are_all = (std::is_convertible_v<Args, Arg> && ...);
    static_assert(
        are_all,
        "a kernel takes numbers, fw::Arrays, and vectors, spans or arrays of numbers, of "
        "std::complex, or of structs; name a struct's fields with FLOPWISE_FIELDS(Type, a, b)");
    if constexpr (are_all) {
        return {Arg(std::forward<Args>(args))...};
    } else {
        std::terminate();
    }
}

}  // namespace detail

/// A function of one element, in the kernel language. Copies share their compiled code, and any
/// thread may call it. Each combination of device, types and layout is compiled on first use.
///
/// Arguments are the inputs in order, and then the outputs in order, the return value first.
/// An `inout` parameter is passed once, among the inputs.
class FLOPWISE_API Kernel {
public:
    /// Throws on any mistake in the text, and if the device named is absent.
    explicit Kernel(std::string text, const Options& options = {});
    /// The same for a syntax tree, as a binding makes of its own language's functions.
    explicit Kernel(ast::Module module, const Options& options = {});

    std::vector<std::string> inputs() const;
    /// In the order that `evaluate` returns them, each `inout` included.
    std::vector<std::string> outputs() const;
    /// Those that are among both, and are changed in place.
    std::vector<std::string> inouts() const;

    /// Runs it, and waits.
    template <class... Args>
    void operator()(Args&&... args) const {
        launch(std::forward<Args>(args)...).wait();
    }

    /// Returns at once if every array is on a GPU. With any in the host's memory, it waits.
    /// Launches on one device run in order, and a failure is thrown by the wait or the first read.
    template <class... Args>
    Event launch(Args&&... args) const {
        return launch_list(detail::arguments(std::forward<Args>(args)...));
    }

    /// Takes only the inputs, and returns new outputs, which are on a GPU if the inputs are.
    /// It waits when `launch` would.
    template <class... Args>
    std::vector<Array> evaluate(Args&&... args) const {
        return evaluate_list(detail::arguments(std::forward<Args>(args)...));
    }

    /// The same two, for arguments that are gathered at run time.
    Event launch_list(std::span<const Arg> args) const;
    std::vector<Array> evaluate_list(std::span<const Arg> args) const;

    // Moving would leave a kernel that is not one, so it copies.
    Kernel(const Kernel&) = default;
    Kernel& operator=(const Kernel&) = default;

private:
    friend struct Internals;
    explicit Kernel(std::shared_ptr<runtime::Kernel> kernel) : kernel_(std::move(kernel)) {}

    std::shared_ptr<runtime::Kernel> kernel_;
};

}  // namespace fw
