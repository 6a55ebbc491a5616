#pragma once

#include <fmt/format.h>

#include <string>

#include "codegen/source/dialect.h"

namespace fw::codegen::source {

/// Writes a lowered function as statements of a C-like language. Every name is generated and every
/// literal is exact, so nothing that a user typed reaches a driver.
class Emitter {
public:
    /// For an instruction that reaches outside the element, gives the expression for its value, or
    /// its statement if it has none. It may write lines of its own first.
    using Component = FunctionRef<std::string(const ir::Inst&)>;

    /// In a sparse launch, a thread has no others to run while it waits for memory.
    Emitter(const Dialect& dialect, const ir::Function& function, bool is_sparse = false)
        : dialect_(dialect), function_(function), is_sparse_(is_sparse) {}
    virtual ~Emitter() = default;

    template <class... Args>
    void line(fmt::format_string<Args...> format, Args&&... args) {
        text_.append(4 * depth_, ' ');
        text_ += fmt::format(format, std::forward<Args>(args)...) + "\n";
    }
    /// `head { body }`
    void block(std::string_view head, FunctionRef<void()> body);

    /// The tables of constants, which go outside any function.
    void tables();
    /// What happens to one element. A failed check assigns its number to `status`, and returns.
    /// If the function has a hidden zero, `zero` must be in scope.
    void element(const std::string& status, Component component);

    std::string name(ir::Value value) const;
    std::string literal(Scalar scalar) const;
    std::string convert(std::string_view value, std::string_view type) const;
    std::string bit_cast(std::string_view value, ir::Type from, ir::Type to) const;
    const std::string& text() const { return text_; }

    /// How a failed check leaves the element.
    std::string_view on_failure = "return";

protected:
    // For code in which a value may be a vector.
    virtual void statement(ir::Value value, const ir::Inst* loop, Component component);
    virtual std::string type_of(ir::Value value) const;
    /// A value, as it is assigned to a variable.
    virtual std::string assigned(ir::Value value, ir::Value /*variable*/) const {
        return name(value);
    }
    virtual std::string length_of(const ir::Local& local) const {
        return std::to_string(local.length);
    }

    void statements(const ir::Block& block, const ir::Inst* loop, Component component);
    /// Its results must have been declared.
    void loop(const ir::Inst& inst, Component component);
    std::string declaration(ir::Value value, std::string_view prefix = "") const;
    std::string failure(const ir::Inst& check) const;
    static std::string_view operator_for(ir::Op op);
    static ir::Type unsigned_like(ir::Type type);

    const Dialect& dialect_;
    const ir::Function& function_;

private:
    void branch(const ir::Inst& inst, Component component);
    /// 0 leaves it to the compiler.
    unsigned trips_at_once(const ir::Inst& loop) const;
    void declare(const ir::Values& variables);
    void assign(const ir::Values& variables, const ir::Value* values);
    std::string local_element(const ir::Inst& access) const;
    std::string typed_expression(const ir::Inst& inst) const;
    std::string expression(const ir::Inst& inst) const;
    std::string choice(const std::string& condition, const std::string& if_true,
                       const std::string& if_false) const;
    std::string integer_expression(const ir::Inst& inst, const std::string& a,
                                   const std::string& b) const;

    bool is_sparse_;
    /// Within an unlikely branch.
    bool is_rare_ = false;
    std::string status_;
    bool stays_on_failure_ = false;
    std::string text_;
    std::size_t depth_ = 0;
};

}  // namespace fw::codegen::source
