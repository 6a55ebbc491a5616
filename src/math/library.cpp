#include "math/library.h"

#include <fmt/format.h>

#include <map>
#include <memory>

#include "lang/program.h"
#include "math/sources.h"
#include "support/process.h"

namespace fw::math {
namespace {

struct Library {
    std::unique_ptr<lang::Program> program;
    std::map<std::string, ir::Function> translated;
};

Library& library_for(ir::Type type, Hardware hardware) {
    Library& library =
        immortal<std::map<std::pair<ir::Type, Hardware>, Library>>()[{type, hardware}];
    if (!library.program) {
        library.program = std::make_unique<lang::Program>(
            "math library",
            fmt::format("#define HAS_FMA {:d}\n#define RSQRT_GUESS_BITS {}\n{}{}", hardware.has_fma,
                        hardware.rsqrt_guess_bits,
                        type == ir::Type::float32 ? float_source : double_source, shared_source));
    }
    return library;
}

}  // namespace

const ir::Function& implementation(ir::Op op, ir::Type type, bool fast, Hardware hardware) {
    const SetupLock lock;
    Library& library = library_for(type, hardware);
    std::string name = fmt::format("fast_{}", info(op).name);
    if (!fast || !library.program->has_function(name)) {
        name = fmt::format("precise_{}", info(op).name);
    }
    if (!library.translated.contains(name)) {
        library.translated.emplace(name, library.program->translate_library(name));
    }
    return library.translated.at(name);
}

}  // namespace fw::math
