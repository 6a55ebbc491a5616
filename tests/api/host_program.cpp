// A user's program: it links the shared library, and leaves main with handles alive.
#include <cstdlib>
#include <flopwise/flopwise.hpp>
#include <iostream>

namespace {

void require(bool holds, const char* what) {
    if (holds) return;
    std::cerr << "failed: " << what << '\n';
    std::_Exit(EXIT_FAILURE);
}

/// Constructed before any driver is loaded, and so destroyed after them all.
struct Globals {
    fw::Kernel line{"y = 2*x + 1"};
    std::vector<fw::Array> arrays;
    std::vector<fw::Event> events;

    ~Globals() {
        std::vector<float> y(1);
        line(std::vector<float>{3}, y);
        require(y[0] == 7, "a warm call from a global's destructor");
    }
} globals;  // NOLINT(cert-err58-cpp)

}  // namespace

/// Given device ids, it starts those first and in that order, since drivers share the process.
int main(int argc, char** argv) try {
    for (const char* id : std::span(argv, argc).subspan(1)) {
        try {
            const fw::Device device(id);
        } catch (const fw::Error&) {
            continue;
        }
        const fw::Array y =
            fw::Kernel("2 * x + sin(x - 1)", {.device = id}).evaluate(std::vector<float>{1})[0];
        require(y.to_vector<float>()[0] == 2, id);
    }
    const std::vector<float> xs{1, 2, 3};
    std::vector<float> ys(3);
    globals.line(xs, ys);
    require(ys == std::vector<float>{3, 5, 7}, "a call on vectors");

    for (const fw::Device& device : fw::Device::all()) {
        const fw::Array a = device.upload(xs);
        globals.line(a, a);
        require(a.to_vector<float>() == ys, "a call on device arrays");
        globals.arrays.push_back(a);
        globals.events.push_back(globals.line.launch(a, a));
    }
    try {
        const fw::Kernel wrong("y = x ^ 2");
        require(false, "an error is thrown");
    } catch (const fw::Error& error) {
        require(error.kind() == fw::ErrorKind::kernel, "an error crosses the library's boundary");
    }
} catch (const std::exception& error) {
    require(false, error.what());
}
