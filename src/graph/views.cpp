#include "graph/views.h"

#include <algorithm>

#include "support/fail.h"
#include "support/text.h"

namespace fw::graph {
namespace {

/// Makes a window one axis at a time.
class Framer {
public:
    explicit Framer(const Axes& operand) : operand_(operand) {
        window.lines.resize(operand.size());
    }

    void add_units(int count) {
        while (count-- > 0) window.shape.push_back(1);
    }
    void add_whole(int axis) { add(axis, 0, 1, operand_[axis]); }
    void add(int axis, std::int64_t first, std::int64_t step, std::int64_t length) {
        // Beyond its one element, a huge step would overflow a stride.
        window.lines[axis] = {length > 0 ? first : 0, length > 1 ? step : 0, window.shape.size()};
        window.shape.push_back(length);
    }

    Window window;

private:
    const Axes& operand_;
};

class SubscriptReader {
public:
    SubscriptReader(const Node& node, const ViewOperands& operands)
        : node_(node),
          items_(node.as<View>()->subscripts),
          is_table_(node.as<View>()->kind == View::Kind::table),
          operands_(operands),
          shape_(operands.shape(0)),
          framer_(shape_) {}

    Window read() && {
        const auto taken = static_cast<int>(std::ranges::count_if(
            items_, [](const Subscript& item) { return item.kind <= Subscript::Kind::index; }));
        if (taken > shape_.size()) refuse(fmt::format("it has {}", count_of(taken, "subscript")));
        const int index_rank = is_table_ ? rank_of_indices() : 0;
        // As in NumPy, the indices' axes take the place of those that they index, unless those are
        // apart.
        const auto is_index = [](const Subscript& item) {
            return item.kind == Subscript::Kind::index;
        };
        const auto first = std::ranges::find_if(items_, is_index);
        const bool are_apart =
            std::any_of(std::find_if_not(first, items_.end(), is_index), items_.end(), is_index);
        Window& window = framer_.window;
        int leading = 0;
        for (auto item = items_.begin(); item != items_.end(); ++item) {
            if (item == (are_apart ? items_.begin() : first)) {
                framer_.add_units(index_rank);
                leading = window.shape.size();
            }
            take(*item, shape_.size() - taken);
        }
        while (axis_ < shape_.size()) framer_.add_whole(axis_++);
        window.trailing_axes = window.shape.size() - leading;
        window.indexed_axes = static_cast<int>(indexed_.size());
        for (const int axis : indexed_) add_indexed(axis);
        return std::move(window);
    }

private:
    [[noreturn]] void refuse(const std::string& problem) const {
        fail(ErrorKind::argument, "'{}' does not fit an array of shape {}: {}", node_.name,
             shape_text(shape_.all()), problem);
    }

    /// Bounds have none.
    int rank_of_indices() const {
        int rank = 0;
        for (std::size_t i = 1; i < node_.operands.size(); ++i)
            rank = std::max(rank, operands_.shape(i).size());
        return rank;
    }

    void take(const Subscript& item, int spare_axes) {
        switch (item.kind) {
            case Subscript::Kind::slice: return take_slice(item);
            case Subscript::Kind::index: return take_index();
            case Subscript::Kind::new_axis: return framer_.add_units(1);
            case Subscript::Kind::ellipsis:
                while (spare_axes-- > 0) framer_.add_whole(axis_++);
        }
    }

    void take_index() {
        const int axis = axis_++;
        const std::size_t operand = next_operand_++;
        if (is_table_) return indexed_.push_back(axis);
        const std::int64_t place = operands_.number(operand);
        if (place < -shape_[axis] || place >= shape_[axis])
            refuse(fmt::format("the index {} is out of range for axis {}", place, axis));
        framer_.window.lines[axis] = {place < 0 ? place + shape_[axis] : place};
    }

    void take_slice(const Subscript& item) {
        std::array<std::optional<std::int64_t>, 3> bounds;
        for (std::size_t i = 0; i < bounds.size(); ++i) {
            if (item.has_bound.at(i)) bounds.at(i) = operands_.number(next_operand_++);
        }
        const std::int64_t length = shape_[axis_];
        const std::int64_t step = std::max(bounds[2].value_or(1), -INT64_MAX);
        if (step == 0) refuse("a step cannot be 0");
        // Going backward, a slice starts at the last place and stops before the first.
        const std::int64_t low = step > 0 ? 0 : -1;
        const auto place = [&](std::optional<std::int64_t> bound, bool is_high) {
            if (!bound) return is_high ? low + length : low;
            return std::clamp(*bound < 0 ? *bound + length : *bound, low, low + length);
        };
        const std::int64_t first = place(bounds[0], step < 0);
        const std::int64_t reach = (place(bounds[1], step > 0) - first) * (step > 0 ? 1 : -1);
        framer_.add(axis_++, first, step, reach > 0 ? (reach - 1) / std::abs(step) + 1 : 0);
    }

    void add_indexed(int axis) {
        if (shape_[axis] > INT32_MAX)
            refuse(fmt::format("an array can index an axis of up to {} elements", INT32_MAX));
        framer_.add_whole(axis);
    }

    const Node& node_;
    const std::vector<Subscript>& items_;
    const bool is_table_;
    const ViewOperands& operands_;
    const Axes& shape_;
    Framer framer_;
    int axis_ = 0;
    std::size_t next_operand_ = 1;
    std::vector<int> indexed_;
};

/// Rows become (..., m, 1, k) and columns (..., 1, n, k), less the axis that a vector lacks.
Window factor_window(const Axes& own, const Axes& other, bool is_left) {
    is_left ? product_shape(own, other) : product_shape(other, own);
    Framer framer(own);
    const int last = own.size() - 1;
    const bool are_matrices = own.size() > 1 && other.size() > 1;
    for (int axis = 0; axis < last - 1; ++axis) framer.add_whole(axis);
    if (is_left && last > 0) framer.add_whole(last - 1);
    if (are_matrices) framer.add_units(1);
    if (!is_left && last > 0) framer.add_whole(last);
    framer.add_whole(is_left || last == 0 ? last : last - 1);
    return framer.window;
}

Window mask_window(const Node& node, const Axes& mask, const Axes& array) {
    if (mask.size() > array.size() || !std::ranges::equal(mask.all(), array.first(mask.size())))
        fail(ErrorKind::argument, "in '{}', a mask of shape {} does not fit an array of shape {}",
             node.name, shape_text(mask.all()), shape_text(array.all()));
    Framer framer(mask);
    for (int axis = 0; axis < mask.size(); ++axis) framer.add_whole(axis);
    framer.add_units(array.size() - mask.size());
    return framer.window;
}

/// An empty row counts as one element.
Window kept_window(const Axes& room, std::int64_t elements) {
    const std::int64_t row = count_elements(room.all().subspan(1));
    Framer framer(room);
    framer.add(0, 0, 1, std::min(elements / std::max<std::int64_t>(row, 1), room[0]));
    for (int axis = 1; axis < room.size(); ++axis) framer.add_whole(axis);
    return framer.window;
}

Window one_axis(const Node& node, std::int64_t length, bool is_flat) {
    if (length < 0) fail(ErrorKind::argument, "'{}' cannot have a length of {}", node.name, length);
    return {.shape = Axes({&length, 1}), .is_flat = is_flat};
}

}  // namespace

Layout Window::show(const Layout& operand) const {
    if (is_flat)
        return {operand.origin, operand.type, shape,
                strides_in_c_order(shape, size_of(operand.type))};
    Layout view{operand.origin, operand.type, shape, shape};
    for (int axis = 0; axis < shape.size(); ++axis) view.strides[axis] = 0;
    for (int axis = 0; axis < operand.rank(); ++axis) {
        if (operand.shape[axis] <= 1) continue;
        const Line& line = lines[lines.size() - operand.rank() + axis];
        view.origin += line.first * operand.strides[axis];
        if (line.step != 0) view.strides[line.axis] = line.step * operand.strides[axis];
    }
    return view;
}

Window window_of(const Node& node, const ViewOperands& operands) {
    using enum View::Kind;
    const View::Kind kind = node.as<View>()->kind;
    const Axes& shape = operands.shape(0);
    if (kind == subscript || kind == table) return SubscriptReader(node, operands).read();
    if (kind == left_factor || kind == right_factor)
        return factor_window(shape, operands.shape(1), kind == left_factor);
    if (kind == mask) return mask_window(node, shape, operands.shape(1));
    if (kind == kept) return kept_window(shape, operands.number(1));
    if (kind == repeat) return one_axis(node, operands.number(1), false);
    if (kind == flat) return one_axis(node, count_elements(shape.all()), true);
    if (kind == vector && shape.size() != 1)
        fail(ErrorKind::argument, "'{}' needs an array of one axis, and not of shape {}", node.name,
             shape_text(shape.all()));
    Framer framer(shape);
    for (int axis = 0; axis < shape.size(); ++axis)
        framer.add_whole(kind == transpose ? shape.size() - 1 - axis : axis);
    if (kind == index) framer.add_units(operands.window(1).trailing_axes);
    return framer.window;
}

Axes product_shape(const Axes& a, const Axes& b) {
    const auto refuse = [&](const std::string& reason) {
        fail(ErrorKind::argument, "cannot multiply the shapes {} and {}: {}", shape_text(a.all()),
             shape_text(b.all()), reason);
    };
    const auto batches = [](const Axes& shape) {
        return shape.first(std::max(shape.size() - 2, 0));
    };
    if (a.size() == 0 || b.size() == 0) refuse("each needs at least one axis");
    const std::int64_t columns = a[a.size() - 1];
    const std::int64_t rows = b[std::max(b.size() - 2, 0)];
    if (columns != rows)
        refuse(fmt::format("the first has {}, but the second has {}", count_of(columns, "column"),
                           count_of(rows, "row")));
    Axes shape = batches(a);
    if (!broadcast_into(shape, batches(b)))
        refuse(fmt::format("batches of {} and of {} do not broadcast", shape_text(batches(a)),
                           shape_text(batches(b))));
    if (a.size() > 1) shape.push_back(a[a.size() - 2]);
    if (b.size() > 1) shape.push_back(b[b.size() - 1]);
    return shape;
}

}  // namespace fw::graph
