#include "cli/values.h"

#include <charconv>
#include <cmath>
#include <cstring>
#include <random>

#include "devices/host/host_device.h"
#include "formats/mapped_array.h"
#include "runtime/memory/structs.h"
#include "support/fail.h"
#include "support/numbers.h"
#include "support/text.h"

namespace fw::cli {
namespace {

using runtime::Array;

template <class T>
std::optional<Scalar> read_as(std::string_view text) {
    T value{};
    const auto [stop, error] = parse_number(text, value);
    const bool is_whole_text = error == std::errc() && stop == text.data() + text.size();
    return is_whole_text ? std::optional(Scalar::of(value)) : std::nullopt;
}

/// Whole numbers stay exact, even beyond 2^53.
std::optional<Scalar> read_number(std::string_view text) {
    text = trimmed(text);
    if (text == "true" || text == "True") return Scalar::of(true);
    if (text == "false" || text == "False") return Scalar::of(false);
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    const auto whole =
        text.starts_with('-') ? read_as<std::int64_t>(text) : read_as<std::uint64_t>(text);
    // -0 is not 0.
    return whole && (whole->bits != 0 || !text.starts_with('-')) ? whole : read_as<double>(text);
}

/// As Python writes it: 2j, 1-2.5j or (1+2j).
std::optional<std::array<Scalar, 2>> read_complex(std::string_view text) {
    text = trimmed(text);
    if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
    if (!text.ends_with('j')) return std::nullopt;
    text.remove_suffix(1);
    for (std::size_t sign = 0; sign != std::string_view::npos;
         sign = text.find_first_of("+-", sign + 1)) {
        const auto real = sign == 0 ? Scalar::of(0.0) : read_number(text.substr(0, sign));
        const auto imag = read_number(text.substr(sign));
        if (real && imag) return {{Scalar::of(real->as_double()), Scalar::of(imag->as_double())}};
    }
    return std::nullopt;
}

Scalar number_in(std::string_view text) {
    const auto number = read_number(text);
    if (!number) fail(ErrorKind::argument, "'{}' is not a number", trimmed(text));
    return *number;
}

/// A new array whose elements, in C order, come from `next`.
Array filled(DType type, const Axes& shape, FunctionRef<Scalar(std::int64_t)> next) {
    Array array = formats::allocate_anywhere(type, shape);
    for (std::int64_t i = 0, count = array.count(); i < count; ++i) {
        const Scalar number = next(i);
        const auto element = number.to(type);
        if (!element) fail(ErrorKind::argument, "{} cannot hold {}", name_of(type), number.text());
        element->store(devices::host_pointer(array.origin + i * size_of(type)));
    }
    return array;
}

/// Whole numbers keep a type of their own where the one that is wanted would change them.
DType type_for(std::span<const Scalar> numbers, DType wanted) {
    const auto all_fit = [&](DType type) {
        return std::ranges::all_of(numbers, [&](const Scalar& number) {
            const std::optional<Scalar> held = number.to(type);
            const std::optional<Scalar> back = held ? held->to(number.type) : std::nullopt;
            return back && back->bits == number.bits;
        });
    };
    const auto is_bool = [](const Scalar& number) { return number.type == DType::boolean; };
    if (!numbers.empty() && std::ranges::all_of(numbers, is_bool)) return DType::boolean;
    if ((wanted != DType::float64 && wanted != DType::boolean) || all_fit(wanted)) return wanted;
    return all_fit(DType::int64) ? DType::int64 : (all_fit(DType::uint64) ? DType::uint64 : wanted);
}

class ListParser {
public:
    explicit ListParser(std::string_view text) : rest_(text) {}

    Array parse(DType type) {
        while (trimmed(rest_.substr(depth_end())).starts_with('[')) shape_.push_back(-1);
        list(0);
        if (!trimmed(rest_).empty())
            fail(ErrorKind::argument, "'{}' follows the list", trimmed(rest_));
        if (imaginary_.empty())
            return filled(type_for(numbers_, type), shape_,
                          [&](std::int64_t i) { return numbers_[i]; });
        imaginary_.resize(numbers_.size(), Scalar::of(0.0));
        shape_.push_back(2);
        Array parts = filled(DType::float64, shape_, [&](std::int64_t i) {
            return (i % 2 == 0 ? numbers_ : imaginary_)[i / 2];
        });
        parts.element = runtime::struct_for(DType::complex128);
        return parts;
    }

private:
    /// Just past the opening brackets counted so far.
    std::size_t depth_end() const {
        std::size_t at = 0;
        for (int i = 0; i < shape_.size(); ++i) at = rest_.find('[', at) + 1;
        return at;
    }

    bool accept(char symbol) {
        rest_ = trimmed(rest_);
        if (!rest_.starts_with(symbol)) return false;
        rest_.remove_prefix(1);
        return true;
    }

    void add(std::string_view item) {
        const auto parts = read_complex(item);
        if (parts) imaginary_.resize(numbers_.size(), Scalar::of(0.0));
        if (parts) imaginary_.push_back((*parts)[1]);
        numbers_.push_back(parts ? (*parts)[0] : number_in(item));
    }

    void list(int axis) {
        const auto ragged = [] {
            fail(ErrorKind::argument, "the rows of the list differ in length");
        };
        if (!accept('[')) ragged();
        std::int64_t length = 0;
        for (; !accept(']'); ++length) {
            if (rest_.empty()) fail(ErrorKind::argument, "the list has no closing ']'");
            if (axis + 1 < shape_.size()) {
                list(axis + 1);
            } else {
                if (rest_.starts_with('[')) ragged();
                const std::string_view item = rest_.substr(0, rest_.find_first_of(",]"));
                add(item);
                rest_.remove_prefix(item.size());
            }
            accept(',');
        }
        if (shape_[axis] >= 0 && shape_[axis] != length) ragged();
        shape_[axis] = length;
    }

    std::string_view rest_;
    Axes shape_;
    std::vector<Scalar> numbers_;
    /// As far as the last complex number.
    std::vector<Scalar> imaginary_;
};

/// Whether the type tells apart all values from `low` to `high` that are `step` apart.
bool resolves(DType type, double low, double high, double step) {
    if (!is_float(type) || step == 0) return true;
    const Scalar largest = *Scalar::of(std::max(std::abs(low), std::abs(high))).to(type);
    return Scalar{type, largest.bits + 1}.as_double() - largest.as_double() <= std::abs(step);
}

/// Nothing unless the ends and the step are whole.
std::optional<Array> whole_linspace(Scalar low, Scalar high, DType type, const Axes& shape) {
    const std::int64_t last = std::max<std::int64_t>(count_elements(shape.all()) - 1, 1);
    const auto first = low.to(DType::int64);
    const auto end = high.to(DType::int64);
    const Int128 span = first && end ? Int128{end->as_signed()} - first->as_signed() : 0;
    if (span == 0 || span % last != 0) return std::nullopt;
    return filled(type, shape, [&](std::int64_t i) {
        return Scalar::of(static_cast<std::int64_t>(first->as_signed() + span / last * i));
    });
}

Array linspace(Scalar first, Scalar end, DType type, const Axes& shape) {
    const double low = first.as_double();
    const double high = end.as_double();
    const std::int64_t last = count_elements(shape.all()) - 1;
    const double step = last > 0 ? (high - low) / static_cast<double>(last) : 0;
    if (!resolves(type, low, high, step)) type = DType::float64;
    const bool are_merged =
        !resolves(type, low, high, step) || (last > 0 && low == high && first.text() != end.text());
    if (is_integer(type) || are_merged) {
        if (auto exact = whole_linspace(first, end, is_integer(type) ? type : DType::int64, shape))
            return std::move(*exact);
    }
    if (are_merged)
        fail(ErrorKind::argument, "the steps are too small for float64 to tell the values apart");
    return filled(type, shape, [&](std::int64_t i) {
        return Scalar::of(i == last && i > 0 ? high : static_cast<double>(i) * step + low);
    });
}

/// In [low, high), and the same for the same name on every machine.
Array uniform(double low, double high, const Wanted& wanted, const Axes& shape) {
    constexpr double fewest_values = 4096;
    const DType type = resolves(wanted.generated_type, low, high, (high - low) / fewest_values)
                           ? wanted.generated_type
                           : DType::float64;
    std::seed_seq seed(wanted.name.begin(), wanted.name.end());
    std::mt19937_64 generator(seed);
    return filled(type, shape, [&](std::int64_t) {
        // Rounding to the type can land outside the range.
        for (int tries = 0; tries < 1000; ++tries) {
            const double drawn =
                low + (high - low) * std::ldexp(static_cast<double>(generator() >> 11), -53);
            const Scalar exact = Scalar::of(is_float(type) ? drawn : std::floor(drawn));
            const Scalar rounded = exact.to(type).value_or(exact);
            if (rounded.as_double() >= low && rounded.as_double() < high) return rounded;
        }
        fail(ErrorKind::argument, "no {} lies from {} up to {}", name_of(type), low, high);
    });
}

std::optional<Array> generate(std::string_view text, const Wanted& wanted) {
    const std::vector<std::string_view> parts = split(text, ':');
    const bool is_zeros = parts[0] == "zeros";
    if (!is_zeros && parts[0] != "linspace" && parts[0] != "uniform") return std::nullopt;
    if (parts.size() != (is_zeros ? 2 : 4)) {
        fail(ErrorKind::argument, "write it as {}:{}", parts[0], is_zeros ? "SHAPE" : "LO:HI:N");
    }
    const Axes shape = parse_shape(parts.back());
    if (is_zeros)
        return filled(wanted.generated_type, shape, [](std::int64_t) { return Scalar::of(0); });
    const double low = number_in(parts[1]).as_double();
    const double high = number_in(parts[2]).as_double();
    if (!std::isfinite(high - low)) fail(ErrorKind::argument, "the range must be finite");
    return parts[0] == "linspace"
               ? linspace(number_in(parts[1]), number_in(parts[2]), wanted.generated_type, shape)
               : uniform(low, high, wanted, shape);
}

[[noreturn]] void refuse_value(std::string_view text) {
    const std::vector<std::string> generators{"zeros", "linspace", "uniform"};
    fail(ErrorKind::argument,
         "'{}' is not a number, a [list], a file, zeros:SHAPE, linspace:LO:HI:N or "
         "uniform:LO:HI:N{}",
         text, did_you_mean(text.substr(0, text.find(':')), generators));
}

}  // namespace

runtime::Argument parse_value(std::string_view text, const Wanted& wanted) try {
    text = trimmed(text);
    if (const auto number = read_number(text)) return {.number = number};
    if (const auto parts = read_complex(text)) return {.number = (*parts)[0], .imag = (*parts)[1]};
    if (text.starts_with('[')) return {.array = ListParser(text).parse(wanted.list_type)};
    if (auto array = generate(text, wanted)) return {.array = std::move(*array)};
    refuse_value(text);
} catch (const Error& error) {
    fail(error.kind(), "the input '{}': {}", wanted.name, error.what());
}

Axes parse_shape(std::string_view text) {
    Axes shape;
    for (const std::string_view part : split(text, ',')) {
        const auto number = read_number(part);
        const auto length = number ? number->to(DType::int64) : std::nullopt;
        if (!length || length->as_signed() < 0) {
            fail(ErrorKind::argument,
                 "'{}' is not a shape; write whole lengths, as in 1e6 or 1080,1920", trimmed(text));
        }
        shape.push_back(length->as_signed());
    }
    return shape;
}

}  // namespace fw::cli
