#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace fw {

/// The type of an array's elements.
enum class DType : std::uint8_t {
    boolean,
    int8,
    uint8,
    int16,
    uint16,
    int32,
    uint32,
    int64,
    uint64,
    float16,
    /// The upper half of a float32.
    bfloat16,
    float32,
    float64,
    complex64,
    complex128,
    /// A struct, which a Struct describes.
    structure,
};

enum class Precision : std::uint8_t {
    precise,       ///< No reassociation, and every function within 4 ULP.
    fast,          ///< Hardware approximations, within the bounds in docs/accuracy.md.
    reproducible,  ///< As accurate as `precise`, with the same bits on every device.
};

/// How to multiply matrices. docs/matmul.md tells what each promises, and which devices have it.
enum class Method : std::uint8_t { automatic, naive, transposed, tiled, vendor, split };

/// The length of each axis, outermost first.
using Shape = std::vector<std::int64_t>;

/// The layout of a struct, as an array's element.
struct Struct {
    struct Field {
        /// A field within a field is called "outer.inner".
        std::string name;
        DType dtype = DType::float32;
        /// In bytes, and a multiple of the size of its numbers.
        std::int64_t offset = 0;
        /// If it is an array. Its strides are in bytes, or empty for C order.
        Shape shape = {};    // NOLINT(readability-redundant-member-init): may be left out
        Shape strides = {};  // NOLINT(readability-redundant-member-init)

        bool operator==(const Field&) const = default;
    };

    std::vector<Field> fields;
    /// In bytes.
    std::int64_t size = 0;

    bool operator==(const Struct&) const = default;
};

/// What a reduction is along: `fw::sum(x, fw::Along{{-1}, true})`.
struct Along {
    /// By default, all.
    std::vector<int> axes = {};  // NOLINT(readability-redundant-member-init): may be left out
    bool keeps_axes = false;
};

/// How to compile a kernel.
struct Options {
    /// "auto", or a device's id such as "cpu" or "cuda:1".
    std::string device = "auto";
    Precision precision = Precision::precise;
    /// float32 or float64, for all of a formula's floats, and for its integer outputs that are not
    /// casts, counts or places. By default each operation's operands decide.
    std::optional<DType> dtype = std::nullopt;
    /// The function that is the kernel. By default it is the last one.
    std::string entry = {};  // NOLINT(readability-redundant-member-init): may be left out
    /// How a GPU runs it. "auto" tunes it little by little as it is used, "tune" races every way on
    /// the first call, and a name such as "elements=4,group=256" pins one.
    std::string variant = "auto";
    /// What error messages call the text, such as its file's name.
    std::string name = "kernel";
    /// The names that a formula assigns which are its outputs, in order. By default, all that do
    /// not start with '_'.
    std::vector<std::string> outputs = {};  // NOLINT(readability-redundant-member-init)
};

/// How to compute alpha * a b + beta * c.
struct MatmulOptions {
    /// "auto", or a device's id such as "cpu" or "cuda:1".
    std::string device = "auto";
    Precision precision = Precision::precise;
    Method method = Method::automatic;
    /// As in BLAS, a factor of 0 means that its arrays are not read, even for NaNs.
    double alpha = 1;
    double beta = 0;
    /// "auto" races the ways that the method allows little by little, as a size of product is used.
    /// "tune" races them all on the first call, and a name such as "tiled,64x64x8,8x8" pins one.
    std::string variant = "auto";
    /// Another library's CUstream, in whose order the product runs, as for an OnStream.
    std::uintptr_t stream = 0;
};

/// NumPy's name for the type.
constexpr std::string_view name_of(DType type) {
    constexpr std::array names{
        "bool",   "int8",    "uint8",    "int16",   "uint16",  "int32",     "uint32",     "int64",
        "uint64", "float16", "bfloat16", "float32", "float64", "complex64", "complex128", "struct"};
    return names[static_cast<std::size_t>(type)];
}

constexpr std::string_view name_of(Precision precision) {
    constexpr std::array names{"precise", "fast", "reproducible"};
    return names[static_cast<std::size_t>(precision)];
}

/// Bytes per element. A struct's are in its Struct.
constexpr int size_of(DType type) {
    constexpr std::array sizes{1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 8, 16, 0};
    return sizes[static_cast<std::size_t>(type)];
}

/// A C++ type that an array can hold.
template <class T>
concept Element = std::is_arithmetic_v<T> && !std::is_same_v<std::remove_cv_t<T>, long double>;

template <class T>
concept ComplexElement = std::is_same_v<std::remove_cv_t<T>, std::complex<float>> ||
                         std::is_same_v<std::remove_cv_t<T>, std::complex<double>>;

template <ComplexElement T>
constexpr DType dtype_of() {
    return sizeof(T) == size_of(DType::complex64) ? DType::complex64 : DType::complex128;
}

template <Element T>
constexpr DType dtype_of() {
    using enum DType;
    if (std::is_same_v<std::remove_cv_t<T>, bool>) return boolean;
    if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? float32 : float64;
    switch (sizeof(T)) {
        case 1: return std::is_signed_v<T> ? int8 : uint8;
        case 2: return std::is_signed_v<T> ? int16 : uint16;
        case 4: return std::is_signed_v<T> ? int32 : uint32;
        default: return std::is_signed_v<T> ? int64 : uint64;
    }
}

}  // namespace fw
