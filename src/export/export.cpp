#include "export/export.h"

#include <algorithm>
#include <list>

#include "codegen/source/targets.h"
#include "export/files.h"
#include "export/gpu_kernel.h"
#include "export/host_code.h"
#include "export/names.h"
#include "support/fail.h"
#include "support/file.h"
#include "support/stack.h"
#include "support/text.h"

namespace fw::emit {
namespace {

struct Platform {
    std::string_view name;
    Target (*target)();
    std::vector<File> (*files)(const Signature&, const Program&, const ExportOptions& options);
};

constexpr std::array<Platform, 4> platforms{{{"c", portable_cpu_target, c_files},
                                             {"gles", any_gles_target, gles_files},
                                             {"metal", codegen::source::metal_target, metal_files},
                                             {"web", any_webgpu_target, web_files}}};

std::vector<File> files_for(const runtime::Kernel& kernel, const ExportOptions& options) {
    const auto* platform = std::ranges::find(platforms, options.target, &Platform::name);
    if (platform == platforms.end()) {
        fail(ErrorKind::argument, "unknown target '{}'; the targets are {}", options.target,
             join(export_target_names()));
    }
    if (options.fma && options.target != "c")
        fail(ErrorKind::argument,
             "fma is an option of the target 'c'; a GPU's driver decides for itself");
    if (kernel.options().variant != "auto" && (options.target == "c" || options.target == "web"))
        fail(ErrorKind::argument, "the target '{}' has no variants; gles and metal have",
             options.target);
    require_export_name(options.name);
    const Target target = platform->target();
    const Signature signature(kernel, options, target);
    return platform->files(signature, program_for(signature, target), options);
}

}  // namespace

std::vector<std::string> export_target_names() {
    std::vector<std::string> names;
    for (const Platform& platform : platforms) names.emplace_back(platform.name);
    return names;
}

std::vector<std::string> write_files(const runtime::Kernel& kernel, const ExportOptions& options) {
    std::vector<File> files;
    with_deep_stack([&] { files = files_for(kernel, options); });

    const std::filesystem::path folder = options.folder.empty() ? "." : options.folder;
    std::error_code error;
    create_directories(folder, error);
    if (error)
        fail(ErrorKind::file, "cannot make the folder {}: {}", folder.string(), error.message());
    // No old file is replaced until all the new ones are written.
    std::vector<std::string> paths;
    std::list<AtomicFile> written;
    for (const File& file : files) {
        paths.push_back(folder / (options.name + file.extension));
        written.emplace_back(paths.back()).write(file.text);
    }
    for (AtomicFile& file : written) file.commit();
    return paths;
}

}  // namespace fw::emit
