// Prints the simulator's methods, one to a line.
#include <fmt/format.h>

#include "metal/simulator/simulator.h"

int main() {
    for (const auto& [method, encoding] : fw::test::metal::declared_methods())
        fmt::print("{} {} {}\n", method.first, method.second, encoding);
}
