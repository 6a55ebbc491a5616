#include <stdlib.h>
#include <string.h>
#include <time.h>

#pragma GCC diagnostic ignored "-Woverlength-strings"

// One of the numbers that a shader is given. A launch may be run in pieces.
typedef struct {
    enum { FW_CONSTANT, FW_LAUNCH, FW_FIRST, FW_COUNT } kind;
    int value;
} fw_word;

typedef struct {
    int parameter;
    // The numbers of each element of a stream. 0 if it is indexed.
    int width;
    bool is_read, is_written;
} fw_operand;

typedef struct {
    // Its source, or its name in a library.
    const char* text;
    // The operands that transform feedback captures, with -1 for each element's status.
    int output_count;
    const int* outputs;
} fw_shader;

// A kernel in one packing. Of those of a kernel, the likeliest best is first.
typedef struct {
    int kernel, packing;
    int32_t most_elements;
    bool has_checks;
    int first_shader, shader_count;
    int word_count;
    const fw_word* words;
    int operand_count;
    const fw_operand* operands;
} fw_variant;

typedef struct {
    int kernel, first_word;
} fw_launch;

typedef struct {
    // The bytes of a number, on the host and on the GPU.
    size_t size, gpu_size;
    bool is_signed, is_input, is_output;
} fw_array;

#define FW_LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

static int64_t fw_value_of(fw_word word, const int64_t* launch, int32_t first, int32_t count) {
    switch (word.kind) {
        case FW_LAUNCH: return launch[word.value];
        case FW_FIRST: return (int64_t)first * word.value;
        case FW_COUNT: return ((int64_t)count + word.value - 1) / word.value;
        default: return word.value;
    }
}
