// Prints one of the conformance suite's random programs: random_programs KIND SEED
#include <cstdio>
#include <string>

#include "harness/random_program.h"

int main(int argc, char** argv) {
    using namespace fw::test;
    if (argc != 3) return 2;
    const std::string kind = argv[1];
    const auto seed = static_cast<std::uint32_t>(std::stoul(argv[2]));
    std::string text;
    if (kind == "plain") text = random_program(seed);
    if (kind == "reads" || kind == "scatters")
        text = random_program_with_arrays(seed, kind == "scatters");
    if (kind == "rounds") text = random_program_that_rounds(seed);
    if (kind == "structs") text = random_program_with_structs(seed, false);
    return text.empty() || std::fputs(text.c_str(), stdout) < 0 ? 1 : 0;
}
