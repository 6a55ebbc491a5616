// Transform feedback. Streams are a vertex's attributes, and indexed arrays are copied to a
// texture.
#if defined(__APPLE__)
#include <OpenGLES/ES3/gl.h>
#else
#include <GLES3/gl3.h>
#endif

typedef GLuint fw_handle;

typedef struct {
    fw_handle handle;
    uint64_t bytes;
} fw_buffer;

typedef struct {
    GLuint programs[FW_LENGTH(fw_shaders)];
    GLuint attributes, feedback, texture, framebuffer, renderbuffer;
    // For each operand, and first for the status: where it waits on its way in, and on its way out.
    fw_buffer spares[1 + FW_MOST_OPERANDS][2];
    fw_buffer tables;
    char log[1024];
} fw_device;

static const GLenum fw_targets[][2] = {
    {GL_ARRAY_BUFFER, GL_ARRAY_BUFFER_BINDING},
    {GL_COPY_READ_BUFFER, GL_COPY_READ_BUFFER_BINDING},
    {GL_COPY_WRITE_BUFFER, GL_COPY_WRITE_BUFFER_BINDING},
    {GL_PIXEL_UNPACK_BUFFER, GL_PIXEL_UNPACK_BUFFER_BINDING},
    {GL_TRANSFORM_FEEDBACK_BUFFER, GL_TRANSFORM_FEEDBACK_BUFFER_BINDING}};
static const GLenum fw_unpacking[] = {GL_UNPACK_ROW_LENGTH, GL_UNPACK_SKIP_ROWS,
                                      GL_UNPACK_SKIP_PIXELS};

// All of the caller's state that a call changes.
typedef struct {
    GLuint program, attributes, feedback, framebuffer, unit, texture, sampler;
    GLuint buffers[FW_LENGTH(fw_targets)];
    GLuint unpacking[FW_LENGTH(fw_unpacking)];
    GLboolean discards;
} fw_saved;

static GLuint fw_get(GLenum name) {
    GLint value = 0;
    glGetIntegerv(name, &value);
    return (GLuint)value;
}

static int fw_driver_code(void) {
    int code = 0;
    // A lost context may report its error for ever.
    for (GLenum error, i = 0; i < 16 && (error = glGetError()) != GL_NO_ERROR; ++i) {
        if (code == 0) code = error == GL_OUT_OF_MEMORY ? FW_OUT_OF_MEMORY : FW_DRIVER_FAILED;
    }
    return code;
}

static int fw_open(fw_device* device) {
    const GLubyte* version = glGetString(GL_VERSION);
    if (version == NULL || fw_get(GL_MAJOR_VERSION) < 3) return FW_NO_DEVICE;
    glGenVertexArrays(1, &device->attributes);
    glGenTransformFeedbacks(1, &device->feedback);
    glGenTextures(1, &device->texture);
    // Nothing is drawn, but a draw needs a complete framebuffer, and the caller may have none.
    const GLuint renderbuffer = fw_get(GL_RENDERBUFFER_BINDING);
    const GLuint framebuffer = fw_get(GL_DRAW_FRAMEBUFFER_BINDING);
    glGenRenderbuffers(1, &device->renderbuffer);
    glGenFramebuffers(1, &device->framebuffer);
    glBindRenderbuffer(GL_RENDERBUFFER, device->renderbuffer);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, 1, 1);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, device->framebuffer);
    glFramebufferRenderbuffer(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER,
                              device->renderbuffer);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, framebuffer);
    glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
    return 0;
}

static int fw_enter(fw_device* device, fw_saved* saved) {
    if (glGetString(GL_VERSION) == NULL) return FW_NO_DEVICE;
    if (fw_get(GL_TRANSFORM_FEEDBACK_ACTIVE) != 0) return FW_FEEDBACK_ACTIVE;
    fw_driver_code();
    saved->program = fw_get(GL_CURRENT_PROGRAM);
    saved->attributes = fw_get(GL_VERTEX_ARRAY_BINDING);
    saved->feedback = fw_get(GL_TRANSFORM_FEEDBACK_BINDING);
    saved->framebuffer = fw_get(GL_DRAW_FRAMEBUFFER_BINDING);
    saved->unit = fw_get(GL_ACTIVE_TEXTURE);
    glActiveTexture(GL_TEXTURE0);
    saved->texture = fw_get(GL_TEXTURE_BINDING_2D);
    saved->sampler = fw_get(GL_SAMPLER_BINDING);
    saved->discards = glIsEnabled(GL_RASTERIZER_DISCARD);
    for (int i = 0; i < FW_LENGTH(fw_targets); ++i) saved->buffers[i] = fw_get(fw_targets[i][1]);
    for (int i = 0; i < FW_LENGTH(fw_unpacking); ++i) {
        saved->unpacking[i] = fw_get(fw_unpacking[i]);
        glPixelStorei(fw_unpacking[i], 0);
    }
    glBindVertexArray(device->attributes);
    glBindTransformFeedback(GL_TRANSFORM_FEEDBACK, device->feedback);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, device->framebuffer);
    glBindTexture(GL_TEXTURE_2D, device->texture);
    glBindSampler(0, 0);
    glEnable(GL_RASTERIZER_DISCARD);
    return 0;
}

static int fw_leave(fw_device* device, const fw_saved* saved, int code) {
    (void)device;
    const int driver_code = fw_driver_code();
    glUseProgram(saved->program);
    glBindVertexArray(saved->attributes);
    glBindTransformFeedback(GL_TRANSFORM_FEEDBACK, saved->feedback);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, saved->framebuffer);
    glBindTexture(GL_TEXTURE_2D, saved->texture);
    glBindSampler(0, saved->sampler);
    glActiveTexture(saved->unit);
    if (!saved->discards) glDisable(GL_RASTERIZER_DISCARD);
    for (int i = 0; i < FW_LENGTH(fw_targets); ++i)
        glBindBuffer(fw_targets[i][0], saved->buffers[i]);
    for (int i = 0; i < FW_LENGTH(fw_unpacking); ++i)
        glPixelStorei(fw_unpacking[i], (GLint)saved->unpacking[i]);
    return driver_code != 0 ? driver_code : code;
}

static int fw_reserve(fw_device* device, fw_buffer* buffer, uint64_t bytes) {
    (void)device;
    if (buffer->handle != 0 && buffer->bytes >= bytes) return 0;
    if (bytes > INT32_MAX) return FW_OUT_OF_MEMORY;
    if (buffer->handle == 0) glGenBuffers(1, &buffer->handle);
    glBindBuffer(GL_COPY_WRITE_BUFFER, buffer->handle);
    glBufferData(GL_COPY_WRITE_BUFFER, (GLsizeiptr)bytes, NULL, GL_DYNAMIC_COPY);
    const int code = fw_driver_code();
    buffer->bytes = code == 0 ? bytes : 0;
    return code;
}

static void fw_release(fw_buffer* buffer) {
    glDeleteBuffers(1, &buffer->handle);
}

static uint64_t fw_size_of(fw_handle buffer) {
    GLint64 bytes = 0;
    if (!glIsBuffer(buffer)) return 0;
    glBindBuffer(GL_COPY_READ_BUFFER, buffer);
    glGetBufferParameteri64v(GL_COPY_READ_BUFFER, GL_BUFFER_SIZE, &bytes);
    return (uint64_t)bytes;
}

static void* fw_map(fw_handle buffer, size_t bytes, bool is_upload) {
    glBindBuffer(GL_COPY_READ_BUFFER, buffer);
    return glMapBufferRange(
        GL_COPY_READ_BUFFER, 0, (GLsizeiptr)bytes,
        is_upload ? GL_MAP_WRITE_BIT | GL_MAP_INVALIDATE_BUFFER_BIT : GL_MAP_READ_BIT);
}

static int fw_unmap(void) {
    return glUnmapBuffer(GL_COPY_READ_BUFFER) ? 0 : FW_DRIVER_FAILED;
}

static void fw_copy(fw_handle from, int64_t start, fw_handle to, int64_t place, int64_t bytes) {
    glBindBuffer(GL_COPY_READ_BUFFER, from);
    glBindBuffer(GL_COPY_WRITE_BUFFER, to);
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, (GLintptr)start, (GLintptr)place,
                        (GLsizeiptr)bytes);
}

static void fw_attach(fw_device* device, GLuint program, GLenum type, const char* source) {
    const GLuint shader = glCreateShader(type);
    GLint is_compiled = GL_FALSE;
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glGetShaderiv(shader, GL_COMPILE_STATUS, &is_compiled);
    if (!is_compiled) glGetShaderInfoLog(shader, sizeof device->log, NULL, device->log);
    glAttachShader(program, shader);
    glDeleteShader(shader);
}

static int fw_width_of(const fw_variant* variant, int operand) {
    return operand < 0 ? 1 : variant->operands[operand].width;
}

static int fw_compile(fw_device* device, const fw_variant* variant) {
    static const char* const varyings[] = {"result0",  "result1",  "result2",  "result3",
                                           "result4",  "result5",  "result6",  "result7",
                                           "result8",  "result9",  "result10", "result11",
                                           "result12", "result13", "result14", "result15"};
    for (int i = variant->first_shader; i < variant->first_shader + variant->shader_count; ++i) {
        if (device->programs[i] != 0) continue;
        const fw_shader* shader = &fw_shaders[i];
        const GLuint program = glCreateProgram();
        device->log[0] = '\0';
        fw_attach(device, program, GL_VERTEX_SHADER, shader->text);
        fw_attach(device, program, GL_FRAGMENT_SHADER, "#version 300 es\nvoid main() {}");
        int numbers = 0;
        for (int k = 0; k < shader->output_count; ++k)
            numbers += fw_width_of(variant, shader->outputs[k]);
        glTransformFeedbackVaryings(
            program, numbers * variant->packing / 4, varyings,
            shader->output_count > 1 ? GL_SEPARATE_ATTRIBS : GL_INTERLEAVED_ATTRIBS);
        glLinkProgram(program);
        GLint is_linked = GL_FALSE;
        glGetProgramiv(program, GL_LINK_STATUS, &is_linked);
        if (!is_linked) {
            if (device->log[0] == '\0')
                glGetProgramInfoLog(program, sizeof device->log, NULL, device->log);
            glDeleteProgram(program);
            return FW_NOT_COMPILED;
        }
        device->programs[i] = program;
    }
    return 0;
}

// Among the words, gives each indexed array its first byte, and the texture the log of its width.
static int fw_fill_texture(fw_device* device, const fw_variant* variant, const int64_t* launch,
                           const int64_t* counts, const fw_handle* buffers, GLuint* words) {
    int64_t texels = 0;
    bool has_tables = false;
    for (const fw_operand* own = variant->operands;
         own < variant->operands + variant->operand_count; ++own) {
        if (own->width == 0) texels += (counts[launch[own->parameter]] + 3) / 4;
        has_tables |= own->width == 0;
    }
    if (!has_tables) return 0;
    int bits = 0;
    while ((int64_t)1 << 2 * bits < texels) ++bits;
    const int64_t width = (int64_t)1 << bits,
                  height = texels > 0 ? (texels + width - 1) / width : 1;
    if (width > fw_get(GL_MAX_TEXTURE_SIZE)) return FW_TABLES_TOO_LARGE;
    const int code = fw_reserve(device, &device->tables, (uint64_t)(16 * width * height));
    if (code != 0) return code;
    words[FW_TABLE_WIDTH_WORD] = (GLuint)bits;
    texels = 0;
    for (const fw_operand* own = variant->operands;
         own < variant->operands + variant->operand_count; ++own) {
        if (own->width > 0) continue;
        const int64_t array = launch[own->parameter];
        fw_copy(buffers[array], 0, device->tables.handle, 16 * texels, 4 * counts[array]);
        for (int i = 0; i < variant->word_count; ++i) {
            if (variant->words[i].kind == FW_LAUNCH && variant->words[i].value == own->parameter)
                words[i] = (GLuint)(16 * texels);
        }
        texels += (counts[array] + 3) / 4;
    }
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, device->tables.handle);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA32UI, (GLsizei)width, (GLsizei)height, 0, GL_RGBA_INTEGER,
                 GL_UNSIGNED_INT, NULL);
    return 0;
}

// Some elements of a launch. Unless they fill their vertices, they go by way of spare buffers.
typedef struct {
    const fw_variant* variant;
    const int64_t* launch;
    const fw_handle* buffers;
    int32_t first, count, vertices;
    bool is_ragged;
} fw_piece;

// Where a stream is while a piece runs.
typedef struct {
    fw_handle buffer;
    int64_t offset;
    bool is_spare;
} fw_place;

static fw_place fw_home_of(const fw_piece* piece, int operand) {
    const fw_operand* own = &piece->variant->operands[operand];
    return (fw_place){piece->buffers[piece->launch[own->parameter]],
                      (int64_t)4 * piece->first * own->width, false};
}

// A buffer cannot be read and written at once, so an inout leaves by a spare one too.
static fw_place fw_place_of(fw_device* device, const fw_piece* piece, int operand, bool is_output) {
    if (operand >= 0 && !piece->is_ragged &&
        !(is_output && piece->variant->operands[operand].is_read))
        return fw_home_of(piece, operand);
    fw_buffer* spare = &device->spares[1 + operand][is_output];
    const int numbers = piece->variant->packing * fw_width_of(piece->variant, operand);
    const int code =
        fw_reserve(device, spare, (uint64_t)4 * (uint64_t)piece->vertices * (uint64_t)numbers);
    return (fw_place){code == 0 ? spare->handle : 0, 0, true};
}

// Returns how many it has enabled, or -1 for want of memory.
static int fw_set_attributes(fw_device* device, const fw_piece* piece) {
    int slot = 0;
    for (int i = 0; i < piece->variant->operand_count; ++i) {
        const int stride = 4 * piece->variant->packing * piece->variant->operands[i].width;
        if (stride == 0 || !piece->variant->operands[i].is_read) continue;
        const fw_place home = fw_home_of(piece, i), place = fw_place_of(device, piece, i, false);
        if (place.buffer == 0) return -1;
        if (place.is_spare)
            fw_copy(home.buffer, home.offset, place.buffer, 0,
                    (int64_t)4 * piece->count * fw_width_of(piece->variant, i));
        glBindBuffer(GL_ARRAY_BUFFER, place.buffer);
        for (int byte = 0; byte < stride; byte += 16, ++slot) {
            glEnableVertexAttribArray((GLuint)slot);
            glVertexAttribIPointer((GLuint)slot, 4, GL_UNSIGNED_INT, stride,
                                   (const void*)(uintptr_t)(place.offset + byte));
        }
    }
    return slot;
}

static int fw_capture(fw_device* device, const fw_piece* piece, int shader, const GLuint* words) {
    const fw_variant* variant = piece->variant;
    glUseProgram(device->programs[shader]);
    glUniform4uiv(glGetUniformLocation(device->programs[shader], "words"),
                  (variant->word_count + 3) / 4, words);
    for (int k = 0; k < fw_shaders[shader].output_count; ++k) {
        const int operand = fw_shaders[shader].outputs[k];
        const fw_place place = fw_place_of(device, piece, operand, true);
        if (place.buffer == 0) return FW_OUT_OF_MEMORY;
        glBindBufferRange(
            GL_TRANSFORM_FEEDBACK_BUFFER, (GLuint)k, place.buffer, (GLintptr)place.offset,
            (GLsizeiptr)4 * piece->vertices * variant->packing * fw_width_of(variant, operand));
    }
    glBeginTransformFeedback(GL_POINTS);
    glDrawArrays(GL_POINTS, 0, piece->vertices);
    glEndTransformFeedback();
    for (int k = 0; k < fw_shaders[shader].output_count; ++k)
        glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, (GLuint)k, 0);
    return 0;
}

// The code of the first element whose check has failed.
static int fw_status_of(fw_device* device, const fw_piece* piece) {
    const uint32_t* codes =
        fw_map(fw_place_of(device, piece, -1, true).buffer, 4 * (size_t)piece->count, false);
    if (codes == NULL) return FW_OUT_OF_MEMORY;
    int code = 0;
    for (int32_t i = 0; i < piece->count && code == 0; ++i) code = (int)codes[i];
    return fw_unmap() != 0 ? FW_DRIVER_FAILED : code;
}

static int fw_draw(fw_device* device, const fw_piece* piece, const GLuint* words) {
    const fw_variant* variant = piece->variant;
    int slots = fw_set_attributes(device, piece);
    int code = slots < 0 ? FW_OUT_OF_MEMORY : 0;
    for (int i = 0; i < variant->shader_count && code == 0; ++i)
        code = fw_capture(device, piece, variant->first_shader + i, words);
    for (slots = slots < 0 ? 16 : slots; slots > 0; --slots)
        glDisableVertexAttribArray((GLuint)slots - 1);
    for (int i = 0; i < variant->operand_count && code == 0; ++i) {
        if (!variant->operands[i].is_written) continue;
        const fw_place home = fw_home_of(piece, i), place = fw_place_of(device, piece, i, true);
        if (place.is_spare)
            fw_copy(place.buffer, 0, home.buffer, home.offset,
                    (int64_t)4 * piece->count * fw_width_of(variant, i));
    }
    if (code == 0) code = fw_driver_code();
    return code == 0 && variant->has_checks ? fw_status_of(device, piece) : code;
}

static int fw_dispatch(fw_device* device, const fw_variant* variant, const int64_t* launch,
                       const int64_t* counts, const fw_handle* buffers) {
    GLuint words[FW_MOST_WORDS + 3] = {0};
    for (int i = 0; i < variant->word_count; ++i)
        words[i] = (GLuint)fw_value_of(variant->words[i], launch, 0, 0);
    int code = fw_fill_texture(device, variant, launch, counts, buffers, words);
    fw_piece piece = {variant, launch, buffers, 0, 0, 0, false};
    for (; piece.first < launch[0] && code == 0; piece.first += piece.count) {
        piece.count = fw_least((int32_t)launch[0] - piece.first, variant->most_elements);
        piece.is_ragged = piece.count < variant->packing;
        piece.vertices = piece.is_ragged ? 1 : piece.count / variant->packing;
        if (!piece.is_ragged) piece.count = piece.vertices * variant->packing;
        for (int i = 0; i < variant->word_count; ++i) {
            if (variant->words[i].kind >= FW_FIRST)
                words[i] = (GLuint)fw_value_of(variant->words[i], launch, piece.first, piece.count);
        }
        if (piece.first > 0) glFlush();
        code = fw_draw(device, &piece, words);
    }
    return code;
}

static int fw_submit(fw_device* device) {
    (void)device;
    glFlush();
    return 0;
}

static void fw_wait(void) {
    glFinish();
}

static void fw_close(fw_device* device) {
    if (device->attributes == 0) return;
    for (int i = 0; i < FW_LENGTH(device->programs); ++i) glDeleteProgram(device->programs[i]);
    for (int i = 0; i < 2 * FW_LENGTH(device->spares); ++i)
        fw_release(&device->spares[i / 2][i % 2]);
    fw_release(&device->tables);
    glDeleteVertexArrays(1, &device->attributes);
    glDeleteTransformFeedbacks(1, &device->feedback);
    glDeleteTextures(1, &device->texture);
    glDeleteFramebuffers(1, &device->framebuffer);
    glDeleteRenderbuffers(1, &device->renderbuffer);
}
