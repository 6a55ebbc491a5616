#include "codegen/source/feedback.h"

#include <algorithm>

#include "codegen/source/emitter.h"
#include "ir/analysis.h"

#include "support/text.h"

namespace fw::codegen::source {
namespace {

using ir::Type;

constexpr int most_attributes = 16;
/// Interleaved in one buffer.
constexpr int most_captured_vectors = 16;
/// Separate buffers of one vector each, or render targets.
constexpr std::size_t most_targets = 4;
std::string word(std::size_t number) {
    return fmt::format("words[{}].{}", number / 4, "xyzw"[number % 4]);
}

class ShaderWriter {
public:
    ShaderWriter(const Code& code, const Feedback& plan, std::size_t pass)
        : function_(code.function),
          variant_(code.variant),
          plan_(plan),
          pass_(pass),
          together_(code.lockstep),
          out_(gles_dialect(), together_ ? *together_ : function_) {}

    std::string write() {
        std::vector<std::string> captured;
        for_each_output(
            [&](std::size_t, int, int slot) { captured.push_back(fmt::format("result{}", slot)); });
        const bool is_separate = plan_.outputs_of(pass_).size() > 1;
        out_.line("#version 300 es");
        out_.line("// {} {}",
                  plan_.is_fragment ? "fragment" : (is_separate ? "separate" : "interleaved"),
                  join(captured, " "));
        declare();
        out_.tables();
        out_.block("void element(int k, uint number)", [&] {
            out_.line("uint zero = {};", word(zero_word));
            const std::string status = fmt::format("out{}[k]", plan_.outputs.size() - 1);
            out_.element(status, [&](const ir::Inst& inst) {
                return inst.op == ir::Op::read ? table_element(inst) : access(inst);
            });
        });
        out_.block("void main()", [&] { write_main(); });
        return out_.text();
    }

private:
    /// Gives the stream, the vector within it, and the vector's place among the pass's.
    void for_each_output(FunctionRef<void(std::size_t, int, int)> visit) const {
        int slot = 0;
        for (const Stream& stream : plan_.outputs_of(pass_)) {
            for (int v = 0; v < plan_.vectors_of(stream); ++v)
                visit(&stream - plan_.outputs.data(), v, slot++);
        }
    }

    std::string word_for(const Word& wanted) const {
        return word(batch_word_count +
                    (std::ranges::find(plan_.words, wanted) - plan_.words.begin()));
    }

    std::size_t row_word(std::size_t input) const {
        return batch_word_count + plan_.words.size() + input - plan_.attribute_inputs;
    }

    /// The function gives the element at a byte, in the upper bits of a word.
    void declare_tables() {
        out_.line("uniform highp usampler2D tables;");
        out_.block("uint table_element(uint byte, uint size)", [&] {
            out_.line("uint row = byte >> 4 >> {};", word(table_width_bits));
            out_.line("uvec4 v = texelFetch(tables, ivec2((byte >> 4) - (row << {}), row), 0);",
                      word(table_width_bits));
            out_.line("uvec2 pair = (byte & 8u) == 0u ? v.xy : v.zw;");
            out_.line("uint bits = (byte & 4u) == 0u ? pair.x : pair.y;");
            out_.line("return size == 4u ? bits : bits << 8u * (4u - size - (byte & 3u));");
        });
    }

    std::string table_element(const ir::Inst& read) const {
        const int size = size_of(function_.parameters[read.ref].type);
        const std::string bits =
            fmt::format("table_element({0} + uint({1}) * {2}u, {2}u)",
                        word_for({Word::Kind::buffer, read.ref}), out_.name(read.args[0]), size);
        return out_.bit_cast(bits, Type::uint32, read.type) +
               (size < 4 ? fmt::format(" >> {}", 32 - 8 * size) : "");
    }

    /// An index's value for the element `lane` places after `number`.
    std::string counter(std::uint32_t parameter, int lane) const {
        std::string rest = fmt::format("({} + number + {}u)", word(first_element), lane);
        std::string sum = word_for({Word::Kind::value, parameter});
        for (int axis = variant_.rank - 1; axis >= 0; --axis) {
            const std::string length = axis > 0 ? word_for({Word::Kind::length, 0, axis}) : "";
            sum += fmt::format(" + {} * {}", axis > 0 ? rest + " % " + length : rest,
                               word_for({Word::Kind::stride, parameter, axis}));
            rest += " / " + length;
        }
        return sum;
    }

    void declare() {
        out_.line("#define multiply_add(a, b, c) (a * b + c)");
        out_.line("precision highp float;");
        out_.line("precision highp int;");
        // Without highp here, Mesa fetches at half precision.
        out_.line("uniform highp usampler2D inputs;");
        out_.line("uniform uvec4 words[{}];", (row_word(plan_.inputs.size()) + 3) / 4);
        if (contains(function_, ir::Op::read)) declare_tables();
        for (int slot = 0;
             const Stream& stream : std::span(plan_.inputs).first(plan_.attribute_inputs)) {
            for (int v = 0; v < plan_.vectors_of(stream); ++v) {
                out_.line("layout(location = {0}) in uvec4 given{0};", slot++);
            }
        }
        // As integers, the bits pass through untouched.
        for_each_output([&](std::size_t, int, int slot) {
            out_.line("{} out uvec4 result{};",
                      plan_.is_fragment ? fmt::format("layout(location = {})", slot) : "flat",
                      slot);
        });
        for (const auto& [name, streams] :
             {std::pair{"in", &plan_.inputs}, {"out", &plan_.outputs}}) {
            for (std::size_t i = 0; i < streams->size(); ++i) {
                out_.line("uint {}{}[{}];", name, i, plan_.elements * (*streams)[i].width);
            }
        }
    }

    void write_main() {
        out_.line("int place = {};",
                  plan_.is_fragment
                      ? fmt::format("int(gl_FragCoord.y) * {} + int(gl_FragCoord.x)", texture_width)
                      : "gl_VertexID");
        out_.line("uvec4 v;");
        int slot = 0;
        for (std::size_t i = 0; i < plan_.inputs.size(); ++i) {
            const int vectors = plan_.vectors_of(plan_.inputs[i]);
            for (int v = 0; v < vectors; ++v) {
                if (i < plan_.attribute_inputs) {
                    out_.line("v = given{};", slot++);
                } else {
                    out_.line(
                        "v = texelFetch(inputs, ivec2({0} % {1}, {0} / {1} + int({2})), "
                        "0);",
                        fmt::format("(place * {} + {})", vectors, v), texture_width,
                        word(row_word(i)));
                }
                out_.line("in{0}[{1}] = v.x; in{0}[{2}] = v.y; in{0}[{3}] = v.z; in{0}[{4}] = v.w;",
                          i, 4 * v, 4 * v + 1, 4 * v + 2, 4 * v + 3);
            }
        }
        out_.block(
            fmt::format("for (int k = 0; k < {}; ++k)", together_ ? 1 : plan_.elements), [&] {
                if (!function_.faults.empty())
                    out_.line("out{}[k] = 0u;", plan_.outputs.size() - 1);
                out_.line("uint number = uint(place * {} + k);", plan_.elements);
                // What lies past the end is not ours, and could loop for ever.
                const bool only_real =
                    !together_ && (!function_.faults.empty() || contains(function_, ir::Op::loop) ||
                                   contains(function_, ir::Op::read));
                out_.line("{}element(k, number);",
                          only_real ? fmt::format("if (number < {}) ", word(element_count)) : "");
            });
        for_each_output([&](std::size_t stream, int v, int result) {
            out_.line("result{0} = uvec4(out{1}[{2}], out{1}[{3}], out{1}[{4}], out{1}[{5}]);",
                      result, stream, 4 * v, 4 * v + 1, 4 * v + 2, 4 * v + 3);
        });
        if (!plan_.is_fragment) out_.line("gl_Position = vec4(0.0);");
    }

    std::string access(const ir::Inst& inst) const {
        const bool is_output = inst.op == ir::Op::output;
        const std::vector<Stream>& streams = is_output ? plan_.outputs : plan_.inputs;
        const int lane = static_cast<int>(inst.imm) / function_.parameters[inst.ref].width;
        const int component = static_cast<int>(inst.imm) % function_.parameters[inst.ref].width;
        const auto stream = std::ranges::find_if(streams, [&](const Stream& s) {
            return s.parameter == inst.ref && component < s.first_component + s.width;
        });
        if (stream != streams.end()) {
            const std::string slot = fmt::format(
                "{}{}[k * {} + {}]", is_output ? "out" : "in", stream - streams.begin(),
                stream->width, lane * stream->width + component - stream->first_component);
            if (!is_output) return out_.bit_cast(slot, Type::uint32, inst.type);
            return fmt::format(
                "{} = {};", slot,
                out_.bit_cast(out_.name(inst.args[0]),
                              ir::carrier(function_.parameters[inst.ref].type), Type::uint32));
        }
        const bool counts = variant_.bindings[inst.ref].access != Access::scalar;
        return out_.bit_cast(
            counts ? counter(inst.ref, lane) : word_for({Word::Kind::value, inst.ref}),
            Type::uint32, inst.type);
    }

    const ir::Function& function_;
    const Variant& variant_;
    const Feedback& plan_;
    std::size_t pass_;
    const std::optional<ir::Function>& together_;
    Emitter out_;
};

}  // namespace

Feedback::Feedback(const ir::Function& function, const Variant& variant)
    : elements(variant.tuning.elements),
      is_fragment(variant.tuning.route == Tuning::Route::fragment) {
    for (std::uint32_t i = 0; i < function.parameters.size(); ++i) {
        const ir::Parameter& parameter = function.parameters[i];
        const Access access = variant.bindings[i].access;
        if (access <= Access::indexed || parameter.is_counter()) {
            words.push_back(
                {access == Access::indexed ? Word::Kind::buffer : Word::Kind::value, i});
            for (int axis = 0; axis < variant.rank && access > Access::indexed; ++axis)
                words.push_back({Word::Kind::stride, i, axis});
            continue;
        }
        // A long row goes as one stream for each component.
        const int width = parameter.width <= 4 ? parameter.width : 1;
        for (int first = 0; first < parameter.width; first += width) {
            if (parameter.role != ir::Role::out) inputs.push_back({i, first, width});
            if (parameter.is_output()) outputs.push_back({i, first, width});
        }
    }
    for (int axis = 1; axis < variant.rank; ++axis) words.push_back({Word::Kind::length, 0, axis});
    if (!function.faults.empty()) outputs.emplace_back();

    for (int used = 0; !is_fragment && attribute_inputs < inputs.size(); ++attribute_inputs) {
        used += vectors_of(inputs[attribute_inputs]);
        if (used > most_attributes) break;
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        const bool joins = i > 0 && vectors_of(outputs[i]) == 1 &&
                           vectors_of(outputs[i - 1]) == 1 && i - pass_starts.back() < most_targets;
        if (!joins) pass_starts.push_back(i);
    }
}

std::span<const Stream> Feedback::outputs_of(std::size_t pass) const {
    const std::size_t end = pass + 1 < pass_starts.size() ? pass_starts[pass + 1] : outputs.size();
    return std::span(outputs).subspan(pass_starts[pass], end - pass_starts[pass]);
}

std::vector<Tuning> feedback_tunings(const ir::Function& function, const Variant& variant) {
    Variant trial = variant;
    trial.tuning = {Tuning::Route::vertex, 4};
    const Feedback smallest(function, trial);
    const auto widest = std::ranges::max(smallest.outputs, {}, &Stream::width).width;
    int input_width = 0;
    for (const Stream& stream : smallest.inputs) input_width += stream.width;

    // The rate of vertices bounds a light kernel, so the more in each the better. A heavy one needs
    // the parallelism, and with several outputs more than one vector means more passes.
    std::vector<Tuning> tunings;
    for (int vectors = 1; vectors * widest <= most_captured_vectors; vectors *= 2) {
        if (vectors > 1 && vectors * input_width > most_attributes) break;
        tunings.push_back({Tuning::Route::vertex, 4 * vectors});
    }
    if (smallest.outputs.size() == 1 && !usually_runs(function, function.body, ir::Op::loop)) {
        std::ranges::reverse(tunings);
    }
    // A fragment yields one vector of each output.
    const int per_fragment = 4 / widest;
    const auto fills_a_vector = [&](const Stream& stream) {
        return per_fragment * stream.width == 4;
    };
    const auto fills_vectors = [&](const Stream& stream) {
        return per_fragment * stream.width % 4 == 0;
    };
    if (std::ranges::all_of(smallest.outputs, fills_a_vector) &&
        std::ranges::all_of(smallest.inputs, fills_vectors)) {
        tunings.insert(tunings.begin() + 1, {Tuning::Route::fragment, per_fragment});
    }
    return tunings;
}

std::string generate_feedback(const Code& code) {
    const Feedback plan(code.function, code.variant);
    std::string text;
    for (std::size_t pass = 0; pass < plan.pass_starts.size(); ++pass) {
        text += generate_feedback(code, plan, pass);
    }
    return text;
}

std::string generate_feedback(const Code& code, const Feedback& plan, std::size_t pass) {
    return ShaderWriter(code, plan, pass).write();
}

}  // namespace fw::codegen::source
