// Vulkan's GLSL, and that of OpenGL ES 3.0.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "codegen/source/dialect.h"
#include "ir/function.h"
#include "support/text.h"

namespace fw::codegen::source {
namespace {

using ir::Op;

// Of GLSL's math functions only inversesqrt has a bound that we can use. The approximate ones serve
// only on hardware whose errors are known.
constexpr auto glsl_spellings = std::to_array<Spelling>({
    {Op::fma, "multiply_add({0}, {1}, {2})", "multiply_add({0}, {1}, {2})"},
    {Op::exp, "exp2({0} * 1.44269504)", "", true},
    {Op::exp2, "exp2({0})", "", true},
    {Op::sin, "sin({0})", "", true},
    {Op::cos, "cos({0})", "", true},
    {Op::rsqrt, "inversesqrt({0})"},
    {Op::abs, "abs({0})", "abs({0})"},
    {Op::sqrt, "sqrt({0})", "sqrt({0})"},
    {Op::floor, "floor({0})", "floor({0})"},
    {Op::ceil, "ceil({0})", "ceil({0})"},
    {Op::trunc, "trunc({0})", "trunc({0})"},
    {Op::rint, "roundEven({0})", "roundEven({0})"},
    {Op::copysign,
     "uintBitsToFloat(floatBitsToUint({0}) & 0x7fffffffu | floatBitsToUint({1}) & 0x80000000u)",
     "uint64BitsToDouble(doubleBitsToUint64({0}) << 1 >> 1 | doubleBitsToUint64({1}) >> 63 << 63)"},
});

constexpr Dialect glsl{
    .stored_types = {"uint8_t", "int8_t", "uint8_t", "int16_t", "uint16_t", "int", "uint",
                     "int64_t", "uint64_t", "uint16_t", "uint16_t", "float", "double"},
    .long_suffix = "l",
    .double_suffix = "lf",
    .spellings = glsl_spellings,
    .has_fma = false,
    .is_ieee = false,
    .licence = lower::Licence::reassociates,
    .conversion = "{1}({0})",
    .to_bits = {"floatBitsToUint({0})", "doubleBitsToUint64({0})"},
    .from_bits = {"uintBitsToFloat({0})", "uint64BitsToDouble({0})"},
    .table = "const {0} {1}[{2}] = {0}[{2}]({3});",
};

std::string vector_type(DType type, int lanes) {
    constexpr std::array prefixes{"u8",  "i8",  "u8",  "i16", "u16", "i", "u",
                                  "i64", "u64", "u16", "u16", "",    "d"};
    return fmt::format("{}vec{}", prefixes.at(static_cast<std::size_t>(type)), lanes);
}

/// Arrays are reached by address, as in CUDA, so no limit on descriptors or their ranges applies.
std::string vulkan_preamble(std::span<const DType> types, std::size_t words) {
    std::set<std::string> extensions{"GL_EXT_buffer_reference", "GL_ARB_gpu_shader_int64",
                                     "GL_EXT_control_flow_attributes",
                                     "GL_EXT_shader_atomic_int64"};
    std::set<std::string> references;
    const auto refer_to = [&](std::string_view type, int alignment) {
        references.insert(
            fmt::format("layout(buffer_reference, buffer_reference_align = {1}) buffer At_{0} {{ "
                        "{0} value; }};\n",
                        type, alignment));
    };
    for (const DType type : types) {
        if (size_of(type) < 4)
            extensions.insert(fmt::format("GL_EXT_shader_{}bit_storage", bits_of(type)));
        refer_to(glsl.stored_type(type), size_of(type));
        for (int lanes = 2; lanes <= 4 && lanes * size_of(type) <= 16; lanes *= 2) {
            refer_to(vector_type(type, lanes), lanes * size_of(type));
        }
    }
    std::string text = "#version 450\n";
    for (const std::string& name : extensions)
        text += fmt::format("#extension {} : require\n", name);
    // These ask nothing of the device unless they are used.
    for (const char* name : {"GL_EXT_shader_atomic_float", "GL_KHR_shader_subgroup_shuffle",
                             "GL_KHR_memory_scope_semantics"})
        text += fmt::format("#extension {} : enable\n", name);
    text += "#define multiply_add fma\n";
    for (const std::string& reference : references) text += reference;
    const std::string block = fmt::format("Words {{ int64_t words[{}]; }}", words);
    if (words <= most_pushed_words)
        return text + fmt::format("layout(push_constant) uniform {} given;\n", block);
    return text + fmt::format(
                      "layout(buffer_reference, buffer_reference_align = 8) buffer {};\n"
                      "layout(push_constant) uniform Pushed {{ Words given; }};\n",
                      block);
}

std::string glsl_move(const VectorMove& m) {
    const std::string stored = vector_type(m.type, m.lanes);
    const std::string held = vector_type(ir::carrier(m.type), m.lanes);
    const std::string memory = fmt::format("At_{}(uint64_t({} + ({}) * {}l)).value", stored,
                                           m.buffer, m.offset, size_of(m.type));
    std::vector<std::string> lanes;
    for (int i = 0; i < m.lanes; ++i) {
        lanes.push_back(fmt::format("{}[{}]{}", m.array, m.first + i,
                                    m.is_load ? fmt::format(" = v[{}];", i) : ""));
    }
    return m.is_load ? fmt::format("{{ {0} v = {0}({1}); {2} }}", held, memory, join(lanes, " "))
                     : fmt::format("{} = {}({}({}));", memory, stored, held, join(lanes));
}

constexpr Dialect vulkan = [] {
    Dialect dialect = glsl;
    dialect.exact_qualifier = "precise ";
    dialect.licence = lower::Licence::folds_special_values;
    dialect.unroll = "[[unroll]]";
    dialect.unroll_by = "[[partial_count({0})]]";
    dialect.mul_high = "uint(uint64_t({0}) * uint64_t({1}) >> 32)";
    // NVIDIA's driver took `c ? c && g : !c && !g` for true when only g was.
    dialect.choice_of_bools = "({0} && {1}) || (!{0} && {2})";
    dialect.compute = {
        .preamble = vulkan_preamble,
        .signature = "layout(local_size_x = {group}) in;\nvoid main()",
        .word_statement = "int64_t {name} = given.words[{number}];",
        .buffer_statement = "int64_t {name} = given.words[{number}];",
        // A dispatch may have only 65,535 groups in a row.
        .thread_number =
            "gl_GlobalInvocationID.y * gl_NumWorkGroups.x * {group}u + gl_GlobalInvocationID.x",
        .element = "At_{type}(uint64_t({name} + ({offset}) * {size}l)).value",
        .most_lanes = 4,
        .move_vector = glsl_move,
        .keeps_loop_tests = true,
        .atomics = {{{"atomicAdd", "atomicMin", "atomicMax", "atomicCompSwap"},
                     {"atomicAdd", "atomicMin", "atomicMax", "atomicCompSwap"}}},
        .shared_atomic_element = "{name}[{offset}]",
        .atomic_load = "atomicLoad({0}, gl_ScopeDevice, 0, 0)",
        .shared = "shared {type} {name}[{length}];",
        .is_shared_inside = false,
        .shared_vectors = {"vec4", "dvec2"},
        .barrier = "barrier();",
        .shuffle = "subgroupShuffleXor({0}, {1}u)",
    };
    dialect.compute.atomic_element = dialect.compute.element;
    return dialect;
}();

}  // namespace

Dialect vulkan_dialect(const VulkanExtras& extras) {
    Dialect dialect = vulkan;
    for (auto& names : dialect.compute.float_adds) {
        for (std::size_t i = 0; i < names.size(); ++i)
            names.at(i) = extras.adds_floats.at(i) ? "atomicAdd" : "";
    }
    dialect.compute.widest_shared_atomic = extras.has_long_shared_atomics ? 8 : 4;
    dialect.compute.warp_size = extras.subgroup_size;
    return dialect;
}

const Dialect& gles_dialect() {
    return glsl;
}

}  // namespace fw::codegen::source
