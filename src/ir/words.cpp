#include "ir/words.h"

namespace fw::ir {

Values to_words(Builder& b, const Values& values) {
    Values words;
    for (const Value value : values) {
        const Term own{&b, value};
        const Type whole = words_in(own.type()) == 2 ? Type::uint64 : Type::uint32;
        const Term bits = is_float(own.type()) ? own.bits_as(whole) : own.to(whole);
        words.push_back(bits.to(Type::uint32).value);
        if (whole == Type::uint64) words.push_back((bits >> 32).to(Type::uint32).value);
    }
    return words;
}

Values from_words(Builder& b, const Values& words, const Values& models) {
    Values values;
    auto next = words.begin();
    for (const Value model : models) {
        const Type type = b.type_of(model);
        Term bits{&b, *next++};
        if (words_in(type) == 2)
            bits = bits.to(Type::uint64) | bits.with(*next++).to(Type::uint64) << 32;
        values.push_back((is_float(type) ? bits.bits_as(type) : bits.to(type)).value);
    }
    return values;
}

}  // namespace fw::ir
