#include "codegen/llvm/writer.h"

#include <cmath>
#include <functional>

#include "support/text.h"

namespace fw::codegen::llvm {

using ir::Type;

std::string Writer::define(std::string& section, const std::string& instruction) {
    std::string name = fmt::format("%v{}", names_++);
    section += fmt::format("  {} = {}\n", name, instruction);
    return name;
}

std::string Writer::call(const std::string& result, const std::string& function,
                         const std::vector<std::pair<std::string, std::string>>& args) {
    std::vector<std::string> types;
    std::vector<std::string> values;
    for (const auto& [type, name] : args) {
        types.push_back(type);
        values.push_back(fmt::format("{} {}", type, name));
    }
    declarations_.insert(fmt::format("declare {} @{}({})\n", result, function, join(types)));
    if (result != "void") return value("call {} @{}({})", result, function, join(values));
    statement("call void @{}({})", function, join(values));
    return {};
}

std::string Writer::stored_type(DType type) {
    if (type == DType::float32) return "float";
    return type == DType::float64 ? "double" : fmt::format("i{}", bits_of(type));
}

std::string Writer::widened(std::string_view element, bool varying) const {
    return varying ? vector_type(element, layout.lanes) : std::string(element);
}

std::string Writer::type_of(const Reg& reg) const {
    if (reg.type != Type::boolean) return widened(stored_type(reg.type), reg.varying);
    return reg.varying ? mask_type() : "i1";
}

std::string Writer::suffix(const Reg& reg) const {
    return suffix(reg.type, reg.varying ? layout.lanes : 1);
}

std::string Writer::suffix(DType type, int length) {
    return fmt::format("{}{}{}", length > 1 ? fmt::format("v{}", length) : "",
                       is_float(type) ? 'f' : 'i', bits_of(type));
}

Reg Writer::constant(Scalar scalar) {
    if (!is_float(scalar.type)) return {std::to_string(scalar.as_signed()), scalar.type};
    // LLVM spells a float as the bits of the equal double, which could lose a NaN's payload.
    const double value = scalar.as_double();
    return {std::isnormal(value) && std::abs(value) >= 0x1p-126
                ? fmt::format("0x{:016X}", std::bit_cast<std::uint64_t>(value))
                : fmt::format("bitcast (i{} {} to {})", bits_of(scalar.type), scalar.bits,
                              stored_type(scalar.type)),
            scalar.type};
}

std::string Writer::splat(std::string& section, const std::string& element, const std::string& name,
                          int length) {
    const std::string vector = vector_type(element, length);
    const std::string first = define(
        section, fmt::format("insertelement {} poison, {} {}, i32 0", vector, element, name));
    return define(section, fmt::format("shufflevector {0} {1}, {0} poison, {2} zeroinitializer",
                                       vector, first, vector_type("i32", length)));
}

Reg Writer::spread(const Reg& reg, bool varying) {
    if (reg.varying || !varying) return reg;
    if (reg.type == Type::boolean) {
        if (layout.mask_bits == 1) return from_i1(splat(code_, "i1", reg.name, layout.lanes), true);
        const std::string lane = fmt::format("i{}", layout.mask_bits);
        return {splat(code_, lane, value("sext i1 {} to {}", reg.name, lane), layout.lanes),
                reg.type, true};
    }
    if (reg.name.starts_with('%'))
        return {splat(code_, type_of(reg), reg.name, layout.lanes), reg.type, true};
    std::string& vector = constant_vectors_[typed(reg)];
    if (vector.empty()) vector = splat(entry_, type_of(reg), reg.name, layout.lanes);
    return {vector, reg.type, true};
}

namespace {

std::string index_vector(int count, FunctionRef<int(int)> index) {
    std::vector<std::string> lanes;
    lanes.reserve(count);
    for (int i = 0; i < count; ++i) {
        const int lane = index(i);
        lanes.push_back(lane == Writer::any_lane ? "i32 undef" : fmt::format("i32 {}", lane));
    }
    return fmt::format("<{}>", join(lanes));
}

}  // namespace

std::string Writer::shuffle(const std::string& type, const std::string& a, const std::string& b,
                            int count, FunctionRef<int(int)> source_lane) {
    return value("shufflevector {0} {1}, {0} {2}, <{3} x i32> {4}", type, a, b, count,
                 index_vector(count, source_lane));
}

std::vector<std::string> Writer::cut(const std::string& element, const std::string& vector,
                                     int count, int length) {
    if (count == length) return {vector};
    std::vector<std::string> pieces;
    for (int first = 0; first < count; first += length) {
        pieces.push_back(shuffle(vector_type(element, count), vector, "poison", length,
                                 [&](int i) { return (first + i) % count; }));
    }
    return pieces;
}

std::string Writer::join_pieces(const std::string& element, std::vector<std::string> pieces,
                                int length) {
    for (; pieces.size() > 1; length *= 2) {
        for (std::size_t i = 0; i < pieces.size(); i += 2) {
            pieces[i / 2] = shuffle(vector_type(element, length), pieces[i], pieces[i + 1],
                                    2 * length, std::identity());
        }
        pieces.resize(pieces.size() / 2);
    }
    return pieces[0];
}

Reg Writer::lane_numbers() {
    return {index_vector(layout.lanes, [](int lane) { return lane; }), Type::int32, true};
}

std::string Writer::first_lanes(int length, const std::string& count) {
    return value("icmp slt {} {}, {}", vector_type("i32", length),
                 index_vector(length, std::identity()), splat(code_, "i32", count, length));
}

std::string Writer::constant_mask(int length, FunctionRef<bool(int)> is_set) {
    std::vector<std::string> lanes(length);
    for (int i = 0; i < length; ++i) lanes[i] = fmt::format("i1 {}", is_set(i));
    return fmt::format("<{}>", join(lanes));
}

Reg Writer::as_stored(const Reg& reg) {
    if (reg.type != Type::boolean) return reg;
    return {value("zext {} {} to {}", widened("i1", reg.varying), as_i1(reg),
                  widened("i8", reg.varying)),
            DType::uint8, reg.varying};
}

Reg Writer::from_stored(const std::string& name, Type type, bool varying) {
    if (type != Type::boolean) return {name, type, varying};
    return from_i1(value("icmp ne {} {}, zeroinitializer", widened("i8", varying), name), varying);
}

Reg Writer::to_carrier(const std::string& elements, DType storage, bool varying) {
    Reg reg{elements, ir::carrier(storage), varying};
    if (size_of(storage) < 4) {
        reg.name = value("{} {} {} to {}", is_signed_integer(storage) ? "sext" : "zext",
                         widened(stored_type(storage), varying), elements, type_of(reg));
    }
    return reg;
}

std::string Writer::from_carrier(const Reg& reg, DType storage) {
    return size_of(storage) < 4
               ? value("trunc {} to {}", typed(reg), widened(stored_type(storage), reg.varying))
               : reg.name;
}

Reg Writer::in_step(const Reg& reg) {
    const int length = vector_bytes(isa) / size_of(reg.type);
    if (!reg.varying || layout.lanes <= length) return reg;
    const std::string element = stored_type(reg.type);
    std::vector<std::string> pieces = cut(element, reg.name, layout.lanes, length);
    const std::vector types(pieces.size(), vector_type(element, length));
    std::vector<std::string> constraints(pieces.size(), isa == Isa::neon ? "=w" : "=v");
    for (std::size_t i = 0; i < pieces.size(); ++i) {
        constraints.push_back(std::to_string(i));
        pieces[i] = fmt::format("{} {}", types[i], pieces[i]);
    }
    // Assembly without instructions, whose outputs are tied to its inputs.
    const std::string tied =
        value(R"(call {{{}}} asm "", "{}"({}))", join(types), join(constraints, ","), join(pieces));
    for (std::size_t i = 0; i < pieces.size(); ++i)
        pieces[i] = value("extractvalue {{{}}} {}, {}", join(types), tied, i);
    return {join_pieces(element, pieces, length), reg.type, true};
}

void Writer::pin(const Reg& reg) {
    const int length = vector_bytes(isa) / size_of(reg.type);
    if (!reg.varying || reg.type == Type::boolean || layout.lanes < length) return;
    const std::string element = stored_type(reg.type);
    for (const std::string& piece : cut(element, reg.name, layout.lanes, length)) {
        statement(R"(call void asm sideeffect "", "{}"({} {}))", isa == Isa::neon ? 'w' : 'v',
                  vector_type(element, length), piece);
    }
}

std::string Writer::stack(const std::string& type) {
    return define(entry_, fmt::format("alloca {}, align {}", type, vector_bytes(isa)));
}

Reg Writer::variable(Type type, bool varying) {
    Reg pointer{{}, type, varying};
    pointer.name = stack(type_of(pointer));
    statement("store {} zeroinitializer, ptr {}, align 1", type_of(pointer), pointer.name);
    return pointer;
}

Reg Writer::get(const Reg& variable) {
    return {value("load {}, ptr {}, align 1", type_of(variable), variable.name), variable.type,
            variable.varying};
}

void Writer::set(const Reg& variable, const Reg& new_value) {
    statement("store {}, ptr {}, align 1", typed(spread(new_value, variable.varying)),
              variable.name);
}

Reg Writer::spill(const Reg& reg) {
    const Reg stored = as_stored(spread(reg));
    const std::string array = stack(type_of(stored));
    statement("store {}, ptr {}, align 1", typed(stored), array);
    return {array, reg.type};
}

Reg Writer::get_lane(const Reg& spilled, const std::string& lane) {
    const std::string element = stored_type(spilled.type);
    return from_stored(
        value("load {}, ptr {}, align 1", element,
              value("getelementptr {}, ptr {}, i64 {}", element, spilled.name, lane)),
        spilled.type, false);
}

void Writer::set_lane(const Reg& spilled, const std::string& lane, const Reg& new_value) {
    const Reg stored = as_stored(new_value);
    statement(
        "store {}, ptr {}, align 1", typed(stored),
        value("getelementptr {}, ptr {}, i64 {}", stored_type(spilled.type), spilled.name, lane));
}

Reg Writer::unspill(const Reg& spilled) {
    return from_stored(
        value("load {}, ptr {}, align 1", widened(stored_type(spilled.type), true), spilled.name),
        spilled.type, true);
}

void Writer::prefetch(const std::string& pointer) {
    call("void", "llvm.prefetch.p0", {{"ptr", pointer}, {"i32", "0"}, {"i32", "3"}, {"i32", "1"}});
}

void Writer::prefetch_beyond(const std::string& pointer, int bytes, const std::string& distance) {
    const int sign = bytes < 0 ? -1 : 1;
    const std::string ahead =
        value("getelementptr i8, ptr {}, i64 {}", pointer,
              distance.empty() ? std::to_string(sign * prefetch_distance) : distance);
    for (int line = 0; line < std::abs(bytes); line += stream_alignment)
        prefetch(value("getelementptr i8, ptr {}, i64 {}", ahead, sign * line));
}

std::string Writer::global_table(const ir::Local& table) {
    const std::string element = stored_type(table.type);
    std::vector<std::string> entries;
    for (const std::uint64_t bits : table.table) {
        entries.push_back(fmt::format("{} {}", element, constant({table.type, bits}).name));
    }
    std::string name = fmt::format("@table{}", names_++);
    globals_ += fmt::format("{} = private constant [{} x {}] [{}]\n", name, table.length, element,
                            join(entries));
    return name;
}

void Writer::stop_if(const std::string& condition, std::uint32_t status) {
    const auto stop = [&] {
        statement("ret i32 {}", static_cast<std::int32_t>(status));
        start(new_label());
    };
    when(condition, stop, true);
}

std::string Writer::new_label() {
    return fmt::format("b{}", names_++);
}

void Writer::start(const std::string& label) {
    code_ += label + ":\n";
    first_name_of_block_ = names_;
    ++blocks_;
}

void Writer::jump_if(const std::string& condition, const std::string& label, bool unlikely) {
    const std::string next = new_label();
    statement("br i1 {}, label %{}, label %{}{}", condition, label, next,
              unlikely ? ", !prof !0" : "");
    start(next);
}

void Writer::branch(const std::string& condition, FunctionRef<void()> if_true,
                    FunctionRef<void()> if_false, bool unlikely) {
    const std::string taken = new_label();
    const std::string end = new_label();
    jump_if(condition, taken, unlikely);
    if_false();
    jump(end);
    start(taken);
    if_true();
    jump(end);
    start(end);
}

void Writer::repeat(const std::string& count, int step,
                    FunctionRef<void(const std::string&)> body) {
    const Reg counter = variable(Type::int64, false);
    const std::string top = new_label();
    jump(top);
    start(top);
    const std::string i = get(counter).name;
    body(i);
    const std::string next = value("add nsw i64 {}, {}", i, step);
    set(counter, {next, Type::int64});
    jump_if(value("icmp slt i64 {}, {}", next, count), top);
}

void Writer::keep_block_short() {
    constexpr int longest = 1000;
    if (names_ - first_name_of_block_ < longest) return;
    // LLVM would join two blocks again if it could see that nothing comes between them.
    const auto never = [&] { statement("store volatile i8 0, ptr {}", stack("i8")); };
    when(value("icmp eq i64 %count, -{}", blocks_), never, true);
}

std::string Writer::module(std::string_view signature) const {
    // LLVM's optimising passes are quadratic in each of these. Past them they take seconds.
    const bool is_huge = blocks_ > 2000 || names_ > 100'000 || constant_vectors_.size() > 4000;
    std::string text =
        fmt::format("{}\ndefine {} #0 {{\nentry:\n{}{}}}\n\n", globals_, signature, entry_, code_);
    for (const std::string& declaration : declarations_) text += declaration;
    return text + fmt::format(R"(
attributes #0 = {{ nounwind {1}"min-legal-vector-width"="{0}" "prefer-vector-width"="{0}" }}
!0 = !{{!"branch_weights", i32 1, i32 2000}}
!1 = !{{i32 1}}
)",
                              8 * vector_bytes(isa), is_huge ? unoptimised : "");
}

}  // namespace fw::codegen::llvm
