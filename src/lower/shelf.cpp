#include "lower/shelf.h"

#include "ir/words.h"

namespace fw::lower {

// A team's memory is scarce, so it holds words, whose arrays serve values of any type in turn.

void Shelf::put(ir::Term slot, const ir::Values& values) {
    const ir::Values held = owner_ == Owner::team ? to_words(b_, values) : values;
    for (std::size_t i = 0; i < held.size(); ++i)
        b_.store(array_for(i, b_.type_of(held[i])), slot.value, held[i]);
}

ir::Values Shelf::get(ir::Term slot, const ir::Values& models) {
    ir::Values held;
    const auto take = [&](ir::Type type) {
        held.push_back(b_.load(array_for(held.size(), type), slot.value));
    };
    for (const ir::Value model : models) {
        const ir::Type type = b_.type_of(model);
        if (owner_ == Owner::member) take(type);
        for (int i = 0; owner_ == Owner::team && i < ir::words_in(type); ++i)
            take(ir::Type::uint32);
    }
    return owner_ == Owner::team ? from_words(b_, held, models) : held;
}

std::uint32_t Shelf::array_for(std::size_t place, ir::Type type) {
    const auto [array, is_new] = arrays_.try_emplace({place, type});
    if (is_new) array->second = b_.add_local({type, slots_, {}, owner_ == Owner::team ? 1 : 0});
    return array->second;
}

}  // namespace fw::lower
