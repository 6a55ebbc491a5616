/* The C API. docs/c.md is its manual.
 *
 * Any thread may call any function, and use any handle until it is freed. Freeing a null handle
 * does nothing. A function that fails leaves its results unset. */
#ifndef FLOPWISE_H
#define FLOPWISE_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): this is C */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum {
    FW_OK,
    FW_ERROR_KERNEL,   /* A mistake in the kernel's text. */
    FW_ERROR_ARGUMENT, /* A wrong call. */
    FW_ERROR_DEVICE,   /* The device is absent, lacks a feature, or failed. */
    FW_ERROR_RUN,      /* The kernel faulted. */
    FW_ERROR_FILE,
    FW_ERROR_INTERNAL,
    FW_ERROR_MEMORY,
    FW_CANCELLED /* By a progress callback. */
} fw_status;

typedef enum {
    FW_ANY_TYPE,
    FW_BOOL,
    FW_INT8,
    FW_UINT8,
    FW_INT16,
    FW_UINT16,
    FW_INT32,
    FW_UINT32,
    FW_INT64,
    FW_UINT64,
    FW_FLOAT16,
    FW_FLOAT32,
    FW_FLOAT64,
    FW_BFLOAT16,
    FW_COMPLEX64,
    FW_COMPLEX128,
    FW_LAST_STRUCT = 0x7fffffff /* fw_struct_dtype gives those up to here. */
} fw_dtype;
typedef enum { FW_PRECISE, FW_FAST, FW_REPRODUCIBLE } fw_precision;
typedef enum { FW_AUTO, FW_NAIVE, FW_TRANSPOSED, FW_TILED, FW_VENDOR, FW_SPLIT } fw_method;

typedef struct fw_kernel fw_kernel;
typedef struct fw_native fw_native;
typedef struct fw_array fw_array;
typedef struct fw_event fw_event;
typedef struct fw_accuracy fw_accuracy;

/* Is told now and then, on the calling thread, what share of a long pass is done. Anything but 0
 * ends the call there. */
typedef struct {
    int (*callback)(void* user, double share);
    void* user;
} fw_progress;

/* Zeros give the defaults, as does a null pointer to it. */
typedef struct {
    const char* device;
    fw_precision precision;
    const char* variant;
    /* For kernels. */
    fw_dtype dtype;
    const char* entry;
    const char* name;
    /* For matrix products. */
    fw_method method;
    const fw_progress* progress;
    /* For formulas: the assigned names that are outputs, between commas. */
    const char* outputs;
} fw_options;

/* What an argument's `data` points to. */
typedef enum {
    FW_NUMBER,  /* One value of `dtype`. */
    FW_IN,      /* `length` of them, to read. */
    FW_OUT,     /* `length` of them, to write or to read. */
    FW_ARRAY,   /* An fw_array. */
    FW_SHAPE,   /* `length` int64_t: the launch's shape, where no array gives one. */
    FW_PROGRESS /* An fw_progress. */
} fw_kind;

typedef struct {
    fw_kind kind;
    const void* data;
    fw_dtype dtype;
    int64_t length;
    /* Null to go by position: the inputs, and then the outputs. */
    const char* name;
} fw_arg;

/* Those three structs may gain fields at their ends. So each function that takes one is an inline
 * wrapper, which tells the library the sizes that the program was compiled with. A binding that
 * cannot use the wrappers calls these, with the sizes of its own structs. */
fw_status fw_kernel_create_sized(const char* text, const fw_options* options, fw_kernel** kernel,
                                 size_t options_size);
fw_status fw_run_sized(const fw_kernel* kernel, const fw_arg* args, size_t count, fw_event** event,
                       size_t arg_size, size_t progress_size);
fw_status fw_evaluate_sized(const fw_kernel* kernel, const fw_arg* args, size_t count,
                            fw_array** outputs, size_t arg_size, size_t progress_size);
fw_status fw_matmul_sized(double alpha, const fw_array* a, const fw_array* b, double beta,
                          const fw_array* c, const fw_options* options, fw_event** event,
                          size_t options_size, size_t progress_size);
fw_status fw_check_sized(const fw_kernel* kernel, const fw_arg* args, size_t count,
                         const char* against, int64_t samples, fw_accuracy** accuracy,
                         size_t arg_size, size_t progress_size);

const char* fw_version(void);
/* Why this thread's last failed call failed. It lasts until the next one. */
const char* fw_last_error(void);
/* The handler, which may be null, must not call flopwise. */
fw_status fw_on_warning(void (*handler)(void* user, const char* message), void* user);

/* The usable devices, from 0. Past the last, *id is null. The strings last. */
fw_status fw_device(size_t number, const char** id, const char** name);
fw_status fw_set_memory_limit(const char* device, size_t bytes);

static inline fw_status fw_kernel_create(const char* text, const fw_options* options,
                                         fw_kernel** kernel) {
    return fw_kernel_create_sized(text, options, kernel, sizeof(fw_options));
}
void fw_kernel_free(fw_kernel* kernel);
/* The names, from 0, and null past the last. */
const char* fw_kernel_input(const fw_kernel* kernel, size_t number);
const char* fw_kernel_output(const fw_kernel* kernel, size_t number);
const char* fw_kernel_inout(const fw_kernel* kernel, size_t number);
/* Waits, unless it is given a place for an event and every array is on a GPU. */
static inline fw_status fw_run(const fw_kernel* kernel, const fw_arg* args, size_t count,
                               fw_event** event) {
    return fw_run_sized(kernel, args, count, event, sizeof(fw_arg), sizeof(fw_progress));
}
/* Takes only the inputs, and makes an array for each output. */
static inline fw_status fw_evaluate(const fw_kernel* kernel, const fw_arg* args, size_t count,
                                    fw_array** outputs) {
    return fw_evaluate_sized(kernel, args, count, outputs, sizeof(fw_arg), sizeof(fw_progress));
}

/* c = alpha * a b + beta * c. The event is as for fw_run. */
static inline fw_status fw_matmul(double alpha, const fw_array* a, const fw_array* b, double beta,
                                  const fw_array* c, const fw_options* options, fw_event** event) {
    return fw_matmul_sized(alpha, a, b, beta, c, options, event, sizeof(fw_options),
                           sizeof(fw_progress));
}

/* Against the truth, or against that device. 0 samples means the usual number. */
static inline fw_status fw_check(const fw_kernel* kernel, const fw_arg* args, size_t count,
                                 const char* against, int64_t samples, fw_accuracy** accuracy) {
    return fw_check_sized(kernel, args, count, against, samples, accuracy, sizeof(fw_arg),
                          sizeof(fw_progress));
}
double fw_accuracy_max_ulp(const fw_accuracy* accuracy);
/* What `flopwise check` prints, without and with --json. They last as long as the handle. */
const char* fw_accuracy_text(const fw_accuracy* accuracy);
const char* fw_accuracy_json(const fw_accuracy* accuracy);
void fw_accuracy_free(fw_accuracy* accuracy);

fw_status fw_native_create(const char* device, const char* source, const char* name,
                           fw_native** kernel);
fw_status fw_native_run(const fw_native* kernel, const uint32_t groups[3],
                        const uint32_t group_size[3], const fw_array* const* arrays, size_t count,
                        const void* block, size_t block_bytes, fw_event** event);
void fw_native_free(fw_native* kernel);

/* A number in a struct, or an array of them. One within an inner struct is called "outer.inner". */
typedef struct {
    const char* name;
    fw_dtype dtype;
    /* In bytes, as the strides are. Null strides mean C order. */
    int64_t offset;
    size_t rank;
    const int64_t* shape;
    const int64_t* strides;
} fw_field;

/* The type of such a struct, which any function takes. Equal structs have equal types. */
fw_status fw_struct_dtype(const fw_field* fields, size_t count, size_t size, fw_dtype* dtype);

/* Borrows the host's memory. Strides count elements, and null means C order. */
fw_status fw_array_view(const void* data, int is_writable, fw_dtype dtype, size_t rank,
                        const int64_t* shape, const int64_t* strides, fw_array** array);
fw_status fw_array_empty(const char* device, fw_dtype dtype, size_t rank, const int64_t* shape,
                         fw_array** array);
/* In host memory that the device reaches by itself. */
fw_status fw_array_shared(const char* device, fw_dtype dtype, size_t rank, const int64_t* shape,
                          fw_array** array);
fw_status fw_array_upload(const char* device, const fw_array* from, fw_array** array);
fw_status fw_array_download(const fw_array* from, const fw_array* to);
/* Views of the same elements. */
fw_status fw_array_transposed(const fw_array* from, int axis, int other_axis, fw_array** array);
fw_status fw_array_slice(const fw_array* from, int axis, int64_t first, int64_t count, int64_t step,
                         fw_array** array);
fw_status fw_array_reshaped(const fw_array* from, size_t rank, const int64_t* shape,
                            fw_array** array);
fw_dtype fw_array_dtype(const fw_array* array);
size_t fw_array_rank(const fw_array* array);
const int64_t* fw_array_shape(const fw_array* array);
const char* fw_array_device(const fw_array* array);
/* The elements of a writable host array in C order. */
fw_status fw_array_data(const fw_array* array, void** data);
void fw_array_free(fw_array* array);

/* Gives the launch's failure, if it had one. */
fw_status fw_event_wait(const fw_event* event);
fw_status fw_event_poll(const fw_event* event, int* has_ended);
/* Calls back once, perhaps at once and perhaps on another thread, even if the event is freed first.
 */
fw_status fw_event_then(const fw_event* event,
                        void (*callback)(void* user, fw_status status, const char* message),
                        void* user);
void fw_event_free(fw_event* event);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size) */
#endif
