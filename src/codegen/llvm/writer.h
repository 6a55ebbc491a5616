#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "codegen/llvm/generate.h"

namespace fw::codegen::llvm {

/// An LLVM value: one scalar for all lanes, or if varying, a vector with one for each.
struct Reg {
    std::string name;
    ir::Type type = ir::Type::boolean;
    bool varying = false;
};

/// In bytes. The hardware's own prefetcher stops at each page, so this gains a tenth or more on a
/// light kernel.
constexpr int prefetch_distance = 4096;

inline std::string vector_type(std::string_view element, int count) {
    return fmt::format("<{} x {}>", count, element);
}

/// Writes the text of one LLVM function.
///
/// A varying bool is a mask, whose forms masks.cpp describes.
class Writer {
public:
    Writer(Isa target, const Vectorization& chosen) : isa(target), layout(chosen) {}

    const Isa isa;
    const Vectorization layout;

    /// Writes an instruction, and returns the name of its value.
    template <class... Args>
    std::string value(fmt::format_string<Args...> format, Args&&... args) {
        return define(code_, fmt::format(format, std::forward<Args>(args)...));
    }
    template <class... Args>
    void statement(fmt::format_string<Args...> format, Args&&... args) {
        code_ += "  " + fmt::format(format, std::forward<Args>(args)...) + "\n";
    }
    /// Calls an intrinsic, and declares it. Each argument is a type and a value.
    std::string call(const std::string& result, const std::string& function,
                     const std::vector<std::pair<std::string, std::string>>& args);

    /// As an element is laid out in memory; a bool is a byte there.
    static std::string stored_type(DType type);
    /// A vector of `element` for the lanes, if varying.
    std::string widened(std::string_view element, bool varying) const;
    std::string type_of(const Reg& reg) const;
    std::string typed(const Reg& reg) const { return type_of(reg) + " " + reg.name; }
    /// How an intrinsic's name spells the type.
    std::string suffix(const Reg& reg) const;
    static std::string suffix(DType type, int length);

    static Reg constant(Scalar scalar);
    /// The same value in every lane, if `varying` and it is not varying already.
    Reg spread(const Reg& reg, bool varying = true);
    /// For `shuffle`: what that lane gets does not matter.
    static constexpr int any_lane = -1;
    /// Picks `count` lanes from two vectors of `type`, numbered as if side by side.
    std::string shuffle(const std::string& type, const std::string& a, const std::string& b,
                        int count, FunctionRef<int(int)> source_lane);
    /// Cuts a vector of `count` elements into pieces of `length`, and joins a power of two of them.
    std::vector<std::string> cut(const std::string& element, const std::string& vector, int count,
                                 int length);
    std::string join_pieces(const std::string& element, std::vector<std::string> pieces,
                            int length);
    /// 0, 1, 2, ... as int32.
    Reg lane_numbers();
    /// A vector of `length` i1, of which the first `count` are set. That is an i32, of any sign.
    std::string first_lanes(int length, const std::string& count);
    static std::string constant_mask(int length, FunctionRef<bool(int)> is_set);

    /// Whether these are fast. AMD's masked stores are not, before AVX-512.
    bool has_masked_loads(DType type) const {
        return isa == Isa::avx512 || (isa == Isa::avx2 && size_of(type) >= 4);
    }
    bool has_masked_stores() const { return isa == Isa::avx512; }

    /// Between bools and LLVM's i1.
    std::string as_i1(const Reg& condition);
    Reg from_i1(const std::string& name, bool varying);
    /// Between values and `stored_type`.
    Reg as_stored(const Reg& reg);
    Reg from_stored(const std::string& name, ir::Type type, bool varying);
    /// Between an array's raw elements and their ir::carrier.
    Reg to_carrier(const std::string& elements, DType storage, bool varying);
    std::string from_carrier(const Reg& reg, DType storage);
    /// An LLVM instruction for and, or or xor, on two masks.
    Reg combine_masks(std::string_view instruction, const Reg& a, const Reg& b);
    /// An i1: whether any lane is set.
    std::string any(const Reg& mask);
    /// Visits the number of each lane that is set, among the first `count`. Both are i64.
    void for_each_lane(const Reg& mask, const std::string& count,
                       FunctionRef<void(const std::string&)> visit);
    Reg select(const Reg& condition, const Reg& if_true, const Reg& if_false);

    /// The same value, whose registers must all be ready before any of them is used.
    Reg in_step(const Reg& reg);
    /// Keeps LLVM from putting off the value's computation until it is used.
    void pin(const Reg& reg);

    /// Stack memory, which LLVM turns back into registers where it can.
    std::string stack(const std::string& type);
    /// The name is that of a pointer, and the value is zero until assigned.
    Reg variable(ir::Type type, bool varying);
    Reg get(const Reg& variable);
    void set(const Reg& variable, const Reg& value);

    /// A copy on the stack, whose lanes can be reached by number. The name is that of a pointer.
    Reg spill(const Reg& reg);
    Reg get_lane(const Reg& spilled, const std::string& lane);
    void set_lane(const Reg& spilled, const std::string& lane, const Reg& value);
    Reg unspill(const Reg& spilled);

    /// It cannot fault.
    void prefetch(const std::string& pointer);
    /// Asks early for what will be at a pointer that moves by `bytes`, a few chunks from now: at
    /// that distance, which is an i64, or else at `prefetch_distance`.
    void prefetch_beyond(const std::string& pointer, int bytes, const std::string& distance = "");

    /// The pointer at that offset in the Meter.
    std::string meter_function(std::size_t field) {
        return value("load ptr, ptr {}", value("getelementptr i8, ptr %meter, i64 {}", field));
    }

    std::string global_table(const ir::Local& table);

    std::string new_label();
    void start(const std::string& label);
    void jump(const std::string& label) { statement("br label %{}", label); }
    /// Goes to `label` if the i1 is true, and otherwise carries on.
    void jump_if(const std::string& condition, const std::string& label, bool unlikely = false);
    void branch(const std::string& condition, FunctionRef<void()> if_true,
                FunctionRef<void()> if_false, bool unlikely = false);
    void when(const std::string& condition, FunctionRef<void()> body, bool unlikely = false) {
        branch(condition, body, [] {}, unlikely);
    }
    /// Returns that status from the kernel if the i1 is true, which is rare.
    void stop_if(const std::string& condition, std::uint32_t status);
    /// for (i64 i = 0; i < count; i += step), for a count of at least 1.
    void repeat(const std::string& count, int step, FunctionRef<void(const std::string&)> body);
    /// Starts another block if this one is long, since LLVM's time is quadratic in their length.
    void keep_block_short();

    std::string module(std::string_view signature) const;

private:
    std::string define(std::string& section, const std::string& instruction);
    std::string splat(std::string& section, const std::string& element, const std::string& name,
                      int length);

    std::string mask_type() const;
    /// With mask registers, a mask is one of these for each register of data.
    int mask_length() const { return std::min(layout.lanes, layout.register_lanes); }
    std::vector<std::string> mask_pieces(const Reg& mask);
    Reg mask_of(std::span<const std::string> pieces);
    Reg select_by_register(const Reg& mask, const Reg& a, const Reg& b);

    std::string globals_;
    std::set<std::string> declarations_;
    std::string entry_;
    std::string code_;
    std::map<std::string, std::string> constant_vectors_;
    int names_ = 0;
    int first_name_of_block_ = 0;
    int blocks_ = 0;
};

/// Writes a pure instruction other than an input. The result is varying if any operand is.
Reg write_operation(Writer& out, const ir::Inst& inst, std::vector<Reg> args);

inline Reg operation(Writer& out, ir::Op op, ir::Type type, std::vector<Reg> args) {
    return write_operation(out, {.op = op, .type = type}, std::move(args));
}

}  // namespace fw::codegen::llvm
