// What each target of `export` writes.
#pragma once

#include "export/program.h"

namespace fw::emit {

struct File {
    /// What follows the exported name.
    std::string extension;
    std::string text;
};

// Each throws if its target cannot run the program.
std::vector<File> c_files(const Signature& signature, const Program& program,
                          const ExportOptions& options);
std::vector<File> gles_files(const Signature& signature, const Program& program,
                             const ExportOptions& options);
std::vector<File> metal_files(const Signature& signature, const Program& program,
                              const ExportOptions& options);
std::vector<File> web_files(const Signature& signature, const Program& program,
                            const ExportOptions& options);

/// The comment that starts each file.
std::string banner_for(const Signature& signature);

/// For a comment, as in "in: float32, [n, 3]".
std::string describe(const Signature& signature, const Program& program, const Argument& argument);

}  // namespace fw::emit
