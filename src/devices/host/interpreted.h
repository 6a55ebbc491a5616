#pragma once

#include "devices/device.h"

namespace fw::devices {

/// A program that runs the code in the IR interpreter.
std::unique_ptr<Program> interpret(const Code& code);

}  // namespace fw::devices
