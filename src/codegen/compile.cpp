#include "codegen/compile.h"

#include <algorithm>

#include "codegen/requirements.h"
#include "ir/analysis.h"
#include "support/fail.h"
#include "support/fp_mode.h"
#include "support/text.h"

namespace fw::codegen {

Code bind(const ir::Function& function, const Variant& variant, const Target& target) {
    require_operations(target, function, variant);
    Code code{lower::bind_storage(function, variant.bindings), variant};
    // What is never touched need not be moved, or even be of a type that the device has.
    const std::vector<bool> used = used_parameters(code.function);
    for (std::size_t i = 0; i < used.size(); ++i) {
        if (!used[i]) code.variant.bindings[i].access = Access::scalar;
    }
    require_types(target, code);
    return code;
}

Code specialize(const ir::Function& function, const Variant& variant, const Target& target) {
    Code code = bind(function, variant, target);
    code.function = lower::for_target(code.function, target.traits, variant.is_reproducible);
    return code;
}

Code compile(Code code, const Tuning& tuning, const Target& target) {
    const IeeeMode mode;
    code.variant.tuning = tuning;
    target.generator->finish(code);
    verify(code.lockstep ? *code.lockstep : code.function);
    code.source = target.generator->write(code, target);
    return code;
}

const Tuning& choose_tuning(std::span<const Tuning> tunings, std::string_view choice,
                            std::string_view owner) {
    if (choice == "auto" || choice == "tune") return tunings.front();
    const auto named = std::ranges::find(tunings, choice, &Tuning::name);
    if (named != tunings.end()) return *named;
    std::vector<std::string> names;
    for (const Tuning& tuning : tunings) names.push_back(fmt::format("'{}'", tuning.name()));
    fail(ErrorKind::argument,
         "{} has no variant '{}' of this kernel; it has {}, besides 'auto' and 'tune'", owner,
         choice, join(names));
}

Code compile(const ir::Function& function, const Variant& variant, const Target& target) {
    const Code code = specialize(function, variant, target);
    return compile(code, target.generator->tunings(code, target)[0], target);
}

}  // namespace fw::codegen
