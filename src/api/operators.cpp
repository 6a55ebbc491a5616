#include <flopwise/operators.h>

#include "api/internals.h"
#include "gradients/traced_call.h"
#include "lazy/combining.h"
#include "lazy/record.h"
#include "support/fail.h"

namespace fw {
namespace {

constexpr std::size_t most_operands = 5;

/// Arguments that are Arrays stay as they are, and so may be pending.
struct Operands {
    explicit Operands(std::span<const Arg> args) : count(args.size()) {
        if (count > most_operands)
            fail(ErrorKind::argument, "no function of arrays has over {} operands", most_operands);
        for (std::size_t i = 0; i < count; ++i) {
            if (const Array* array = Internals::array_in(args[i])) {
                given[i].value = Internals::value_of(*array);
                continue;
            }
            runtime::Call call;
            Internals::unwrap(args.subspan(i, 1), others[i], call);
            if (call.arguments.empty())
                fail(ErrorKind::argument, "an operand is an array or a number");
            given[i].other = call.arguments.data();
        }
    }

    std::size_t count;
    std::array<lazy::Given, most_operands> given;
    std::array<std::vector<runtime::Argument>, most_operands> others;
};

}  // namespace

Array ufunc(std::string_view name, std::span<const Arg> operands) {
    const Operands own(operands);
    return Internals::wrap(lazy::map(name, std::span(own.given).first(own.count)));
}

Array reduction(std::string_view name, const Array& terms, const Along& along, int ddof) {
    return Internals::wrap(gradients::reduce(name, Internals::value_of(terms), along, ddof));
}

Array along_axis(std::string_view name, const Array& array, std::optional<int> axis) {
    return Internals::wrap(gradients::along(name, Internals::value_of(array), axis));
}

std::vector<Array> compute(std::span<const std::string> formulas, std::span<const Arg> operands) {
    const Operands own(operands);
    std::vector<Array> results;
    for (lazy::Handle& value :
         gradients::evaluate(lazy::finale_for(formulas, std::span(own.given).first(own.count))))
        results.push_back(Internals::wrap(std::move(value)));
    return results;
}

Kernel combining(const Kernel& kernel, std::span<const Arg> inputs, const Combining& how) {
    std::vector<runtime::Argument> arguments;
    runtime::Call call;
    Internals::unwrap(inputs, arguments, call);
    call.announce_long_work();
    return Internals::wrap(lazy::combining(Internals::unwrap(kernel), call, how));
}

Array roll(const Array& array, std::int64_t shift, int axis) {
    return Internals::wrap(lazy::roll(Internals::value_of(array), shift, axis));
}

void assign(const Array& target, const Arg& value) {
    lazy::assign(Internals::value_of(target), Operands({&value, 1}).given[0]);
}

void materialize(std::span<const Array> arrays) {
    std::vector<lazy::Handle> values;
    for (const Array& array : arrays) values.push_back(Internals::value_of(array));
    lazy::evaluate(std::move(values));
}

}  // namespace fw
