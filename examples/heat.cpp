// A thousand steps of heat.fw, with the plate kept on the device. Prints its middle row.
//   example_heat examples/heat.fw cuda
#include <flopwise/flopwise.hpp>
#include <fstream>
#include <iostream>
#include <sstream>

int main(int argc, char** argv) try {
    if (argc != 3) throw std::invalid_argument("usage: example_heat heat.fw DEVICE");
    std::ostringstream text;
    text << std::ifstream(argv[1]).rdbuf();
    const fw::Kernel diffuse(text.str());
    const fw::Device device(argv[2]);

    constexpr std::int64_t side = 48;
    std::vector<float> plate(side * side);
    plate[side * (side / 2) + side / 4] = 1000;
    fw::Array now = device.upload(plate).reshaped({side, side});
    fw::Array next = device.empty({side, side}, fw::DType::float32);
    for (int step = 0; step < 1000; ++step) {
        diffuse.launch(now, 0.2, next);  // Nothing waits, and nothing is copied.
        std::swap(now, next);
    }
    for (const float heat : now.slice(0, side / 2, 1).to_vector<float>()) std::cout << heat << '\n';
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
