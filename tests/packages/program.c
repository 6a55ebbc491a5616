/* The C API, as a user's program sees it once it is installed. */
#include <flopwise.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(int holds, int line) {
    if (holds) return;
    fprintf(stderr, "line %d failed; the last error was: %s\n", line, fw_last_error());
    exit(1);
}
#define EXPECT(condition) require(condition, __LINE__)
#define OK(call) EXPECT((call) == FW_OK)
#define FAILS(call, status, text) EXPECT((call) == (status) && strstr(fw_last_error(), text))

static fw_kernel* scale;

static void* scale_many_times(void* factor) {
    for (int i = 0; i < 200; ++i) {
        float x[2] = {1, (float)i}, y[2];
        const fw_arg args[] = {{FW_IN, x, FW_FLOAT32, 2, NULL},
                               {FW_OUT, y, FW_FLOAT32, 2, NULL},
                               {FW_NUMBER, factor, FW_INT32, 0, "k"}};
        OK(fw_run(scale, args, 3, NULL));
        EXPECT(y[1] == (float)(i * *(int*)factor));
    }
    EXPECT(!strcmp(fw_last_error(), ""));
    return NULL;
}

static void note_status(void* place, fw_status status, const char* message) {
    *(int*)place = status == FW_ERROR_RUN && strstr(message, "'t'");
}

static int nest_and_cancel(void* was_refused, double share) {
    *(int*)was_refused = fw_run(scale, NULL, 0, NULL) == FW_ERROR_ARGUMENT &&
                         strstr(fw_last_error(), "progress callback");
    return share > 0;
}

static void arrays_on(const char* device) {
    float values[4] = {1, 2, 3, 4};
    const int64_t shape[] = {2, 2};
    const double three = 3;
    fw_array *host, *a, *turned, *tripled;
    fw_event* event;
    OK(fw_array_view(values, 1, FW_FLOAT32, 2, shape, NULL, &host));
    OK(fw_array_upload(device, host, &a));
    OK(fw_array_transposed(a, 0, 1, &turned));
    OK(fw_evaluate(
        scale,
        (fw_arg[]){{.kind = FW_ARRAY, .data = turned}, {.data = &three, .dtype = FW_FLOAT64}}, 2,
        &tripled));
    EXPECT(!strcmp(fw_array_device(tripled), device) && fw_array_shape(tripled)[1] == 2);
    OK(fw_matmul(1, a, tripled, 1, a, &(fw_options){.method = FW_NAIVE}, &event));
    OK(fw_event_wait(event));
    OK(fw_array_download(a, host));
    EXPECT(values[0] == 16 && values[1] == 35 && values[3] == 79);
    fw_event_free(event);
    fw_array_free(host), fw_array_free(a), fw_array_free(turned), fw_array_free(tripled);
}

static void failures(void) {
    fw_kernel* kernel = NULL;
    fw_array* out;
    fw_event* event;
    int flag = 0;
    const int beyond = 5;
    FAILS(fw_kernel_create("y = (", NULL, &kernel), FW_ERROR_KERNEL, "^");
    FAILS(fw_kernel_create(NULL, NULL, &kernel), FW_ERROR_ARGUMENT, "'text' is null");
    FAILS(fw_kernel_create("x", &(fw_options){.precision = 3}, &kernel), FW_ERROR_ARGUMENT,
          "precision");
    FAILS(fw_run(scale, (fw_arg[]){{.kind = FW_IN, .data = &flag, .length = 1}}, 1, NULL),
          FW_ERROR_ARGUMENT, "dtype");
    FAILS(fw_array_empty("cpu", FW_INT8, 1, (int64_t[]){-1}, &out), FW_ERROR_ARGUMENT, "negative");
    EXPECT(kernel == NULL);

    OK(fw_kernel_create("float f(int i) { float t[2]; return t[i]; }", NULL, &kernel));
    OK(fw_array_empty("cpu", FW_FLOAT32, 0, NULL, &out));
    OK(fw_run(kernel,
              (fw_arg[]){{.data = &beyond, .dtype = FW_INT32}, {.kind = FW_ARRAY, .data = out}}, 2,
              &event));
    OK(fw_event_then(event, note_status, &flag));
    EXPECT(flag);
    fw_event_free(event), fw_array_free(out), fw_kernel_free(kernel);

    const fw_progress progress = {nest_and_cancel, &flag};
    const int64_t count = (int64_t)1 << 34;
    flag = 0;
    OK(fw_kernel_create("sum(index())", &(fw_options){.device = "cpu"}, &kernel));
    FAILS(fw_evaluate(kernel,
                      (fw_arg[]){{.kind = FW_SHAPE, .data = &count, .length = 1},
                                 {.kind = FW_PROGRESS, .data = &progress}},
                      2, &out),
          FW_CANCELLED, "cancelled");
    EXPECT(flag);
    fw_kernel_free(kernel);
}

static int cancel(void* user, double share) {
    return user == NULL && share <= 1;
}

static void cancelled_product(void) {
    static float ones[256], product[256 * 256];
    const int64_t depth = (int64_t)1 << 30;
    const fw_progress progress = {.callback = cancel};
    const fw_options options = {.device = "cpu", .method = FW_TILED, .progress = &progress};
    fw_array *a, *b, *c;
    OK(fw_array_view(ones, 0, FW_FLOAT32, 2, (int64_t[]){256, depth}, (int64_t[]){1, 0}, &a));
    OK(fw_array_transposed(a, 0, 1, &b));
    OK(fw_array_view(product, 1, FW_FLOAT32, 2, (int64_t[]){256, 256}, NULL, &c));
    FAILS(fw_matmul(1, a, b, 0, c, &options, NULL), FW_CANCELLED, "cancelled");

    /* A header from before `progress` leaves other bytes in its place. */
    const fw_progress broken = {0};
    const fw_options older = {.progress = &broken};
    FAILS(fw_matmul(1, c, c, 0, c, &older, NULL), FW_ERROR_ARGUMENT, "'callback' is null");
    OK(fw_matmul_sized(1, c, c, 0, c, &older, NULL, offsetof(fw_options, progress), sizeof broken));
    fw_array_free(a), fw_array_free(b), fw_array_free(c);
}

static void args_of_other_releases(void) {
    float x = 2, k = 3, y = 0;
    struct {
        fw_arg arg;
        int64_t added;
    } later[] = {{{FW_IN, &x, FW_FLOAT32, 1, NULL}, 0},
                 {{FW_IN, &k, FW_FLOAT32, 1, NULL}, 0},
                 {{FW_OUT, &y, FW_FLOAT32, 1, NULL}, 0}};
    OK(fw_run_sized(scale, &later->arg, 3, NULL, sizeof *later, sizeof(fw_progress)));
    EXPECT(y == 6);
    later[2].added = 1;
    FAILS(fw_run_sized(scale, &later->arg, 3, NULL, sizeof *later, sizeof(fw_progress)),
          FW_ERROR_ARGUMENT, "later release");
    FAILS(fw_run_sized(scale, &later->arg, 3, NULL, 0, 0), FW_ERROR_ARGUMENT, "size of 0");

    const struct {
        fw_kind kind;
        const void* data;
        fw_dtype dtype;
        int64_t length;
    } earlier[] = {
        {FW_IN, &k, FW_FLOAT32, 1}, {FW_IN, &k, FW_FLOAT32, 1}, {FW_OUT, &y, FW_FLOAT32, 1}};
    OK(fw_run_sized(scale, (const fw_arg*)earlier, 3, NULL, sizeof *earlier, sizeof(fw_progress)));
    EXPECT(y == 9);
}

int main(void) {
    const char *id, *name;
    pthread_t threads[4];
    int factors[4] = {2, 3, 4, 5};
    OK(fw_kernel_create("y = x * k", NULL, &scale));
    EXPECT(!strcmp(fw_kernel_input(scale, 1), "k") && !fw_kernel_output(scale, 1));
    failures();
    cancelled_product();
    args_of_other_releases();
    for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, scale_many_times, &factors[i]);
    for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
    for (size_t i = 0; fw_device(i, &id, &name) == FW_OK && id; ++i) arrays_on(id);

    fw_accuracy* accuracy;
    const float tenth = 0.1F;
    OK(fw_check(
        scale,
        (fw_arg[]){{FW_IN, &tenth, FW_FLOAT32, 1, NULL}, {.data = &factors[1], .dtype = FW_INT32}},
        2, NULL, 0, &accuracy));
    EXPECT(fw_accuracy_max_ulp(accuracy) == 0.25 && strstr(fw_accuracy_json(accuracy), "\"y\""));
    fw_accuracy_free(accuracy);
    fw_kernel_free(scale);
    puts("ok");
    return 0;
}
