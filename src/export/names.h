// Users' names and text, as they may stand in generated source.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace fw::emit {

/// Hands out identifiers that differ from each other, and mean nothing to C, C++, Objective-C,
/// their usual headers, or our own code.
class Identifiers {
public:
    /// As near to `wanted` as it can be.
    std::string add(std::string_view wanted);

private:
    std::set<std::string> taken_;
};

/// Throws unless exported code may be called that.
void require_export_name(const std::string& name);

/// A string literal that is only ASCII, and cannot end a page's script.
std::string c_string(std::string_view text);
std::string javascript_string(std::string_view text);
/// One for each line, which C joins.
std::string c_lines(std::string_view text);

}  // namespace fw::emit
