// An app with buffers and state of its own, around `step`, which test_apps.py exports.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "step.h"

#define EXPECT(holds) \
    ((holds) ? (void)0 : (void)(fprintf(stderr, "%d: %s\n", __LINE__, #holds), exit(1)))
#define EXPECT_FAILURE(call, cause) EXPECT(strstr(step_error(call), cause) != NULL)

#if defined(WITH_GLES)
#include "with_gles.h"

typedef GLuint Buffer;

static Buffer buffer_of(const void* values, size_t bytes) {
    Buffer buffer;
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_UNIFORM_BUFFER, buffer);
    glBufferData(GL_UNIFORM_BUFFER, bytes, values, GL_STATIC_DRAW);
    return buffer;
}

static void read_buffer(Buffer buffer, void* values, size_t bytes) {
    glBindBuffer(GL_UNIFORM_BUFFER, buffer);
    memcpy(values, glMapBufferRange(GL_UNIFORM_BUFFER, 0, bytes, GL_MAP_READ_BIT), bytes);
    glUnmapBuffer(GL_UNIFORM_BUFFER);
}

static const GLenum settings[] = {GL_CURRENT_PROGRAM,
                                  GL_VERTEX_ARRAY_BINDING,
                                  GL_TRANSFORM_FEEDBACK_BINDING,
                                  GL_DRAW_FRAMEBUFFER_BINDING,
                                  GL_READ_FRAMEBUFFER_BINDING,
                                  GL_RENDERBUFFER_BINDING,
                                  GL_ACTIVE_TEXTURE,
                                  GL_TEXTURE_BINDING_2D,
                                  GL_SAMPLER_BINDING,
                                  GL_ARRAY_BUFFER_BINDING,
                                  GL_COPY_READ_BUFFER_BINDING,
                                  GL_COPY_WRITE_BUFFER_BINDING,
                                  GL_PIXEL_UNPACK_BUFFER_BINDING,
                                  GL_TRANSFORM_FEEDBACK_BUFFER_BINDING,
                                  GL_UNPACK_ROW_LENGTH,
                                  GL_UNPACK_SKIP_ROWS,
                                  GL_UNPACK_SKIP_PIXELS,
                                  GL_RASTERIZER_DISCARD};
enum { setting_count = sizeof settings / sizeof *settings };
static GLint own_state[2][setting_count];

// As it is, and with the first texture unit.
static void get_state(GLint state[2][setting_count]) {
    for (int turn = 0; turn < 2; ++turn) {
        for (int i = 0; i < setting_count; ++i) glGetIntegerv(settings[i], &state[turn][i]);
        glActiveTexture(turn == 0 ? GL_TEXTURE0 : GL_TEXTURE3);
    }
}

static void start(void) {
    step_kernel* kernel;
    EXPECT_FAILURE(step_create(&kernel), "no context");
    make_context();
    GLuint name;
    glGenVertexArrays(1, &name), glBindVertexArray(name);
    glGenTransformFeedbacks(1, &name), glBindTransformFeedback(GL_TRANSFORM_FEEDBACK, name);
    glGenFramebuffers(1, &name), glBindFramebuffer(GL_FRAMEBUFFER, name);
    glGenRenderbuffers(1, &name), glBindRenderbuffer(GL_RENDERBUFFER, name);
    glGenTextures(1, &name), glBindTexture(GL_TEXTURE_2D, name);
    // Its filter would leave a texture of integers incomplete.
    glGenSamplers(1, &name), glBindSampler(0, name);
    const GLenum targets[] = {GL_ARRAY_BUFFER, GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER,
                              GL_PIXEL_UNPACK_BUFFER, GL_TRANSFORM_FEEDBACK_BUFFER};
    for (int i = 0; i < 5; ++i) glGenBuffers(1, &name), glBindBuffer(targets[i], name);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 9), glPixelStorei(GL_UNPACK_SKIP_ROWS, 2),
        glPixelStorei(GL_UNPACK_SKIP_PIXELS, 1);
    glActiveTexture(GL_TEXTURE3);
    get_state(own_state);
}

static void expect_own_state(void) {
    GLint state[2][setting_count];
    get_state(state);
    EXPECT(memcmp(state, own_state, sizeof state) == 0 && glGetError() == GL_NO_ERROR);
}
#else
typedef void* Buffer;

void* MTLCreateSystemDefaultDevice(void);
void* sel_registerName(const char* name);
void* objc_autoreleasePoolPush(void);
void objc_msgSend(void);
static void (*const send)(void) = objc_msgSend;
static void* device;
#define OPENED_WITH device, NULL,

static void* contents_of(Buffer buffer) {
    return ((void* (*)(void*, void*))send)(buffer, sel_registerName("contents"));
}

static Buffer buffer_of(const void* values, size_t bytes) {
    Buffer buffer = ((void* (*)(void*, void*, size_t, size_t))send)(
        device, sel_registerName("newBufferWithLength:options:"), bytes, 0);
    memcpy(contents_of(buffer), values, bytes);
    return buffer;
}

static void read_buffer(Buffer buffer, void* values, size_t bytes) {
    memcpy(values, contents_of(buffer), bytes);
}

static void start(void) {
    step_kernel* kernel;
    EXPECT_FAILURE(step_create(NULL, NULL, &kernel), "NULL");
    device = MTLCreateSystemDefaultDevice();
    objc_autoreleasePoolPush();
}

static void expect_own_state(void) {}
#endif

// A costly kernel takes 1,024 at a time, so this is several pieces and then part of a pack.
enum { count = 2 * 1024 + 7, spare = 9 };
static const float table[] = {10, 20, 30, 40, 50};
static int32_t places[count];
static float totals[count + spare], results[count + spare];

static void expect_steps(int steps) {
    for (int i = 0; i < count + spare; ++i) {
        EXPECT(totals[i] == (i < count ? steps * table[i % 5] : 0));
        EXPECT(results[i] == (i < count && steps > 0 ? i : 0));
    }
    expect_own_state();
}

int main(void) {
    start();
    for (int i = 0; i < count; ++i) places[i] = i % 5;
    step_kernel* kernel;
    EXPECT(step_create(OPENED_WITH & kernel) == 0);
    EXPECT(step_tune(kernel, count, places, table, 5, totals, 1, results) == 0);
    EXPECT(step_packing(kernel) > 0);
    expect_steps(0);
    EXPECT_FAILURE(step_set_packing(kernel, 3), "no such packing");
    EXPECT(step_run(kernel, count, places, table, 5, totals, 1, results) == 0);
    expect_steps(1);

    memset(results, 0, sizeof results);
    const Buffer i = buffer_of(places, sizeof places), t = buffer_of(table, sizeof table);
    const Buffer total = buffer_of(totals, sizeof totals), y = buffer_of(results, sizeof results);
    EXPECT(step_run_buffers(kernel, count, i, t, 5, total, 1, y) == 0);
    read_buffer(total, totals, sizeof totals);
    read_buffer(y, results, sizeof results);
    expect_steps(2);

    EXPECT_FAILURE(step_run_buffers(kernel, count + 1, i, t, 5, total, 1, y), "too small");
    EXPECT_FAILURE(step_run_buffers(kernel, count, i, t, 5, y, 1, y), "given twice");
    EXPECT_FAILURE(step_run(kernel, count, places, table, 4, totals, 1, results), "out of range");
    expect_steps(2);
    EXPECT(step_run(kernel, count, places, table, 5, totals, 1, results) == 0);
    step_destroy(kernel);
    expect_steps(3);
    puts("ok");
}
