// Prints the back end's messages and constants, one to a line.
#include <fmt/format.h>

#include "devices/metal/api.h"

int main() {
    using namespace fw::devices::metal;
#define PRINT_MESSAGE(name, receiver, selector, ...)                                          \
    fmt::print("message {} {} {} {:d}\n", #receiver, selector, Message<__VA_ARGS__>::types(), \
               Message<__VA_ARGS__>::is_retained);
#define PRINT_CONSTANT(name, value) fmt::print("constant {} {}\n", #name, name);
    FW_METAL_MESSAGES(PRINT_MESSAGE)
    FW_METAL_CONSTANTS(PRINT_CONSTANT)
}
