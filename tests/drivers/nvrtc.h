#pragma once

#include "harness/harness.h"

namespace fw::test {

inline bool has_nvrtc() {
    return !fails(ErrorKind::device, "", [] { Device("simulated"); });
}

#define SKIP_WITHOUT_NVRTC() \
    if (!has_nvrtc() && !is_required("simulated")) GTEST_SKIP() << "there is no NVRTC"

}  // namespace fw::test
