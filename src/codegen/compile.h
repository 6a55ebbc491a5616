// From a kernel's IR to its source for a target, through every pass.
#pragma once

#include "codegen/target.h"

namespace fw::codegen {

/// Gives the parameters the variant's types, which is all that an interpreter needs. Throws, with
/// the way out, if the target lacks something.
Code bind(const ir::Function& function, const Variant& variant, const Target& target);

/// That, and then the passes that all tunings have in common.
Code specialize(const ir::Function& function, const Variant& variant, const Target& target);

/// Finishes specialised code in one of the generator's tunings, and writes its source.
Code compile(Code code, const Tuning& tuning, const Target& target);

/// The one that Options::variant pins, or else the first, which is the likeliest. Throws if
/// `owner`, a device or a language, has none of that name.
const Tuning& choose_tuning(std::span<const Tuning> tunings, std::string_view choice,
                            std::string_view owner);

/// All of that, in the likeliest tuning.
Code compile(const ir::Function& function, const Variant& variant, const Target& target);

}  // namespace fw::codegen
