// Results, for people and for programs.
#pragma once

#include "bench/results.h"

namespace fw::bench {

/// Sentences such as "cuda:0 wins from 65,536 elements".
std::vector<std::string> verdicts(const Study& study, const std::vector<Hardware>& devices);

/// What all the studies come to: whether a GPU is worth using, or which product is fastest.
std::string overall_verdict(const Results& results);

/// A header row, and a row for each series, with a column for each size.
std::vector<std::vector<std::string>> time_cells(const Study& study);

/// Tables and verdicts, for a terminal.
std::string as_text(const Results& results);

/// One page that needs nothing else.
std::string as_html(const Results& results);

std::string as_json(const Results& results);
/// Throws, naming the cause, unless it is what `as_json` writes.
Results from_json(const std::string& text);

/// "2^16", or "1,000".
std::string size_text(std::int64_t size);

}  // namespace fw::bench
