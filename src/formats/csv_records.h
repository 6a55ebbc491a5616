// Cutting the text of a table into rows and cells.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fw::formats {

/// Without the spaces around it, and with any quotes still on.
struct Cell {
    std::string_view raw;

    bool is_quoted() const { return raw.size() >= 2 && raw.front() == '"' && raw.back() == '"'; }
    /// Within any quotes.
    std::string_view content() const;
    /// As UTF-8, with doubled quotes undone.
    std::string text() const;
};

class Records {
public:
    /// A space as the separator stands for any run of spaces and tabs.
    Records(std::string_view text, std::size_t start, char separator)
        : text_(text), at_(start), separator_(separator) {}

    /// Passes over rows that have nothing in them. False at the end.
    bool next();
    const std::vector<Cell>& cells() const { return cells_; }
    /// Whether the row has a quote that is never closed, and so took all that was left.
    bool is_unclosed() const { return is_unclosed_; }

    /// Where the row starts, and where it has ended.
    std::size_t start() const { return start_; }
    std::size_t end() const { return at_; }

private:
    bool is_padding(char letter) const {
        return letter == ' ' || (letter == '\t' && separator_ != '\t');
    }
    void skip_quoted();
    std::size_t end_of_cell(std::size_t at) const;
    /// False if it was the row's last.
    bool take_cell();

    std::string_view text_;
    std::size_t at_;
    std::size_t start_ = 0;
    char separator_;
    bool is_unclosed_ = false;
    std::vector<Cell> cells_;
};

/// The line ends in it, of any kind.
std::size_t count_line_ends(std::string_view text);

}  // namespace fw::formats
