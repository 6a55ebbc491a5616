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
    stride_ = is_dense ? std::to_string(size * parameter.width) : field(offsetof(Cursor, stride));
    component_stride_ = is_dense ? std::to_string(size) : field(offsetof(Cursor, component_stride));
    if (parameter.is_output())
        stream_ = out.value("icmp ne i64 {}, 0", field(offsetof(Cursor, stream)));
    if (is_varying()) {
        buffer_ = out.stack(fmt::format("[{} x {}]", out.layout.lanes * parameter.width, element_));
    }
}

std::string Transfer::vector_of(int components) const {
    return fmt::format("<{} x {}>", out_.layout.lanes * components, element_);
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
    const auto apply = [&](ir::Op op, ir::Type type, std::vector<Reg> args) {
        return write_operation(out_, {.op = op, .type = type}, std::move(args));
    };
    const ir::Type type = parameter_.type;
    const auto as = [&](ir::Type target, const Reg& reg) {
        return reg.type == target ? reg : apply(ir::Op::convert, target, {reg});
    };
    const auto word = [](const std::string& name) { return Reg{name, ir::Type::int64}; };
    if (!is_varying()) return as(type, word(at_));
    const Reg start =
        word(out_.value("add i64 {}, {}", at_, out_.value("mul i64 {}, {}", chunk.first, stride_)));
    const Reg last = as(ir::Type::int32, word(out_.value("sub i64 {}, 1", chunk.count)));
    const Reg lane = as(type, apply(ir::Op::min, ir::Type::int32, {out_.lane_numbers(), last}));
    return apply(ir::Op::add, type,
                 {as(type, start), apply(ir::Op::mul, type, {lane, as(type, word(stride_))})});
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
            components.push_back(widen(read(vector_of(1), buffer_row(i)), true));
        }
    } else {
        const Reg all{out_.stack(vector_of(width))};
        const auto fetch = [&](const std::string& pointer) {
            out_.statement("store {} {}, ptr {}, align 1", vector_of(width),
                           read(vector_of(width), pointer), all.name);
        };
        const auto fetch_part = [&] {
            copy_elements(chunk, true);
            fetch(buffer_);
        };
        const auto fetch_whole = [&] {
            const std::string pointer = address(chunk.first, "0");
            out_.prefetch_beyond(pointer, out_.layout.lanes * width * size_of(parameter_.type));
            fetch(pointer);
        };
        out_.branch(chunk.is_part, fetch_part, fetch_whole, true);
        const std::string interleaved = read(vector_of(width), all.name);
        for (int i = 0; i < width; ++i) {
            const auto pick = [&](int lane) { return lane * width + i; };
            components.push_back(widen(width == 1 ? interleaved
                                                  : out_.shuffle(vector_of(width), interleaved,
                                                                 "poison", out_.layout.lanes, pick),
                                       true));
        }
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
        out_.statement("store {} {}, ptr {}, align 1", vector_of(1), stored[i], buffer_row(i));
    }
    copy_elements(chunk, false);
}

void Transfer::store_interleaved(const Chunk& chunk, const std::vector<std::string>& components) {
    const int width = parameter_.width;
    const int lanes = out_.layout.lanes;
    std::string all = components[0];
    if (width > 1) {
        const auto pair_from = [&](int i) {
            return out_.shuffle(vector_of(1), components[std::min(i, width - 1)],
                                components[std::min(i + 1, width - 1)], 2 * lanes,
                                [](int lane) { return lane; });
        };
        const std::string low = pair_from(0);
        all = out_.shuffle(vector_of(2), low, pair_from(2), width * lanes,
                           [&](int i) { return i % width * lanes + i / width; });
    }
    const auto write = [&](const std::string& pointer, int alignment, std::string_view hint) {
        out_.statement("store {} {}, ptr {}, align {}{}", vector_of(width), all, pointer, alignment,
                       hint);
    };
    const auto write_part = [&] {
        write(buffer_, 1, "");
        copy_elements(chunk, false);
    };
    const auto write_whole = [&] {
        const std::string pointer = address(chunk.first, "0");
        const int alignment = std::gcd(lanes * width * size_of(parameter_.type), stream_alignment);
        const auto write_cached = [&] {
            out_.prefetch_beyond(pointer, lanes * width * size_of(parameter_.type));
            write(pointer, 1, "");
        };
        out_.branch(stream_, [&] { write(pointer, alignment, ", !nontemporal !1"); }, write_cached);
    };
    out_.branch(chunk.is_part, write_part, write_whole, true);
}

}  // namespace fw::codegen::llvm
