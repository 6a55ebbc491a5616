// The syntax tree to IR. Every variable becomes a local, which ir::promote_locals later turns into
// SSA values, and every call is inlined. What operators do to values is left to the tree's rules.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lang/translate/inference.h"
#include "lang/translate/lambda_operators.h"
#include "lang/translate/reductions.h"

namespace fw::lang {

struct TranslationOptions {
    /// The function that is the kernel. If empty, a shader's main, or else the last one.
    std::string_view entry = {};
    Precision precision = Precision::precise;
    Typing typing = {};
    /// The math library has a few built-ins of its own, and its indices are not checked.
    bool is_library = false;
};

/// The parameters are in the order in which they were met.
graph::Draft translate(const Source& source, const Module& module,
                       const TranslationOptions& options);

/// One pass over a kernel.
class Translator {
public:
    Translator(const Source& source, const Module& module, const TranslationOptions& options,
               Inference& inferred);
    ~Translator();
    Translator(const Translator&) = delete;
    Translator& operator=(const Translator&) = delete;

    graph::Draft run() &&;

private:
    class Python;
    /// What definitions are made of.
    class Primitive;

    /// What a name without a declared type stands for.
    struct Named {
        Rvalue value;
        /// For each part, and then each of `twin`: a copy, for use where it is out of scope.
        std::vector<std::uint32_t> locals;
        ShapeSources sources;
    };

    /// Somewhere that a value can be read from: a variable, or a part of one.
    struct Place {
        Type type;
        std::uint32_t local = 0;
        /// An int32 in a local, and an int64 in an array.
        ir::Value start{};
        /// Of each component from `start`, after a swizzle. Otherwise they are consecutive.
        std::vector<int> offsets = {};
        /// Why it cannot be assigned, if it cannot.
        std::string_view read_only = {};
        /// The parameter whose array it lies in, if it is not a local, and the axis that comes
        /// next.
        std::optional<std::uint32_t> array = std::nullopt;
        int axis = 0;
        /// Of an `inout` whose array may be wider than it: a local that says of each component
        /// whether it has been assigned.
        std::optional<std::uint32_t> assigned = std::nullopt;
        /// Of a variable whose type is inferred.
        const Declaration* inferred = nullptr;
        /// Of a constant whose type is, in place of all the above.
        std::shared_ptr<const Named> named = nullptr;
        /// Of a type that has them. Then only `array` and `axis` above are set, as the first's are.
        std::vector<Place> fields = {};
    };

    using Scope = std::map<std::string, Place, std::less<>>;

    /// A value, or the place of an array that is not copied.
    struct Passed {
        Rvalue value;
        std::optional<Place> reference = std::nullopt;
        /// Of each component that comes back, if it is known: whether it was assigned.
        ir::Values assigned = {};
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
        const ast::Function* function = nullptr;
        std::deque<Scope> scopes = {};
        std::optional<Place> result = std::nullopt;
        std::optional<Place> returned = std::nullopt;
        std::optional<Place> broke = std::nullopt;
        std::optional<Place> continued = std::nullopt;
        /// The components of locals that this function has assigned products to.
        std::map<std::pair<std::uint32_t, std::uint64_t>, Written::As> products = {};
    };

    // translator.cpp: the kernel's parameters.
    const ast::Function& entry() const;
    /// Adds one for each of its type's leaves, and returns the first.
    std::uint32_t add_parameter(const Declaration& declaration, std::string_view name,
                                ir::Role role);
    void add_reduction(const Declaration& declaration, std::uint32_t output);
    Place place_in_arrays(const Type& type, std::uint32_t& parameter);
    Passed receive(const Declaration& declaration, std::uint32_t parameter);
    void deliver(std::uint32_t parameter, const Passed& passed);
    void run_declared(const ast::Function& kernel);
    void check_uncalled_functions();

    // inferred.cpp: what declares no type.
    void run_generic(const ast::Function& kernel);
    void declare_inferred(const Declaration& declaration);
    /// Takes the next of the typing's inputs, or the next two.
    Rvalue receive_inferred(const Token& name, std::size_t& next);
    /// Makes an input one that is whole, with that many axes, or is written. Otherwise it needs
    /// none.
    std::optional<Place> place_for_input(const Rvalue& input, int rank, bool is_written);
    void deliver_inferred(const Token& name, const Rvalue& value, const ShapeSources& sources);
    std::shared_ptr<const Named> named(const Token& name, Rvalue value, ShapeSources sources);
    void name_value(const Token& name, Rvalue value, ShapeSources sources);
    Rvalue read(const Named& named, Span span);
    void widen(const Place& variable, const Rvalue& value);
    /// Translates it, and gives what shapes it alone.
    std::pair<Rvalue, ShapeSources> with_sources(const Expr& expr);
    std::optional<Rvalue> call_python_special(const Expr& call);

    // whole_arrays.cpp: a formula's operations on them.
    /// A value, and what gives it its shape.
    using Shaped = std::pair<Rvalue, ShapeSources>;
    bool is_declared(const Expr& expr) const;
    /// Translates an operation that starts from its own operands' shapes.
    Rvalue on_whole_arrays(Span span, NumpyOperators::Side operation);
    ReductionOptions options_of(const Token& function, std::span<const Expr> arguments);
    Rvalue reduce(const Expr& call);
    Rvalue transposed(const Expr& array, Span span);
    Rvalue subscripted(const Expr& expr);
    Shaped subscript_value(const Expr& expr, bool is_bound, bool may_be_mask = false);
    Rvalue selected(const Shaped& array, const Shaped& mask, Span span);
    std::uint32_t pass_number(const Shaped& number);
    std::uint32_t add_table(const Shaped& array, const graph::View& view,
                            std::vector<std::uint32_t> operands, Span span);
    /// Where an element starts in it, or on one axis its length or its stride.
    ir::Term fact_of_table(std::uint32_t table, ir::Role role, std::optional<int> axis);
    Rvalue read_table(const Rvalue& array, std::uint32_t table, ir::Term offset);
    Rvalue gather(const Rvalue& array, std::uint32_t table, std::span<const Shaped> indices);
    /// The sources are the left one's so far.
    Rvalue product(const Rvalue& left, const Expr& right, Span span);
    Rvalue real_product(const Shaped& left, const Shaped& right, Span span);
    /// Applies it to a real array, or to each part of a complex one.
    Rvalue on_parts(const Shaped& array, FunctionRef<Rvalue(const Shaped&)> operation);
    std::uint32_t pass_out(const Shaped& array);
    /// What a view's input gives, of an array that was `model`.
    Rvalue viewed(const Rvalue& model, const graph::View& view,
                  const std::vector<std::uint32_t>& operands, Span span);

    // defined.cpp: the functions of syntax/definitions.h. `item` is any subscript on the call.
    Rvalue call_defined(const Expr& call, const Expr* item = nullptr);
    Rvalue call_primitive(const Expr& call);

    // derivatives.cpp
    void find_variables_of(const ast::Function& kernel);
    Rvalue as_real(const Rvalue& value);
    Rvalue as_variable(const Rvalue& value);
    Rvalue derivative(const Expr& call);
    Rvalue pullback(const Expr& call);

    // structs.cpp
    std::optional<Type> struct_named(const Token& name);
    Rvalue construct_struct(const Type& type, const Expr& call);
    /// A struct of those fields, or an array of those elements.
    Rvalue assembled(const Type& type, Rvalues items, Span span);
    /// One for each of its type's fields.
    static std::vector<Rvalue> fields_of(const Rvalue& value);
    static Place gathered(const Type& type, std::vector<Place> fields);
    Place field_of(const Place& place, const Token& name);

    // variables.cpp
    Type parameter_type(const Declaration& declaration);
    Rvalue first_value(const Declaration& output, Span span);
    const Place& name_place(const Declaration& declaration, Place place);
    Type type_of(const Declaration& declaration, std::optional<int> inferred_length = std::nullopt);
    void declare(const Declaration& declaration);
    const Place& define(const Declaration& declaration, const std::optional<Rvalue>& value);
    Rvalue initial_value(const Expr& initializer, const Type& type);
    Place allocate(const Type& type);
    Place hold(const Rvalue& value);
    Rvalue zero(const Type& type, Span span);
    void clear(const Place& place);
    Rvalue read(const Place& place, Span span);
    /// With `assigned`, only some of the components count as assigned.
    Rvalue write(const Place& place, const Rvalue& value, const ir::Values& assigned = {});
    void watch_assignments(const Declaration& parameter);
    void watch_assignments(Place& place);
    Passed final_value(const Place& place, Span span);
    void note_products(const Place& place, const Rvalue& value);
    Written written_in(std::uint32_t local, ir::Value at) const;
    ir::Value address(const Place& place, int component);
    const Place* find(std::string_view name) const;

    // expressions.cpp
    Rvalue translate(const Expr& expr);
    Place place_of(const Expr& expr);
    Place assignable(const Expr& expr);

    Rvalue chain(const Expr& expr);
    Rvalue short_circuit(const Token& symbol, const Rvalue& left, const Expr& right);
    Rvalue comparisons(const Expr& expr);
    /// The operands are the condition and the two sides.
    Rvalue conditional(const Expr& expr);
    ir::Flags flags_for_update(const Place& place) const;
    Rvalue assign(const Expr& expr);
    Rvalue increment(const Expr& expr);
    Rvalue array(const Expr& expr);

    // indexing.cpp
    Place subscript(const Expr& expr);
    Place swizzle(const Expr& expr);
    Place element_of(Place place, ir::Term index);
    ir::Term index_value(const Expr& expr);
    ir::Term length_of(const Place& place);
    ir::Term stride_of(const Place& place);
    Rvalue clamped(const Expr& call);
    Rvalue atomic(const Expr& call);

    // interpolation.cpp
    /// An array of one axis. Its length and its indices are int32.
    struct Table {
        ir::Term length;
        std::function<Rvalue(ir::Term)> at;
    };
    Table table_of(const Expr& array, std::string_view function = "interp");
    Rvalue interpolate(const Expr& call);

    // print.cpp
    Rvalue print(const Expr& call);

    // calls.cpp
    Rvalue call(const Expr& expr);
    std::optional<Rvalue> call_special(const Expr& expr);
    std::optional<Rvalue> call_c_special(const Expr& expr);
    Rvalue position(const Expr& call);
    Rvalue random(const Expr& call);
    [[noreturn]] void refuse_function(const Token& name) const;
    std::optional<Rvalue> call_library_special(const Expr& expr);
    Rvalue call_helper(const Expr& expr, const std::vector<const ast::Function*>& overloads);
    const ast::Function& choose(const Expr& expr,
                                const std::vector<const ast::Function*>& overloads,
                                const std::vector<Passed>& args);
    /// Returns the result, and leaves each parameter's final value in `args`.
    Rvalue inline_function(const ast::Function& function, std::vector<Passed>& args, Span span);

    // statements.cpp
    Exits run(const Statement& statement);
    Exits run_scoped(const Statement& statement);
    Exits run_all(std::span<const Statement> statements);
    Exits run_if(const Statement& statement);
    Exits run_loop(const Statement& statement);
    /// Each trip runs `before`, the body and `after`, which say whether they can end the loop.
    Exits run_loop(FunctionRef<bool()> before, const Statement& body, FunctionRef<bool()> after);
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
    const Module& module_;
    const TranslationOptions& options_;
    Inference& inferred_;
    ir::Builder b_;
    Cuts cuts_{b_};
    std::unique_ptr<Operators> operators_;
    /// One of them is the same again.
    COperators* c_ = nullptr;
    NumpyOperators* numpy_ = nullptr;
    /// Then `c_` is too.
    LambdaOperators* lambda_ = nullptr;
    /// Under Python's rules, it sees each statement and expression first.
    std::unique_ptr<Python> python_;
    /// Of the expression that is being translated, so far.
    ShapeSources sources_;
    /// Whether an operation on whole arrays may come here, where every element surely does, once.
    bool is_straight_ = true;
    std::unordered_map<std::string_view, std::vector<const ast::Function*>> functions_;
    std::set<const ast::Function*> called_;
    std::map<std::string, Type, std::less<>> structs_;
    /// The names that some derivative is by.
    std::set<std::string, std::less<>> variables_;
    /// The first holds only the globals.
    std::deque<Frame> frames_;
    int depth_ = 0;
};

}  // namespace fw::lang
