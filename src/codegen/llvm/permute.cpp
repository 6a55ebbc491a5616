#include "codegen/llvm/permute.h"

#include <bit>
#include <numeric>

namespace fw::codegen::llvm {
namespace {

class ShuffleNetwork {
public:
    ShuffleNetwork(Writer& out, const std::string& element, int length,
                   std::span<const std::string> sources, std::vector<int> wanted)
        : out_(out),
          type_(vector_type(element, length)),
          length_(length),
          sources_(sources),
          wanted_(std::move(wanted)) {}

    std::string result(int number) {
        const Range all{0, static_cast<int>(std::bit_ceil(sources_.size()))};
        return shuffled({number, 1}, all).name;
    }

private:
    /// Of vectors. The count is a power of two, and the first is a multiple of it.
    struct Range {
        int first;
        int count;

        auto operator<=>(const Range&) const = default;
    };

    /// A vector, and which lane of the sources is in each of its own.
    struct Mixture {
        std::string name = "poison";
        std::vector<int> lanes = {};
    };

    std::vector<int> lanes_for(Range results, Range sources) const {
        std::vector<int> lanes;
        const int end =
            std::min<int>((results.first + results.count) * length_, std::ssize(wanted_));
        for (int i = results.first * length_; i < end; ++i) {
            const int source = wanted_[i] / length_ - sources.first;
            if (source >= 0 && source < sources.count) lanes.push_back(wanted_[i]);
        }
        return lanes;
    }

    /// One that has all that those results need of those sources.
    Mixture holding(Range results, Range sources) {
        if (lanes_for(results, sources).empty()) return {};
        if (sources.count == 1) {
            Mixture source{sources_[sources.first], std::vector<int>(length_)};
            std::iota(source.lanes.begin(), source.lanes.end(), sources.first * length_);
            return source;
        }
        if (sources.first + sources.count / 2 >= std::ssize(sources_))
            return holding(results, {sources.first, sources.count / 2});
        while (std::int64_t{results.count} * length_ < std::ssize(wanted_)) {
            const Range twice{results.first & -(2 * results.count), 2 * results.count};
            if (std::ssize(lanes_for(twice, sources)) > length_) break;
            results = twice;
        }
        const auto [known, is_new] = made_.try_emplace({results, sources});
        if (is_new) known->second = shuffled(results, sources);
        return known->second;
    }

    Mixture shuffled(Range results, Range sources) {
        const int half = std::max(sources.count / 2, 1);
        Mixture a = holding(results, {sources.first, half});
        const Mixture b =
            sources.count > 1 ? holding(results, {sources.first + half, half}) : Mixture();
        std::vector<int> lanes = lanes_for(results, sources);
        if (lanes == a.lanes) return a;
        const auto place_of = [&](int lane) -> int {
            if (lane >= std::ssize(lanes)) return Writer::any_lane;
            const auto in_a = std::ranges::find(a.lanes, lanes[lane]);
            return in_a != a.lanes.end()
                       ? in_a - a.lanes.begin()
                       : length_ + (std::ranges::find(b.lanes, lanes[lane]) - b.lanes.begin());
        };
        std::string name = out_.shuffle(type_, a.name, b.name, length_, place_of);
        return {std::move(name), std::move(lanes)};
    }

    Writer& out_;
    const std::string type_;
    const int length_;
    const std::span<const std::string> sources_;
    const std::vector<int> wanted_;
    std::map<std::pair<Range, Range>, Mixture> made_;
};

}  // namespace

std::vector<std::string> permute(Writer& out, const std::string& element, int length,
                                 std::span<const std::string> sources, int count,
                                 FunctionRef<int(int)> source_lane) {
    std::vector<int> wanted;
    for (int i = 0; i < count * length; ++i) wanted.push_back(source_lane(i));
    ShuffleNetwork network(out, element, length, sources, std::move(wanted));
    std::vector<std::string> results(count);
    for (int i = 0; i < count; ++i) results[i] = network.result(i);
    return results;
}

std::vector<std::string> interleave(Writer& out, const std::string& element,
                                    const std::vector<std::string>& components, int length) {
    const int width = static_cast<int>(components.size());
    std::vector<std::vector<std::string>> cuts(out.layout.lanes / length);
    for (const std::string& component : components) {
        for (std::size_t i = 0; auto& piece : out.cut(element, component, out.layout.lanes, length))
            cuts[i++].push_back(std::move(piece));
    }
    const auto source_lane = [&](int i) { return i % width * length + i / width; };
    std::vector<std::string> pieces;
    for (const std::vector<std::string>& apart : cuts) {
        std::ranges::move(permute(out, element, length, apart, width, source_lane),
                          std::back_inserter(pieces));
    }
    return pieces;
}

}  // namespace fw::codegen::llvm
