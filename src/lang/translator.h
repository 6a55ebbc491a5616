// Function form to IR. Every variable becomes a local, which ir::promote_locals later turns into
// SSA values, and every call is inlined.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lang/operand.h"

namespace fw::lang {

struct TranslationOptions {
    /// The function that is the kernel. If empty, a shader's main, or else the last one.
    std::string_view entry = {};
    ir::Flags flags = {};
    /// The math library has a few built-ins of its own, and its indices are not checked.
    bool is_library = false;
};

class Translator {
public:
    Translator(const Source& source, const Unit& unit, const TranslationOptions& options);

    /// The parameters are in the order in which they were met.
    ir::Function run() &&;

private:
    /// Somewhere that a value can be read from: a variable, or a part of one.
    struct Place {
        Type type;
        std::uint32_t local = 0;
        /// An int32 in a local, and an int64 in an array.
        ir::Value start{};
        /// Of each component from `start`, after a swizzle. Otherwise they are consecutive.
        std::vector<int> offsets = {};
        std::string_view name = {};
        /// Why it cannot be assigned, if it cannot.
        std::string_view read_only = {};
        /// The parameter whose array it lies in, if it is not a local, and the axis that comes
        /// next.
        std::optional<std::uint32_t> array = std::nullopt;
        int axis = 0;
    };

    using Scope = std::map<std::string_view, Place>;

    /// A value, or the place of an array that is not copied.
    struct Passed {
        Operand value;
        std::optional<Place> reference = std::nullopt;
    };

    /// The ways in which control may leave a statement.
    struct Exits {
        bool falls_through = true;
        bool breaks = false;
        bool continues = false;
        bool returns = false;

        bool jumps() const { return breaks || continues || returns; }
        /// Adds the other's jumps, and takes the given outcome for falling through.
        void merge(const Exits& other, bool falls);
    };

    /// A function being inlined. Structured IR has no jumps, so `return`, `break` and `continue`
    /// each set a flag, and the statements that they would skip are guarded by it.
    struct Frame {
        const Definition* function = nullptr;
        std::deque<Scope> scopes = {};
        std::optional<Place> result = std::nullopt;
        std::optional<Place> returned = std::nullopt;
        std::optional<Place> broke = std::nullopt;
        std::optional<Place> continued = std::nullopt;
    };

    // translator.cpp: the kernel's parameters.
    const Definition& entry() const;
    std::uint32_t add_parameter(const Declaration& declaration, std::string_view name,
                                ir::Role role);
    void add_reduction(const Declaration& declaration, std::uint32_t output);
    Passed receive(const Declaration& declaration, std::uint32_t parameter);
    void deliver(std::uint32_t parameter, const Operand& value);
    void check_uncalled_functions();

    // variables.cpp
    Type parameter_type(const Declaration& declaration);
    Operand first_value(const Declaration& output, Span span);
    const Place& name_place(const Declaration& declaration, Place place);
    Type type_of(const Declaration& declaration, std::optional<int> inferred_length = std::nullopt);
    void declare(const Declaration& declaration);
    const Place& define(const Declaration& declaration, const std::optional<Operand>& value);
    Operand initial_value(const Expr& initializer, const Type& type);
    Place allocate(const Type& type);
    Place hold(const Operand& value);
    Operand zero(const Type& type, Span span);
    void clear(const Place& place);
    Operand read(const Place& place, Span span);
    Operand write(const Place& place, const Operand& value);
    ir::Value address(const Place& place, int component);
    const Place* find(std::string_view name) const;

    // expressions.cpp
    Operand translate(const Expr& expr);
    Operand literal(const Token& token, bool negated, Span span);
    std::optional<Operand> predefined(const Expr& name);
    Place place_of(const Expr& expr);
    Place assignable(const Expr& expr);

    Operand chain(const Expr& expr);
    Operand short_circuit(const Token& symbol, const Operand& left, const Expr& right);
    Operand conditional(const Expr& expr);
    Operand assign(const Expr& expr);
    Operand increment(const Expr& expr);
    Operand array(const Expr& expr);

    // indexing.cpp
    Place subscript(const Expr& expr);
    Place swizzle(const Expr& expr);
    Place element_of(Place place, ir::Term index);
    ir::Term index_value(const Expr& expr);
    ir::Term length_of(const Place& place);
    ir::Term stride_of(const Place& place);
    Operand clamped(const Expr& call);
    Operand atomic(const Expr& call);

    // print.cpp
    Operand print(const Expr& call);

    // calls.cpp
    Operand call(const Expr& expr);
    std::optional<Operand> call_special(const Expr& expr);
    Operand random(const Expr& call);
    std::optional<Operand> call_library_special(const Expr& expr);
    Operand call_helper(const Expr& expr, const std::vector<const Definition*>& overloads);
    const Definition& choose(const Expr& expr, const std::vector<const Definition*>& overloads,
                             const std::vector<Passed>& args);
    /// Returns the result, and leaves each parameter's final value in `args`.
    Operand inline_function(const Definition& function, std::vector<Passed>& args, Span span);

    // statements.cpp
    Exits run(const Statement& statement);
    Exits run_scoped(const Statement& statement);
    Exits run_all(std::span<const Statement> statements);
    Exits run_if(const Statement& statement);
    Exits run_loop(const Statement& statement);
    Exits run_loop_body(const Statement& body);
    Exits run_switch(const Statement& statement);
    Exits run_jump(const Statement& statement);
    void when(ir::Value condition, FunctionRef<void()> body);
    ir::Value jumped(const Exits& exits);
    Place new_flag();
    void set_flag(const std::optional<Place>& flag, bool value);

    Frame& frame() { return frames_.back(); }
    ir::Value integer(std::int64_t value) {
        return b_.number(DType::int32, static_cast<double>(value));
    }

    const Source& source_;
    const Unit& unit_;
    TranslationOptions options_;
    ir::Builder b_;
    Operators operators_{source_, b_};
    std::unordered_map<std::string_view, std::vector<const Definition*>> functions_;
    std::set<const Definition*> called_;
    /// The first holds only the globals.
    std::deque<Frame> frames_;
    int depth_ = 0;
};

}  // namespace fw::lang
