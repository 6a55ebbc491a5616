// All that a benchmark found. The table, the JSON and the report are each made from this alone.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fw::bench {

struct Point {
    /// The elements of a map, or the side of a square matrix.
    std::int64_t size = 0;
    /// The median of one call.
    double seconds = 0;
    /// The distance between the quartiles, as a share of the median.
    double spread = 0;
    /// Of the arrays together.
    double bytes = 0;
    /// The share of the answer's elements that are not what was expected.
    double mismatched = 0;

    /// A few may differ by right, as at the edge of a fractal.
    bool is_wrong() const { return mismatched > 0.01; }
};

/// One way to do the job, at growing sizes.
struct Series {
    std::string device = {};
    /// Empty for flopwise's usual way.
    std::string method = {};
    bool has_transfers = false;
    std::vector<Point> points = {};
    /// Why it ended early.
    std::string note = {};

    std::string label() const;
    /// Null if it was not timed at that size, or was wrong.
    const Point* at(std::int64_t size) const;
};

struct VariantTime {
    std::string name;
    double seconds = 0;
};

struct Sweep {
    std::string device;
    std::int64_t size = 0;
    std::vector<VariantTime> variants = {};
};

/// Against a wider type.
struct Errors {
    std::string label;
    std::string output;
    double average_ulp = 0;
    double most_ulp = 0;
};

struct Study {
    std::string title = {};
    /// "map" or "matmul".
    std::string kind = {};
    /// The kernel, or what was multiplied.
    std::string text = {};
    std::vector<Series> series = {};
    std::vector<Sweep> tuning = {};
    std::vector<Errors> accuracy = {};

    bool is_matmul() const { return kind == "matmul"; }
    /// Those of any series, in rising order.
    std::vector<std::int64_t> sizes() const;
    /// The series that a map's ratios are taken to, or null.
    const Series* baseline() const;
};

struct Hardware {
    std::string id;
    std::string name;
    bool is_software = false;
    /// The bytes read and written in a second by the quickest copy in its memory, or 0.
    double bandwidth = 0;
};

struct Results {
    std::string version = {};
    std::vector<Hardware> devices = {};
    std::vector<Study> studies = {};
};

inline double gigaflops(const Point& product) {
    const auto side = static_cast<double>(product.size);
    return 2e-9 * side * side * side / product.seconds;
}

/// The size from which it is faster than the baseline at every size that both have.
std::optional<std::int64_t> crossover(const Series& series, const Series& baseline);

}  // namespace fw::bench
