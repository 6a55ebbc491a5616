// The command's own description, for shells and for man.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace fw::cli {

/// For bash, zsh or fish.
std::string completion_script(const CLI::App& app, const std::string& shell);

std::string man_page(const CLI::App& app);

}  // namespace fw::cli
