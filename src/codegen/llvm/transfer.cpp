#include "codegen/llvm/transfer.h"

#include <cstddef>
#include <numeric>

namespace fw::codegen::llvm {

std::string cursor_field(Writer& out, std::size_t parameter, std::size_t offset) {
    return out.value("load i64, ptr {}", out.value("getelementptr i8, ptr %cursors, i64 {}",
                                                   parameter * sizeof(Cursor) + offset));
}

Transfer::Transfer(Writer& out, const ir::Parameter& parameter, std::size_t position,
                   const Binding& binding)
    : out_(out),
      parameter_(parameter),
      access_(binding.access),
      step_(known_step(binding, parameter.width)),
      offset_(binding.record ? binding.record->offset : 0),
      element_(Writer::stored_type(parameter.type)) {
    const auto field = [&](std::size_t offset) { return cursor_field(out, position, offset); };
    const int size = parameter.is_counter() ? 1 : size_of(parameter.type);
    at_ = field(offsetof(Cursor, at));
    if (access_ > Access::indexed) row_stride_ = field(offsetof(Cursor, row_stride));
    stride_ = step_ ? std::to_string(size * *step_) : field(offsetof(Cursor, stride));
    component_stride_ = step_ ? std::to_string(size) : field(offsetof(Cursor, component_stride));
    if (parameter.is_output())
        stream_ = out.value("icmp ne i64 {}, 0", field(offsetof(Cursor, stream)));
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

Records Transfer::records_of(const Chunk& chunk, Fields fields) {
    Transfer& first = *std::ranges::min(fields, {}, &Transfer::offset_);
    std::set<int> offsets;
    for (const Transfer* field : fields) {
        for (int i = 0; i < field->parameter_.width; ++i)
            offsets.insert(field->offset_ + i - first.offset_);
    }
    return {first.parameter_.type,
            first.address(chunk.first, "0"),
            first.stride_,
            first.step_,
            {offsets.begin(), offsets.end()}};
}

std::size_t Transfer::place_in(const Records& records, Fields fields, int component) const {
    const int offset =
        offset_ + component - std::ranges::min(fields, {}, &Transfer::offset_)->offset_;
    return std::ranges::find(records.offsets, offset) - records.offsets.begin();
}

std::string Transfer::recast(const std::string& vector, const std::string& from,
                             const std::string& to) {
    if (from == to) return vector;
    return out_.value("bitcast {} {} to {}", out_.widened(from, true), vector,
                      out_.widened(to, true));
}

std::vector<std::vector<Reg>> Transfer::load(const Chunk& chunk, Fields fields) {
    const Records records = records_of(chunk, fields);
    const std::vector vectors = InterleavedAccess(fields[0]->out_, chunk, records).load();
    std::vector<std::vector<Reg>> values;
    for (Transfer* field : fields) {
        values.emplace_back();
        for (int i = 0; i < field->parameter_.width; ++i) {
            const std::string& vector = vectors[field->place_in(records, fields, i)];
            values.back().push_back(field->widen(
                field->recast(vector, Writer::stored_type(records.type), field->element_), true));
        }
    }
    return values;
}

void Transfer::store(const Chunk& chunk, Fields fields, std::span<const std::vector<Reg>> values) {
    Writer& out = fields[0]->out_;
    const Records records = records_of(chunk, fields);
    std::vector<std::string> vectors(records.offsets.size());
    for (std::size_t number = 0; Transfer * field : fields) {
        for (int i = 0; const Reg& component : values[number++]) {
            vectors[field->place_in(records, fields, i++)] =
                field->recast(out.from_carrier(out.spread(component), field->parameter_.type),
                              field->element_, Writer::stored_type(records.type));
        }
    }
    InterleavedAccess(out, chunk, records).store(vectors, fields[0]->stream_);
}

std::string Transfer::new_buffer() {
    return out_.stack(fmt::format("[{} x {}]", out_.layout.lanes * parameter_.width, element_));
}

std::string Transfer::row_of(const std::string& buffer, int component) {
    return out_.value("getelementptr {}, ptr {}, i64 {}", element_, buffer,
                      component * out_.layout.lanes);
}

void Transfer::copy_elements(const Chunk& chunk, const std::string& buffer, bool inward) {
    const int lanes = out_.layout.lanes;
    const auto copy = [&](const std::string& lane, const std::string& component) {
        const std::string last = out_.value("sub i64 {}, 1", chunk.count);
        const std::string real =
            inward ? out_.call("i64", "llvm.smin.i64", {{"i64", lane}, {"i64", last}}) : lane;
        const std::string memory =
            address(out_.value("add i64 {}, {}", chunk.first, real), component);
        const std::string slot = out_.value("getelementptr [{} x {}], ptr {}, i64 {}, i64 {}",
                                            lanes, element_, buffer, component, lane);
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

std::string Transfer::first_position(const Chunk& chunk) {
    return out_.value("add i64 {}, {}", at_, out_.value("mul i64 {}, {}", chunk.first, stride_));
}

std::optional<Reg> Transfer::ramp_start(const Chunk& chunk) {
    if (!parameter_.is_counter() || access_ != Access::dense) return std::nullopt;
    const std::string first = first_position(chunk);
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
    const Reg start = word(first_position(chunk));
    if (out_.layout.lanes == 1) return as(type, start);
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
    } else if (access_ == Access::broadcast || out_.layout.lanes == 1) {
        const std::string element = is_varying() ? chunk.first : "0";
        for (int i = 0; i < width; ++i)
            components.push_back(widen(read(element_, address(element, std::to_string(i))), false));
    } else {
        const std::string buffer = new_buffer();
        copy_elements(chunk, buffer, true);
        for (int i = 0; i < width; ++i)
            components.push_back(
                widen(read(out_.widened(element_, true), row_of(buffer, i)), true));
    }
    return components;
}

void Transfer::store(const Chunk& chunk, const std::vector<Reg>& components) {
    const bool is_wide = out_.layout.lanes > 1;
    const std::string buffer = is_wide ? new_buffer() : "";
    for (int i = 0; i < parameter_.width; ++i) {
        out_.statement("store {} {}, ptr {}, align 1", out_.widened(element_, is_wide),
                       out_.from_carrier(out_.spread(components[i], is_wide), parameter_.type),
                       is_wide ? row_of(buffer, i) : address(chunk.first, std::to_string(i)));
    }
    if (is_wide) copy_elements(chunk, buffer, false);
}

}  // namespace fw::codegen::llvm
