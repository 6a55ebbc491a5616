#include "lazy/pieces.h"

#include <set>

#include "runtime/memory/structs.h"

namespace fw::lazy {

std::vector<Piece> pieces_of(const Axes& shape, std::span<const Shifts> all) {
    std::vector<Piece> pieces(1);
    for (int axis = 0; axis < shape.size(); ++axis) {
        std::set<std::int64_t> ends{shape[axis]};
        for (const Shifts& shifts : all) {
            const std::int64_t own = axis + std::ssize(shifts) - shape.size();
            if (own >= 0 && shifts[own] != 0) ends.insert(shifts[own]);
        }
        std::vector<Piece> finer;
        for (const Piece& piece : pieces) {
            std::int64_t first = 0;
            for (const std::int64_t end : ends) {
                finer.emplace_back(piece).first.push_back(first);
                finer.back().lengths.push_back(end - first);
                first = end;
            }
        }
        pieces = std::move(finer);
    }
    return pieces;
}

runtime::Array part_of(runtime::Array array, const Shifts& shifts, const Piece& piece) {
    const Axes shape = shape_of(array);
    for (int axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] <= 1) continue;
        const int place = axis + piece.first.size() - shape.size();
        const std::int64_t first = piece.first[place] - (shifts.empty() ? 0 : shifts[axis]);
        array = array.slice(axis, first < 0 ? first + shape[axis] : first, piece.lengths[place], 1);
    }
    return array;
}

}  // namespace fw::lazy
