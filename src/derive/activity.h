#pragma once

#include <span>

#include "ir/function.h"

namespace fw::derive {

/// Finds the floats that depend on some sources, and that some results depend on. Only those need
/// derivatives.
class Activity {
public:
    /// Values, and parameters.
    struct Ends {
        ir::Values values = {};
        std::vector<std::uint32_t> parameters = {};
    };
    /// The second parameter is computed from the first, outside the function.
    using Link = std::pair<std::uint32_t, std::uint32_t>;

    Activity(const ir::Function& function, const Ends& sources, const Ends& results,
             std::span<const Link> links = {});

    /// A store, a write or an output is active if what it moves is, and will be needed.
    bool operator[](ir::Value value) const { return is_active_[static_cast<std::size_t>(value)]; }
    bool of_parameter(std::uint32_t i) const { return is_active_[first_parameter_ + i]; }
    bool of_local(std::uint32_t i) const { return is_active_[first_local_ + i]; }

    /// Those among them.
    ir::Values among(std::span<const ir::Value> values) const;

private:
    std::size_t first_parameter_;
    std::size_t first_local_;
    std::vector<bool> is_active_;
};

/// Of an active value's derivative. A float16 is held as its bits.
constexpr ir::Type slope_type(ir::Type type) {
    return is_float(type) ? type : ir::Type::float32;
}

}  // namespace fw::derive
