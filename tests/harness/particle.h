#pragma once

#include <flopwise/flopwise.hpp>

namespace fw::test {

struct Origin {
    std::int16_t source;
    bool is_new;

    bool operator==(const Origin&) const = default;
};
FLOPWISE_FIELDS(Origin, source, is_new)

/// With padding, a nested struct, and a field that kernels are not told of.
struct Particle {
    std::array<float, 3> position;
    float mass;
    Origin origin;
    int secret;

    bool operator==(const Particle&) const = default;
};
FLOPWISE_FIELDS(Particle, position, mass, origin)

inline std::vector<Particle> two_particles() {
    return {{{1, 2, 3}, 4, {5, true}, 6}, {{-1, -2, -3}, 8, {7, false}, 9}};
}

}  // namespace fw::test
