#include <fmt/format.h>

#include "ir/function.h"
#include "support/text.h"

namespace fw::ir {
namespace {

class Printer {
public:
    explicit Printer(const Function& function) : function_(function), numbers_(function, -1) {}

    std::string print(const Block& block, int depth) {
        const std::string indent(2 * static_cast<std::size_t>(depth), ' ');
        std::string text;
        for (const Value value : block.insts) {
            const Inst& inst = function_[value];

            const std::string defined = list(has_value(inst.op) ? Values{value} : inst.results);
            text += indent + (defined.empty() ? "" : defined + " = ") + describe(inst);
            for (const Block& inner : inst.blocks) {
                if (!inner.carried.empty()) text += " as " + list(inner.carried);
                text += " {\n" + print(inner, depth + 1) + indent + "}";
            }
            text += "\n";
        }
        if (!block.yields.empty()) text += indent + "yield " + list(block.yields) + "\n";
        return text;
    }

private:
    std::string describe(const Inst& inst) {
        std::string text(info(inst.op).name);
        if (has_value(inst.op)) text += fmt::format(".{}", name_of(inst.type));
        if (inst.flags.fast) text += " fast";
        if (inst.flags.unlikely) text += " unlikely";
        if (names_parameter(inst.op)) {
            text += fmt::format(" {}[{}]", function_.parameters[inst.ref].name, inst.imm);
        }
        if (inst.op == Op::load || inst.op == Op::store || inst.op == Op::tally)
            text += fmt::format(" local{}", inst.ref);
        return inst.args.empty() ? text : text + " " + list(inst.args);
    }

    std::string list(const Values& values) {
        std::vector<std::string> names;
        for (const Value value : values) {
            const Inst& inst = function_[value];
            if (inst.op == Op::constant) {
                names.push_back(Scalar{inst.type, inst.imm}.text());
                continue;
            }
            if (numbers_[value] < 0) numbers_[value] = next_number_++;
            names.push_back(fmt::format("v{}", numbers_[value]));
        }
        return join(names);
    }

    const Function& function_;
    ValueMap<int> numbers_;
    int next_number_ = 0;
};

}  // namespace

std::string to_text(const Function& function) {
    return Printer(function).print(function.body, 0);
}

}  // namespace fw::ir
