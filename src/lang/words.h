// Comparisons of a text column with a string, such as kind == "call", in terms of numbers.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace fw::lang {

struct NumberedWords {
    /// With each string replaced by its place in its column's list.
    std::string text;
    std::map<std::string, std::vector<std::string>, std::less<>> by_column;
};

/// A function is left as it is. Throws if such a column is also used as a number.
NumberedWords number_words(const std::string& name, const std::string& text);

}  // namespace fw::lang
