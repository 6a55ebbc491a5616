#include "codegen/llvm/transfer.h"

#include <cstddef>
#include <numeric>

namespace fw::codegen::llvm {

std::string cursor_field(Writer& out, std::size_t parameter, std::size_t offset) {
    return out.value("load i64, ptr {}", out.value("getelementptr i8, ptr %cursors, i64 {}",
                                                   parameter * sizeof(Cursor) + offset));
}

Transfer::Transfer(Writer& out, const ir::Parameter& parameter, std::size_t position, Access access)
    : out_(out),
      parameter_(parameter),
      access_(access),
      element_(Writer::stored_type(parameter.type)) {
    const auto field = [&](std::size_t offset) { return cursor_field(out, position, offset); };
    const int size = parameter.is_counter() ? 1 : size_of(parameter.type);
    const bool is_dense = access == Access::dense;
    at_ = field(offsetof(Cursor, at));
    if (access > Access::indexed) row_stride_ = field(offsetof(Cursor, row_stride));
    stride_ = is_dense ? std::to_string(size * parameter.width) : field(offsetof(Cursor, stride));
    component_stride_ = is_dense ? std::to_string(size) : field(offsetof(Cursor, component_stride));
    if (parameter.is_output())
        stream_ = out.value("icmp ne i64 {}, 0", field(offsetof(Cursor, stream)));
    if (is_varying()) {
        buffer_ = out.stack(fmt::format("[{} x {}]", out.layout.lanes * parameter.width, element_));
    }
}

void Transfer::start_row(const std::string& row) {
    if (!row_stride_.empty())
        at_ = out_.value("add i64 {}, {}", at_, out_.value("mul i64 {}, {}", row, row_stride_));
}

std::string Transfer::address(const std::string& element, const std::string& component) {
    const std::string along = out_.value("mul i64 {}, {}", element, stride_);
    const std::string within = out_.value("mul i64 {}, {}", component, component_stride_);
    const std::string offset = out_.value("add i64 {}, {}", along, within);
    return out_.value("getelementptr i8, ptr {}, i64 {}", out_.value("inttoptr i64 {} to ptr", at_),
                      offset);
}

std::string Transfer::buffer_row(int component) {
    return out_.value("getelementptr {}, ptr {}, i64 {}", element_, buffer_,
                      component * out_.layout.lanes);
}

/// The buffer is laid out like memory if that moves as vectors, and else one row per component.
void Transfer::copy_elements(const Chunk& chunk, bool inward) {
    const int lanes = out_.layout.lanes;
    const auto copy = [&](const std::string& lane, const std::string& component) {
        const std::string last = out_.value("sub i64 {}, 1", chunk.count);
        const std::string real =
            inward ? out_.call("i64", "llvm.smin.i64", {{"i64", lane}, {"i64", last}}) : lane;
        const std::string memory =
            address(out_.value("add i64 {}, {}", chunk.first, real), component);
        const bool by_element = moves_as_vectors();
        const std::string slot =
            out_.value("getelementptr [{} x {}], ptr {}, i64 {}, i64 {}",
                       by_element ? parameter_.width : lanes, element_, buffer_,
                       by_element ? lane : component, by_element ? component : lane);
        const std::string moved =
            out_.value("load {}, ptr {}, align 1", element_, inward ? memory : slot);
        out_.statement("store {} {}, ptr {}, align 1", element_, moved, inward ? slot : memory);
    };
    out_.repeat(inward ? std::to_string(lanes) : chunk.count, 1, [&](const std::string& lane) {
        if (parameter_.width == 1) return copy(lane, "0");
        out_.repeat(std::to_string(parameter_.width), 1,
                    [&](const std::string& component) { copy(lane, component); });
    });
}

std::optional<Reg> Transfer::ramp_start(const Chunk& chunk) {
    if (!parameter_.is_counter() || access_ != Access::dense) return std::nullopt;
    const std::string first = out_.value("add i64 {}, {}", at_, chunk.first);
    return Reg{size_of(parameter_.type) == 8 ? first : out_.value("trunc i64 {} to i32", first),
               parameter_.type};
}

Reg Transfer::load_index(const Chunk& chunk) {
    const ir::Type type = parameter_.type;
    const auto as = [&](ir::Type target, const Reg& reg) {
        return reg.type == target ? reg : operation(out_, ir::Op::convert, target, {reg});
    };
    const auto word = [](const std::string& name) { return Reg{name, ir::Type::int64}; };
    if (!is_varying()) return as(type, word(at_));
    const Reg start =
        word(out_.value("add i64 {}, {}", at_, out_.value("mul i64 {}, {}", chunk.first, stride_)));
    const Reg last = as(ir::Type::int32, word(out_.value("sub i64 {}, 1", chunk.count)));
    const Reg lane =
        as(type, operation(out_, ir::Op::min, ir::Type::int32, {out_.lane_numbers(), last}));
    return operation(
        out_, ir::Op::add, type,
        {as(type, start), operation(out_, ir::Op::mul, type, {lane, as(type, word(stride_))})});
}

std::vector<Reg> Transfer::load(const Chunk& chunk) {
    if (parameter_.is_counter()) return {load_index(chunk)};
    const int width = parameter_.width;
    std::vector<Reg> components;
    const auto read = [&](const std::string& type, const std::string& pointer) {
        return out_.value("load {}, ptr {}, align 1", type, pointer);
    };
    if (access_ == Access::scalar) {
        const int bits = bits_of(parameter_.type);
        const std::string low = bits < 64 ? out_.value("trunc i64 {} to i{}", at_, bits) : at_;
        components.assign(width,
                          widen(out_.value("bitcast i{} {} to {}", bits, low, element_), false));
    } else if (access_ == Access::broadcast) {
        for (int i = 0; i < width; ++i) {
            components.push_back(widen(read(element_, address("0", std::to_string(i))), false));
        }
    } else if (!moves_as_vectors()) {
        copy_elements(chunk, true);
        for (int i = 0; i < width; ++i) {
            components.push_back(widen(read(out_.widened(element_, true), buffer_row(i)), true));
        }
    } else {
        for (const std::string& component : take_apart(load_pieces(chunk)))
            components.push_back(widen(component, true));
    }
    return components;
}

int Transfer::piece_length() const {
    const int lanes = out_.layout.lanes;
    return parameter_.width == 1
               ? lanes
               : std::min(lanes, vector_bytes(out_.isa) / size_of(parameter_.type));
}

std::string Transfer::piece_at(const std::string& pointer, std::size_t number) {
    return out_.value("getelementptr {}, ptr {}, i64 {}", element_, pointer,
                      number * piece_length());
}

std::string Transfer::mask_of_piece(const Chunk& chunk, std::size_t number) {
    const std::string numbers = out_.value(
        "mul i32 {}, {}", out_.value("trunc i64 {} to i32", chunk.count), parameter_.width);
    return out_.first_lanes(piece_length(),
                            out_.value("sub i32 {}, {}", numbers, number * piece_length()));
}

std::vector<std::string> Transfer::load_pieces(const Chunk& chunk) {
    const int numbers = out_.layout.lanes * parameter_.width;
    const std::string type = vector_type(element_, piece_length());
    std::vector<std::string> pieces(numbers / piece_length());
    for (std::string& piece : pieces) piece = out_.stack(type);
    const auto read = [&](const std::string& pointer) {
        return out_.value("load {}, ptr {}, align 1", type, pointer);
    };
    const auto fetch = [&](FunctionRef<std::string(std::size_t)> piece) {
        for (std::size_t i = 0; i < pieces.size(); ++i)
            out_.statement("store {} {}, ptr {}, align 1", type, piece(i), pieces[i]);
    };
    const auto fetch_part = [&] {
        if (out_.has_masked_loads(parameter_.type))
            return fetch([&](std::size_t i) { return load_masked(chunk, i); });
        copy_elements(chunk, true);
        fetch([&](std::size_t i) { return read(piece_at(buffer_, i)); });
    };
    const auto fetch_whole = [&] {
        const std::string pointer = address(chunk.first, "0");
        out_.prefetch_beyond(pointer, numbers * size_of(parameter_.type));
        fetch([&](std::size_t i) { return read(piece_at(pointer, i)); });
    };
    out_.branch(chunk.is_part, fetch_part, fetch_whole, true);
    for (std::string& piece : pieces) piece = read(piece);
    return pieces;
}

std::string Transfer::load_masked(const Chunk& chunk, std::size_t number) {
    const int width = parameter_.width;
    const int length = piece_length();
    const std::string whole_element = vector_type(element_, width);
    const std::string end = out_.value("add i64 {}, {}", chunk.first, chunk.count);
    const std::string last = out_.value("load {}, ptr {}, align 1", whole_element,
                                        address(out_.value("sub i64 {}, 1", end), "0"));
    const std::string repeats = out_.shuffle(whole_element, last, "poison", length, [&](int lane) {
        return (static_cast<int>(number) * length + lane) % width;
    });
    const std::string type = vector_type(element_, length);
    return out_.call(type,
                     fmt::format("llvm.masked.load.{}.p0", Writer::suffix(parameter_.type, length)),
                     {{"ptr", piece_at(address(chunk.first, "0"), number)},
                      {"i32", "1"},
                      {vector_type("i1", length), mask_of_piece(chunk, number)},
                      {type, repeats}});
}

void Transfer::store_masked(const Chunk& chunk, std::size_t number, const std::string& piece) {
    const int length = piece_length();
    out_.call("void",
              fmt::format("llvm.masked.store.{}.p0", Writer::suffix(parameter_.type, length)),
              {{vector_type(element_, length), piece},
               {"ptr", piece_at(address(chunk.first, "0"), number)},
               {"i32", "1"},
               {vector_type("i1", length), mask_of_piece(chunk, number)}});
}

std::vector<std::string> Transfer::take_apart(const std::vector<std::string>& memory) {
    const int width = parameter_.width;
    if (width == 1) return memory;
    const int length = piece_length();
    std::vector<std::string> components;
    for (int i = 0; i < width; ++i) {
        std::vector<std::string> pieces;
        for (int first = 0; first < out_.layout.lanes; first += length)
            pieces.push_back(out_.pick(element_, memory, length,
                                       [&](int lane) { return (first + lane) * width + i; }));
        components.push_back(out_.join_pieces(element_, pieces, length));
    }
    return components;
}

void Transfer::store(const Chunk& chunk, const std::vector<Reg>& components) {
    std::vector<std::string> stored;
    for (const Reg& component : components) {
        stored.push_back(out_.from_carrier(out_.spread(component), parameter_.type));
    }
    if (moves_as_vectors()) return store_interleaved(chunk, stored);
    for (int i = 0; i < parameter_.width; ++i) {
        out_.statement("store {} {}, ptr {}, align 1", out_.widened(element_, true), stored[i],
                       buffer_row(i));
    }
    copy_elements(chunk, false);
}

void Transfer::store_interleaved(const Chunk& chunk, const std::vector<std::string>& components) {
    const int width = parameter_.width;
    const int lanes = out_.layout.lanes;
    const std::vector<std::string> pieces = out_.interleave(element_, components, piece_length());
    const std::string piece_type = vector_type(element_, piece_length());
    const auto write = [&](const std::string& pointer, int alignment, std::string_view hint) {
        for (std::size_t i = 0; i < pieces.size(); ++i) {
            out_.statement("store {} {}, ptr {}, align {}{}", piece_type, pieces[i],
                           piece_at(pointer, i), alignment, hint);
        }
    };
    const auto write_part = [&] {
        if (out_.has_masked_stores()) {
            for (std::size_t i = 0; i < pieces.size(); ++i) store_masked(chunk, i, pieces[i]);
            return;
        }
        write(buffer_, 1, "");
        copy_elements(chunk, false);
    };
    const auto write_whole = [&] {
        const std::string pointer = address(chunk.first, "0");
        const int alignment = std::gcd(piece_length() * size_of(parameter_.type), stream_alignment);
        const auto write_cached = [&] {
            out_.prefetch_beyond(pointer, lanes * width * size_of(parameter_.type));
            write(pointer, 1, "");
        };
        out_.branch(stream_, [&] { write(pointer, alignment, ", !nontemporal !1"); }, write_cached);
    };
    out_.branch(chunk.is_part, write_part, write_whole, true);
}

}  // namespace fw::codegen::llvm
