#include "lazy/kernels.h"

#include <unordered_map>

#include "lang/syntax/tree.h"
#include "support/fail.h"

namespace fw::lazy {
namespace {

template <class T>
using Table = std::unordered_map<std::string, T>;

/// `make` runs without the lock, perhaps on several threads at once.
template <class T>
T remembered(Table<T>& table, const std::string& key, FunctionRef<T()> make) {
    constexpr std::size_t capacity = 1024;
    {
        const BriefLock lock;
        if (const auto known = table.find(key); known != table.end()) return known->second;
    }
    const T made = make();
    Table<T> dropped;
    const BriefLock lock;
    if (table.size() == capacity) table.swap(dropped);
    return table.try_emplace(key, made).first->second;
}

std::shared_ptr<runtime::Kernel> translated(const std::string& text, Precision precision) {
    ast::Module module = lang::parse_formula(lang::Source("array", text), {});
    module.text = text;
    module.rules = ast::Rules::numpy;
    return std::make_shared<runtime::Kernel>(std::move(module),
                                             Options{.device = "cpu", .precision = precision});
}

}  // namespace

void write_call(std::string& text, const Recipe& recipe, FunctionRef<void(const Operand&)> name) {
    text.append("np.").append(recipe.function).push_back('(');
    for (const Operand& operand : recipe.operands) {
        if (&operand != recipe.operands.data()) text += ", ";
        if (operand.is_literal) {
            text += operand.number.text();
        } else {
            name(operand);
        }
    }
    text.append(recipe.keywords).push_back(')');
}

void write_input(std::string& text, std::size_t number, DType type) {
    text.append(name_of(type)).append("(x").append(std::to_string(number)).push_back(')');
}

std::shared_ptr<runtime::Kernel> kernel_for(const std::string& text, Precision precision) {
    using Kernel = std::shared_ptr<runtime::Kernel>;
    return remembered<Kernel>(
        immortal<std::array<Table<Kernel>, 3>>().at(static_cast<std::size_t>(precision)), text,
        [&] { return translated(text, precision); });
}

std::shared_ptr<runtime::Kernel> kernel_for(const graph::Draft& draft, const Options& options,
                                            std::string_view key) {
    using Kernel = std::shared_ptr<runtime::Kernel>;
    return remembered<Kernel>(
        immortal<Table<Kernel>>(),
        fmt::format("{} {} {}", options.device, name_of(options.precision), key),
        [&] { return std::make_shared<runtime::Kernel>(draft, options); });
}

DType type_of(const Recipe& recipe) {
    std::string key = recipe.function;
    for (const Operand& operand : recipe.operands)
        key +=
            static_cast<char>(2 * static_cast<int>(operand.dtype) + (operand.is_literal ? 1 : 0));
    return remembered<DType>(immortal<Table<DType>>(), key, [&] {
        std::string text;
        std::size_t inputs = 0;
        write_call(text, recipe,
                   [&](const Operand& operand) { write_input(text, inputs++, operand.dtype); });
        const ir::Parameter result = translated(text, Precision::precise)->parameters().back();
        if (!result.is_complex) return result.type;
        return result.type == DType::float32 ? DType::complex64 : DType::complex128;
    });
}

}  // namespace fw::lazy
