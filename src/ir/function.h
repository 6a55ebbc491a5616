// The IR: what happens to one element, as typed scalar SSA with structured control flow.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ir/op.h"
#include "ir/parameter.h"
#include "support/dtype.h"
#include "support/fault.h"
#include "support/function_ref.h"

namespace fw::ir {

/// Values are bool, or 32 or 64 bits wide. Only parameters have the narrower types.
using Type = DType;

/// The type in which arithmetic on a stored type is done.
constexpr Type promoted(DType type) {
    if (type == DType::boolean || size_of(type) >= 4) return type;
    return is_float(type) ? Type::float32 : Type::int32;
}

/// The type that holds a stored element's bits, straight from memory.
constexpr Type carrier(DType type) {
    if (size_of(type) >= 4) return type;
    return is_signed_integer(type) ? Type::int32 : Type::uint32;
}

/// An index into Function::insts.
enum class Value : std::uint32_t {};
using Values = std::vector<Value>;

/// Liberties belong to each instruction, so that `fast` code may call the strict math library.
struct Flags {
    /// An fma may round twice, and 1 / sqrt(x) may be rsqrt(x). The front end fuses only with it.
    bool contract : 1 = false;
    bool fast : 1 = false;       ///< May be reassociated or approximated.
    bool unchecked : 1 = false;  ///< The hardware's own instruction will do, whatever its quirks.
    bool unlikely : 1 = false;   ///< On a branch: the condition is nearly always false.
    bool updates : 1 = false;    ///< On a read: its statement goes on to write a whole array.
    bool rounds : 1 = false;     ///< On a conversion: its rounding is meant, and so is no error.

    bool operator==(const Flags&) const = default;
};

struct Block {
    Values carried;  ///< Of a loop's body: its variables.
    Values insts;
    Values yields;  ///< A branch's results, or a loop's variables for the next trip.
};

struct Inst {
    Op op = Op::constant;
    Type type = Type::boolean;
    Flags flags = {};
    std::uint32_t ref = 0;  ///< Which parameter, local, fault or format.
    std::uint64_t imm = 0;
    Values args = {};
    Values results = {};
    std::vector<Block> blocks = {};
    /// Of its operator or name in the user's text, in bytes from 1, or 0.
    std::uint32_t origin = 0;
};

/// An array private to one element or to its team, or a table of constants shared by all.
struct Local {
    Type type = Type::float32;
    std::uint32_t length = 1;
    std::vector<std::uint64_t> table = {};
    /// Unless it is 0, a team has the array in common. Over 1, its elements are vectors of this
    /// many floats, among which a load's or a store's `imm` chooses.
    int shared_width = 0;

    bool operator==(const Local&) const = default;
};

struct Function {
    std::vector<Parameter> parameters;
    std::vector<Local> locals;
    /// Of each check. A launch's status word is an index into this, plus one.
    std::vector<Fault> faults;
    /// Of each print, in the syntax of fmt.
    std::vector<std::string> formats;
    std::vector<Inst> insts;
    Block body;

    const Inst& operator[](Value value) const { return insts[static_cast<std::size_t>(value)]; }
    Inst& operator[](Value value) { return insts[static_cast<std::size_t>(value)]; }

    /// Visits every instruction in the block, each before those nested in it.
    void walk(const Block& block, FunctionRef<void(Value, const Inst&)> visit) const {
        for (const Value value : block.insts) {
            visit(value, (*this)[value]);
            for (const Block& inner : (*this)[value].blocks) walk(inner, visit);
        }
    }
};

/// A fact about each value of one function.
template <class T>
class ValueMap {
public:
    explicit ValueMap(const Function& function, const T& initial = {})
        : entries_(function.insts.size(), Entry{initial}) {}

    const T& operator[](Value value) const {
        return entries_[static_cast<std::size_t>(value)].fact;
    }
    T& operator[](Value value) { return entries_[static_cast<std::size_t>(value)].fact; }

private:
    struct Entry {  // Keeps std::vector<bool> away.
        T fact;
    };
    std::vector<Entry> entries_;
};

/// Puts them in order of `rank`, and keeps that of equals.
void sort_parameters(Function& function, FunctionRef<int(const Parameter&)> rank);

/// Throws an internal error unless the function is well typed, well nested and in SSA form.
void verify(const Function& function);

/// A listing, for tests and debugging.
std::string to_text(const Function& function);

}  // namespace fw::ir
