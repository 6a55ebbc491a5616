// Makes Debian's glslang like one that was built without SPIRV-Tools, which would be an eighth of
// the wheel. flopwise asks for no optimising or disassembly, and never reads the validator's log.
#include <iosfwd>
#include <vector>

namespace spv {
class SpvBuildLogger;
}

namespace glslang {

class TIntermediate;
struct SpvOptions;
using Words = std::vector<unsigned>;

void SpirvToolsValidate(const TIntermediate&, Words&, spv::SpvBuildLogger*, bool) {}
void SpirvToolsTransform(const TIntermediate&, Words&, spv::SpvBuildLogger*, const SpvOptions*) {}
void SpirvToolsStripDebugInfo(const TIntermediate&, Words&, spv::SpvBuildLogger*) {}
void SpirvToolsDisassemble(std::ostream&, const Words&) {}

}  // namespace glslang
