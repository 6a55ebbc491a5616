#include "math/library.h"

#include <fmt/format.h>

#include <map>
#include <memory>

#include "lang/unit.h"
#include "math/sources.h"
#include "support/fail.h"
#include "support/process.h"

namespace fw::math {
namespace {

struct Library {
    std::unique_ptr<lang::Unit> program;
    std::map<std::string, ir::Function> translated;
};

Library& library_for(ir::Type type, Hardware hardware) {
    Library& library =
        immortal<std::map<std::pair<ir::Type, Hardware>, Library>>()[{type, hardware}];
    if (!library.program) {
        library.program = std::make_unique<lang::Unit>(
            "math library",
            fmt::format("#define HAS_FMA {:d}\n#define RSQRT_GUESS_BITS {}\n#define "
                        "EMULATES_SUBNORMALS {:d}\n{}{}",
                        hardware.has_fma, hardware.rsqrt_guess_bits, hardware.emulates_subnormals,
                        type == ir::Type::float32 ? float_source : double_source, shared_source));
    }
    return library;
}

}  // namespace

const ir::Function* find_function(std::string_view prefix, std::string_view name, ir::Type type,
                                  Hardware hardware) {
    const SetupLock lock;
    Library& library = library_for(type, hardware);
    const std::string whole = fmt::format("{}_{}", prefix, name);
    if (!library.program->has_function(whole)) return nullptr;
    if (!library.translated.contains(whole))
        library.translated.emplace(whole, library.program->translate_library(whole));
    return &library.translated.at(whole);
}

const ir::Function& implementation(ir::Op op, ir::Type type, bool fast, Hardware hardware) {
    const ir::Function* found =
        fast ? find_function("fast", info(op).name, type, hardware) : nullptr;
    if (found == nullptr) found = find_function("precise", info(op).name, type, hardware);
    if (found == nullptr) internal_error(fmt::format("the library has no {}", info(op).name));
    return *found;
}

}  // namespace fw::math
