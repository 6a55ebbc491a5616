// Python's functions. What happens to numbers is a formula's; this has all that is Python's own.
//
// A name stands for the value last assigned to it, with that value's own type. Only where paths of
// control meet is it read from a slot, whose type holds all that is assigned to it there. Whatever
// is learnt too late, such as that a slot is wider or that an input is indexed, goes into the
// Inference, and the translator starts again.
#pragma once

#include "lang/translate/translator.h"

namespace fw::lang {

class Translator::Python {
public:
    explicit Python(Translator& translator);

    void run_kernel(const ast::Function& kernel);
    /// These give nothing for what is the same as in a formula or a function.
    std::optional<Rvalue> translate(const Expr& expr);
    std::optional<Exits> run(const Statement& statement);
    Table table_of(const Expr& array);

private:
    /// A variable, where paths of control meet.
    struct Slot {
        Inference::Merged& merged;
        /// One for each number of the model.
        std::vector<std::uint32_t> locals = {};
        /// Unless it surely has a value.
        std::optional<Place> is_set = std::nullopt;
        bool is_used = false;
        /// Then what is stored may depend on it, so its range must settle in few steps.
        bool is_read = false;
    };

    /// One of the two.
    struct Binding {
        std::shared_ptr<const Named> value = nullptr;
        Slot* slot = nullptr;
    };
    using Bindings = std::map<std::string, Binding, std::less<>>;

    /// A function being inlined.
    struct Activation {
        Bindings names = {};
        /// Of the outermost branch or loop that is open, if one is.
        std::optional<std::map<std::string, Slot*, std::less<>>> slots = std::nullopt;
        Binding result = {};
        const Expr* last_returned = nullptr;
    };

    /// A condition, and the ranges that some names have if it holds.
    struct Test {
        ir::Value holds;
        std::vector<std::pair<std::string, Interval>> ranges = {};
    };

    /// An input, or a field of one, that is a number or an array of them.
    struct Leaf {
        Rvalue model;
        std::uint32_t parameter;
        /// If it is a whole array, or is written.
        std::optional<Place> place = std::nullopt;
    };

    /// The items of a `for`: a counter, and what each of its values stands for.
    struct Iteration;

    // The types of what is not a number. An input's `label` is its name, and its `items` the
    // subscripts so far.
    static const Type& kind_of(std::string_view name);
    static bool is(const Rvalue& value, std::string_view kind) {
        return value.type == kind_of(kind);
    }
    static Rvalue tuple_of(std::vector<Rvalue> items, Span span);

    // python_variables.cpp
    Activation& activation() { return activations_.back(); }
    Slot& new_slot(const void* statement, const std::string& name);
    std::optional<Rvalue> joined(const Rvalue& model, const Rvalue& value, bool settles) const;
    void make_locals(Slot& slot);
    /// Each number of the model, with the one of the value that goes there.
    void for_each_pair(const Rvalue& model, const Rvalue& value,
                       FunctionRef<void(const Rvalue&, const Rvalue&)> visit);
    void store(Slot& slot, const Shaped& value);
    Rvalue load(Slot& slot, const Token& name, bool checks = true);
    Rvalue read(const Binding& binding, const Token& name);
    void bind(const Token& name, const Shaped& value);
    /// Gives slots to the names that the statement assigns, while `body` runs.
    Exits merging(const Statement& statement, FunctionRef<Exits(FunctionRef<void()> meet)> body);
    /// The value of whichever side the test picks, which is the only one to run.
    Rvalue branch(const Token& symbol, Span span, const Test& test, Operators::Side if_true,
                  Operators::Side if_false);
    Test test(const Expr& condition);
    Test compare(const Expr& comparison);
    /// Runs it with the names' ranges narrowed.
    void assuming(const Test& test, FunctionRef<void()> body);

    // python_statements.cpp
    void leave_straight_code(Span span);
    Exits run_if(const Statement& statement);
    Exits run_while(const Statement& statement);
    Exits run_each(const Statement& statement);
    Iteration iteration_of(const Expr& iterable);
    Iteration range_of(const Expr& call);
    Exits run_return(const Statement& statement);
    Exits run_assertion(const Expr& call);
    Rvalue assign(const Expr& expr);
    void assign(const Expr& target, const Shaped& value);
    Rvalue update(const Expr& expr);

    // python_inputs.cpp
    void declare_input(const std::string& name, int rank, Span span);
    void declare_leaf(const std::string& name, const Inference::Use& use, int rank, Span span);
    Rvalue input(const std::string& name, std::vector<Rvalue> indices, Span span);
    Place place_of(const std::string& leaf, Rvalues indices);
    void write(const Expr& target, const Rvalue& element, const Rvalue& value);
    /// Starts again, unless the value is an input that takes that many more subscripts.
    void require_axes(const Rvalue& value, std::size_t count, Span span);
    const Leaf& first_leaf(std::string_view name) const;
    Rvalue length_of(const Rvalue& array, std::size_t axis, Span span);
    Rvalue element(const Rvalue& array, const Shaped& index, Span span);
    Rvalue field(const Rvalue& record, const Token& name, Span span);
    Rvalue member(const Expr& expr);
    Rvalue subscript(const Expr& expr);
    Rvalue item(const Rvalue& sequence, const Shaped& index, Span span);
    Rvalue slice(const Rvalue& tuple, const Expr& bounds);
    /// An int32 from 0 to below the length, which fails the run if there is none.
    Rvalue checked(const Shaped& index, const Rvalue& length, std::string_view of);
    Shaped shaped(const Expr& expr);
    void require_integer(const Shaped& value, std::string_view what);
    /// While the inputs have no types, makes integers of those that a float comes from.
    void want_integer(const Shaped& value);

    // python_expressions.cpp
    Rvalue lookup(const Expr& name);
    Rvalue chain(const Expr& expr);
    Rvalue binary(const Token& symbol, const Shaped& left, const Shaped& right, Span span);
    std::optional<Rvalue> call(const Expr& expr);
    Rvalue call_function(const ast::Function& function, const Expr& call);
    /// Leaves the function's activation open.
    Rvalue inline_function(const ast::Function& function, const void* site, Span span,
                           std::vector<Shaped> args);
    void leave_function();
    Rvalue call_builtin(const Token& name, const Expr& call);
    std::optional<Rvalue> call_pythons_own(std::string_view name, const Expr& call, Rvalues args);
    Rvalue apply_named(std::string name, Rvalues args, Span span);
    Rvalue whole_number(Int128 value, Span span);

    Translator& t_;
    const Source& source_ = t_.source_;
    ir::Builder& b_ = t_.b_;
    NumpyOperators& numpy_ = *t_.numpy_;
    Inference& inferred_ = t_.inferred_;
    const Typing& typing_ = t_.options_.typing;
    /// The inputs have no types yet, and get whichever will do.
    const bool is_plain_ = typing_.names.empty();
    std::map<std::string_view, const ast::Function*> functions_;
    std::map<std::string, Leaf, std::less<>> leaves_;
    /// The inputs that every function sees.
    Bindings globals_;
    std::deque<Activation> activations_;
    /// The calls that lead to the last of them.
    std::vector<const void*> sites_;
    std::deque<Slot> slots_;
    /// The kernel's own names that have been read.
    std::set<std::string, std::less<>> used_inputs_;
    /// The first thing that cannot stand beside a reduction.
    std::optional<Span> first_effect_;
};

}  // namespace fw::lang
