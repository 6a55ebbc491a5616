#pragma once

#include <memory>
#include "devices/multiplier.h"

namespace fw::devices::cpu {

/// The first BLAS that is installed, or the one that FLOPWISE_BLAS names.
std::unique_ptr<Multiplier> load_cblas();

}  // namespace fw::devices::cpu
