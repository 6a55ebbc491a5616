// Balls that bounce, as an ordinary vector of structs. Prints the last one's place after a second.
//   example_particles cuda
#include <flopwise/flopwise.hpp>
#include <iostream>

namespace {

struct Particle {
    float position[3];  // NOLINT(modernize-avoid-c-arrays)
    float velocity[3];  // NOLINT(modernize-avoid-c-arrays)
    int bounces;
};
FLOPWISE_FIELDS(Particle, position, velocity, bounces)

}  // namespace

int main(int argc, char** argv) try {
    const fw::Kernel step(R"(
        struct Particle { vec3 position, velocity; int bounces; };

        void step(inout Particle p, float dt) {
            p.velocity.y -= 9.81 * dt;
            p.position += p.velocity * dt;
            if (p.position.y < 0 && p.velocity.y < 0) {
                p.velocity.y *= -0.8;
                p.bounces++;
            }
        })",
                          {.device = argc > 1 ? argv[1] : "auto"});

    std::vector<Particle> particles;
    for (int i = 1; i <= 1000; ++i)
        particles.push_back({{0, static_cast<float>(i) / 1000, 0}, {1, 0, 2}, 0});
    for (int tick = 0; tick < 100; ++tick) step(particles, 0.01);

    const auto [x, y, z] = particles.back().position;
    std::cout << x << ' ' << y << ' ' << z << ' ' << particles.back().bounces << '\n';
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
