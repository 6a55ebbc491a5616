#include <algorithm>
#include <map>

#include "ir/analysis.h"
#include "ir/passes.h"
#include "ir/rewriter.h"

namespace fw::ir {
namespace {

/// Longer products are left alone, which bounds the recursion.
constexpr int deepest_product = 16;

class Regrouper final : public Rewriter {
public:
    Regrouper(const Function& source, Builder& out)
        : Rewriter(source, out), uses_(count_uses(source)) {}

private:
    struct Product {
        std::map<Value, int> powers;
        bool is_negated = false;
    };

    void collect(Value value, Product& product, int depth) const {
        const Inst& inst = source_[value];
        const bool is_inner = uses_[value] == 1 && depth < deepest_product;
        if (is_inner && inst.op == Op::neg) {
            product.is_negated = !product.is_negated;
        } else if (!is_inner || inst.op != Op::mul || !inst.flags.fast) {
            ++product.powers[value];
            return;
        }
        for (const Value arg : inst.args) collect(arg, product, depth + 1);
    }

    Value replace(const Inst& inst, const Values& args) override {
        if ((inst.op != Op::mul && inst.op != Op::fma) || !inst.flags.fast)
            return Rewriter::replace(inst, args);
        Product product;
        for (const Value arg : std::span(inst.args).first(2)) collect(arg, product, 0);
        Values shared;
        Values single;
        for (const auto& [factor, power] : product.powers) {
            Values& group = power > 1 || source_[factor].op == Op::constant ? shared : single;
            group.insert(group.end(), power, mapped(factor));
        }
        if (shared.size() < 3 || single.empty()) return Rewriter::replace(inst, args);

        std::ranges::sort(shared, {}, [&](Value factor) {
            return std::pair(out_.known(factor).has_value(), factor);
        });
        if (product.is_negated) shared.back() = out_.apply(Op::neg, {shared.back()});
        shared.insert(shared.end(), single.begin(), single.end());
        Values last = args;
        last[0] = shared.front();
        last[1] = shared.back();
        for (const Value factor : std::span(shared).subspan(1, shared.size() - 2))
            last[0] = out_.apply(Op::mul, {last[0], factor});
        return Rewriter::replace(inst, last);
    }

    ValueMap<int> uses_;
};

}  // namespace

Function regroup_products(const Function& function) {
    Function regrouped = rewritten<Regrouper>(function);
    remove_dead_code(regrouped);
    return regrouped;
}

}  // namespace fw::ir
