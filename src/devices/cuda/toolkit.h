#pragma once

#include <string_view>
#include "support/shared_library.h"

namespace fw::devices::cuda {

/// The newest major version of CUDA that serves a compute capability, such as 90, on that driver.
int newest_major_for(int architecture, int driver_major);

/// What pip must be asked for, to get a package such as "nvidia-cublas" for that major version.
std::string package_for(std::string_view package, int major);

/// One of CUDA's libraries, such as "nvrtc", of a major version that the driver can run, unless the
/// environment variable names a file. Throws a device error that names the package to install.
SharedLibrary find_in_toolkit(std::string_view name, int newest_major, const char* variable,
                              std::string_view package);

}  // namespace fw::devices::cuda
