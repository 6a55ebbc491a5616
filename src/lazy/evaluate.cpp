#include "lazy/evaluate.h"

#include <fmt/format.h>

#include <ranges>
#include <utility>

#include "lazy/kernels.h"
#include "lazy/trace.h"
#include "runtime/call/overlap.h"
#include "runtime/memory/structs.h"
#include "runtime/memory/transfer.h"
#include "support/scope_exit.h"

namespace fw::lazy {
namespace {

using runtime::Argument;
using runtime::Array;

/// One kernel's worth of values.
class Batch {
public:
    /// With a destination, there is one root, which goes there and stays pending.
    Batch(std::span<const Handle> roots, const Array* destination) : home_(roots[0]->home) {
        const BriefLock lock;
        write(ancestry_of(roots), roots);
        if (!outputs_.empty() && outputs_.back().get() == roots[0].get())
            destination_ = destination;
    }

    explicit Batch(const Finale& finale) : home_(finale.home), results_(finale.expressions.size()) {
        std::vector<Handle> operands;
        for (const Operand& operand : finale.operands) {
            if (operand.value) operands.push_back(operand.value);
        }
        const BriefLock lock;
        const std::vector<Value*> all = ancestry_of(operands);
        const std::vector<std::string> names = write(all, {});
        for (char letter = 'a'; const Operand& operand : finale.operands) {
            text_ += fmt::format("_{} = ", letter++);
            const auto known = std::ranges::find(all, operand.value.get());
            known != all.end() ? void(text_ += names[known - all.begin()]) : add_input(operand);
            text_ += '\n';
        }
        for (int number = 0; const std::string& expression : finale.expressions)
            text_ += fmt::format("z{} = {}\n", number++, expression);
        precision_ = recording().precision;
    }

    /// Stores its selections, and its rolls if it cannot run in pieces. It is then out of date.
    bool settles_operands() const {
        for (const auto& [value, operands] : selections_) {
            static const std::string selection = "_a[_b]";
            if (!value->is_stored())
                value->store(evaluate({{&selection, 1}, operands, home_})[0]->stored());
        }
        if (!needs_rolls_stored_ || !selections_.empty()) return !selections_.empty();
        for (const Handle& roll : rolls_) elements_of(roll);
        return true;
    }

    bool has_destination() const { return destination_ != nullptr; }

    /// Copies the inputs that the destination could overwrite before they were read. Returns false
    /// if that would cost about as much as storing the result first.
    bool protect_inputs() {
        const auto is_at_risk = [&](const Argument& input) {
            const bool is_in_step = static_cast<const Layout&>(input.array) == *destination_ &&
                                    shifts_of(input).empty();
            return !input.number && !is_in_step && may_overlap(input.array, *destination_);
        };
        std::vector<Array*> at_risk;
        std::size_t bytes = 0;
        for (Argument& input : arguments_ | std::views::filter(is_at_risk))
            bytes += at_risk.emplace_back(&input.array)->bytes();
        // Only the host could gather a GPU's strided array without a kernel.
        const auto is_strided = [](const Array* input) { return !input->is_contiguous(); };
        if (2 * bytes > destination_->bytes() ||
            (!home_.is_host && std::ranges::any_of(at_risk, is_strided)))
            return false;
        for (Array* input : at_risk) *input = upload(home_, *input);
        return true;
    }

    /// Returns a finale's values.
    std::vector<Handle> run() {
        if (outputs_.empty() && results_ == 0) return {};
        const std::size_t first_output = arguments_.size();
        for (const Handle& output : results_ == 0 ? std::span(outputs_) : std::span<Handle>()) {
            const bool goes_there = destination_ != nullptr && &output == &outputs_.back();
            arguments_.push_back({.array = goes_there ? *destination_ : allocated(*output)});
        }
        std::vector<Array> made;
        for (std::size_t i = first_output;
             i + (destination_ != nullptr ? 1 : 0) < arguments_.size(); ++i)
            made.push_back(arguments_[i].array);
        Recording::Run report;
        const auto& on_run = recording().on_run;
        const std::shared_ptr<runtime::Kernel> kernel = kernel_for(text_, precision_);
        const auto run_on = [&](std::vector<Argument>& arguments) {
            runtime::Explanation explanation;
            kernel->run({.arguments = arguments,
                         .results = results_ > 0 ? &made : nullptr,
                         .explanation = on_run ? &explanation : nullptr,
                         .queue = &home_});
            report.launches += static_cast<int>(explanation.launches.size());
            for (const auto& launch : explanation.launches) report.seconds += launch.run_seconds;
        };
        if (pieces_.empty()) run_on(arguments_);
        for (const Piece& piece : pieces_) {
            std::vector<Argument> parts = arguments_;
            for (std::size_t i = 0; i < parts.size(); ++i) {
                if (!parts[i].number)
                    parts[i].array = part_of(parts[i].array, shifts_of(arguments_[i]), piece);
            }
            run_on(parts);
        }
        std::vector<Handle> results;
        for (std::size_t i = 0; i < made.size(); ++i) {
            i < outputs_.size() ? outputs_[i]->store(std::move(made[i]), generations_[i])
                                : results.push_back(std::make_shared<Value>(std::move(made[i])));
        }
        if (!on_run) return results;
        report.formula = text_;
        report.sites = sites_;
        for (const Argument& argument : arguments_)
            report.bytes += argument.number ? 0 : argument.array.bytes();
        on_run(report);
        return results;
    }

private:
    /// Enough for a stencil that wraps round three axes.
    static constexpr std::size_t most_pieces = 27;

    /// Returns each one's name. It needs the BriefLock.
    std::vector<std::string> write(const std::vector<Value*>& all, std::span<const Handle> roots) {
        if (all.empty()) return {};
        text_.reserve(48 * all.size());
        arguments_.reserve(2 * all.size() + 2);
        precision_ = all.back()->recipe.precision;
        // Without a reduction, all of a formula's outputs have one shape.
        const bool reduces = roots.empty() || std::ranges::any_of(all, [](const Value* value) {
                                 return value->recipe.reduces;
                             });
        std::vector<std::string> names;
        names.reserve(all.size());
        for (Value* value : all) {
            const bool is_output = std::ranges::count(roots, value, &Handle::get) > 0 ||
                                   (value->is_wanted() && !value->is_temporary &&
                                    (reduces || value->shape == roots[0]->shape));
            if (is_output) {
                outputs_.push_back(value->shared_from_this());
                generations_.push_back(value->generation);
            }
            text_.append(names.emplace_back((is_output ? "y" : "_") + std::to_string(names.size())))
                .append(" = ");
            // A formula would keep more of its digits than NumPy does.
            const bool rounds = value->dtype == DType::float16;
            if (rounds) text_ += "float16(";
            write_call(text_, value->recipe, [&](const Operand& operand) {
                const auto known = std::ranges::find(all, operand.value.get());
                known != all.end() ? void(text_ += names[known - all.begin()]) : add_input(operand);
            });
            text_ += rounds ? ")\n" : "\n";
            if (recording().on_run) sites_.push_back(value->recipe.site);
            if (!value->recipe.operands[0].shifts.empty())
                rolls_.push_back(value->shared_from_this());
            if (value->recipe.selects)
                selections_.emplace_back(value->shared_from_this(), value->recipe.operands);
        }
        if (!rolls_.empty() && !reduces) pieces_ = pieces_of(roots[0]->shape, shifts_);
        needs_rolls_stored_ =
            !rolls_.empty() && (reduces || (pieces_.size() > most_pieces && all.size() > 1));
        return names;
    }

    const Shifts& shifts_of(const Argument& argument) const {
        static const Shifts none;
        const auto place = static_cast<std::size_t>(&argument - arguments_.data());
        return place < shifts_.size() ? shifts_[place] : none;
    }

    void add_input(const Operand& operand) {
        const Array* array = operand.value ? &operand.value->stored() : nullptr;
        const auto same = std::ranges::find_if(arguments_, [&](const Argument& known) {
            return array != nullptr && !known.number &&
                   static_cast<const Layout&>(known.array) == *array &&
                   known.array.storage == array->storage && known.array.element == array->element &&
                   shifts_of(known) == operand.shifts;
        });
        operand.is_weak ? void(text_ += fmt::format("x{}", arguments_.size()))
                        : write_input(text_, same - arguments_.begin(), operand.dtype);
        if (same != arguments_.end()) return;
        Argument& input = arguments_.emplace_back();
        if (!operand.shifts.empty()) {
            shifts_.resize(arguments_.size());
            shifts_.back() = operand.shifts;
        }
        input.is_weak = operand.is_weak;
        input.imag = operand.imag;
        array != nullptr ? void(input.array = *array) : void(input.number = operand.number);
    }

    Array allocated(const Value& value) const {
        const Layout layout = runtime::layout_for(value.shape, value.dtype);
        Array array = Array::allocate(home_, layout.type, layout.shape);
        array.element = runtime::struct_for(value.dtype);
        return array;
    }

    runtime::Queue& home_;
    /// How many a finale has.
    std::size_t results_ = 0;
    const Array* destination_ = nullptr;
    Precision precision_ = Precision::precise;
    std::string text_;
    std::vector<Argument> arguments_;
    std::vector<Handle> outputs_;
    std::vector<unsigned> generations_;
    std::vector<std::uint64_t> sites_;
    /// By argument, as far as the last that is rolled.
    std::vector<Shifts> shifts_;
    std::vector<Handle> rolls_;
    std::vector<std::pair<Handle, std::vector<Operand>>> selections_;
    std::vector<Piece> pieces_;
    bool needs_rolls_stored_ = false;
};

/// The newest of them, and the others that can share its kernel.
std::vector<Handle> next_batch(std::span<const Handle> values) {
    constexpr std::size_t heaviest = 128;
    std::vector<Handle> batch;
    const BriefLock lock;
    for (const Handle& value : values | std::views::reverse) {
        if (value->is_stored()) continue;
        const Value& first = batch.empty() ? *value : *batch[0];
        const bool fits =
            &value->home == &first.home && value->recipe.precision == first.recipe.precision &&
            (value->shape == first.shape || (value->recipe.reduces && first.recipe.reduces));
        if (!fits) continue;
        batch.push_back(value);
        if (batch.size() > 1 && ancestry_of(batch).size() > heaviest) {
            batch.pop_back();
            break;
        }
    }
    return batch;
}

/// `test` sees each pending value after its operands.
std::vector<Handle> wanted_values(FunctionRef<bool(const Value&)> test) {
    std::vector<Handle> found;
    const BriefLock lock;
    for (Value* value : pending_values()) {
        if (!test(*value) || !value->is_wanted()) continue;
        if (Handle handle = value->weak_from_this().lock()) found.push_back(std::move(handle));
    }
    return found;
}

}  // namespace

void evaluate(std::vector<Handle> values) {
    for (std::vector<Handle> roots; !(roots = next_batch(values)).empty();) {
        if (Batch batch(roots, nullptr); !batch.settles_operands()) batch.run();
    }
}

std::vector<Handle> evaluate(const Finale& finale) {
    for (const Operand& operand : finale.operands) {
        if (!operand.value || operand.value->is_stored()) continue;
        const auto is_like_it = [&] {
            const BriefLock lock;
            return operand.value->recipe.precision == recording().precision;
        };
        if (!is_like_it()) elements_of(operand.value);
    }
    Batch batch(finale);
    return batch.settles_operands() ? evaluate(finale) : batch.run();
}

void evaluate_own(std::size_t fewest) {
    if (pending_count() < fewest) return;
    std::size_t count = 0;
    std::vector<Handle> own = wanted_values([&](const Value& value) {
        const bool is_own = value.maker == std::this_thread::get_id();
        count += is_own ? 1 : 0;
        return is_own;
    });
    if (count >= fewest) evaluate(std::move(own));
}

const Array& elements_of(const Handle& value) {
    if (!value->is_stored()) evaluate({value});
    return value->stored();
}

void evaluate_readers(const Array& array, std::initializer_list<const Value*> spared) {
    release_borrowers(array);
    if (pending_count() == 0) return;
    std::vector<const Value*> readers;
    evaluate(wanted_values([&](const Value& value) {
        const bool reads = std::ranges::any_of(value.recipe.operands, [&](const Operand& operand) {
            if (!operand.value) return false;
            return operand.value->is_stored()
                       ? may_overlap(operand.value->stored(), array)
                       : std::ranges::count(readers, operand.value.get()) > 0;
        });
        if (reads) readers.push_back(&value);
        return reads && std::ranges::count(spared, &value) == 0;
    }));
}

bool evaluate_into(const Handle& value, const Array& array, FunctionRef<void()> then) {
    Batch batch({&value, 1}, &array);
    if (batch.settles_operands()) return evaluate_into(value, array, then);
    if (!batch.has_destination() || !batch.protect_inputs()) return false;
    const auto advance = [&] {
        const BriefLock lock;
        ++value->generation;
    };
    advance();
    const ScopeExit finish(advance);
    batch.run();
    then();
    return true;
}

bool is_exposed(const Array& array) {
    const BriefLock lock;
    return !array.storage || array.storage->is_exposed;
}

void expose(const Array& array) {
    if (!array.storage) return;
    require_untraced(array, "handing its memory to another library");
    if (const BriefLock lock; std::exchange(array.storage->is_exposed, true)) return;
    if (pending_count() == 0 && !is_any_trace()) return;
    // Whoever has a part of it may well reach the rest.
    const devices::Memory& memory = *array.memory();
    Array whole{
        Layout::dense(DType::uint8, Axes(std::array{static_cast<std::int64_t>(memory.size)})),
        array.storage};
    whole.origin = memory.address;
    evaluate_readers(whole);
}

}  // namespace fw::lazy
