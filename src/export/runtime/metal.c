// Metal, through the Objective-C runtime, so that this file is plain C.
typedef void* fw_handle;
typedef unsigned long fw_uint;

typedef struct {
    fw_uint width, height, depth;
} fw_size;

// Under names of our own, which cannot clash with those of <objc/runtime.h>.
#define FW_QUOTED(text) #text
#define FW_SYMBOL(prefix, name) __asm__(FW_QUOTED(prefix) #name)
#define FW_RUNTIME(name) FW_SYMBOL(__USER_LABEL_PREFIX__, name)
void fw_send(void) FW_RUNTIME(objc_msgSend);
void* fw_selector(const char* name) FW_RUNTIME(sel_registerName);
fw_handle fw_class(const char* name) FW_RUNTIME(objc_getClass);
fw_handle fw_retain(fw_handle object) FW_RUNTIME(objc_retain);
void fw_let_go(fw_handle object) FW_RUNTIME(objc_release);
void* fw_push_pool(void) FW_RUNTIME(objc_autoreleasePoolPush);
void fw_pop_pool(void* pool) FW_RUNTIME(objc_autoreleasePoolPop);

// A message must be sent as a function of its own type.
FW_INLINE void (*fw_sender(void))(void) {
    return fw_send;
}
#define FW_GET(result, object, name) \
    ((result(*)(fw_handle, void*))fw_sender())(object, fw_selector(name))
#define FW_TYPES(...) (fw_handle, void*, __VA_ARGS__)
#define FW_SEND(result, types, object, name, ...) \
    ((result(*) FW_TYPES types)fw_sender())(object, fw_selector(name), __VA_ARGS__)

enum {
    FW_STORAGE_SHARED = 0,
    FW_MATH_SAFE = 0,
    FW_FUNCTIONS_PRECISE = 1,
    FW_COMPLETED = 4,
    FW_LANGUAGE_2_4 = 0x20004
};

typedef struct {
    fw_handle handle;
    uint64_t bytes;
} fw_buffer;

typedef struct {
    fw_handle metal, queue, library;
    fw_handle pipelines[FW_LENGTH(fw_shaders)];
    fw_buffer status;
    // What has been encoded and not yet committed. The call's pool owns it.
    fw_handle commands;
    char log[1024];
} fw_device;

typedef struct {
    void* pool;
} fw_saved;

static int fw_enter(fw_device* device, fw_saved* saved) {
    (void)device;
    saved->pool = fw_push_pool();
    return 0;
}

static int fw_leave(fw_device* device, const fw_saved* saved, int code) {
    device->commands = NULL;
    fw_pop_pool(saved->pool);
    return code;
}

static int fw_logged(fw_device* device, fw_handle error, int code) {
    const char* text =
        error == NULL
            ? ""
            : FW_GET(const char*, FW_GET(fw_handle, error, "localizedDescription"), "UTF8String");
    device->log[0] = '\0';
    strncat(device->log, text, sizeof device->log - 1);
    return code;
}

static fw_handle fw_string(const char* text) {
    return FW_SEND(fw_handle, (const char*), fw_class("NSString"), "stringWithUTF8String:", text);
}

static void fw_release(fw_buffer* buffer) {
    if (buffer->handle != NULL) fw_let_go(buffer->handle);
    buffer->handle = NULL;
}

static int fw_reserve(fw_device* device, fw_buffer* buffer, uint64_t bytes) {
    if (buffer->handle != NULL && buffer->bytes >= bytes) return 0;
    fw_release(buffer);
    // None may be empty.
    buffer->bytes = bytes < 16 ? 16 : bytes;
    if (buffer->bytes > FW_GET(fw_uint, device->metal, "maxBufferLength")) return FW_OUT_OF_MEMORY;
    buffer->handle = FW_SEND(fw_handle, (fw_uint, fw_uint), device->metal,
                             "newBufferWithLength:options:", buffer->bytes, FW_STORAGE_SHARED);
    return buffer->handle != NULL ? 0 : FW_OUT_OF_MEMORY;
}

static uint64_t fw_size_of(fw_handle buffer) {
    return buffer == NULL ? 0 : FW_GET(fw_uint, buffer, "length");
}

static void* fw_map(fw_handle buffer, size_t bytes, bool is_upload) {
    (void)bytes, (void)is_upload;
    return FW_GET(void*, buffer, "contents");
}

static int fw_unmap(void) {
    return 0;
}

static int fw_open(fw_device* device, fw_handle metal, fw_handle library) {
    if (metal == NULL) return FW_NO_DEVICE;
    device->metal = fw_retain(metal);
    if (library != NULL) device->library = fw_retain(library);
    fw_saved saved;
    fw_enter(device, &saved);
    device->queue = FW_GET(fw_handle, metal, "newCommandQueue");
    return fw_leave(
        device, &saved,
        device->queue != NULL ? fw_reserve(device, &device->status, 4) : FW_DRIVER_FAILED);
}

static int fw_compile_library(fw_device* device) {
    fw_handle options =
        FW_GET(fw_handle, FW_GET(fw_handle, fw_class("MTLCompileOptions"), "alloc"), "init");
    if (FW_SEND(bool, (void*), options, "respondsToSelector:", fw_selector("setMathMode:"))) {
        FW_SEND(void, (long), options, "setMathMode:", FW_MATH_SAFE);
        FW_SEND(void, (long), options, "setMathFloatingPointFunctions:", FW_FUNCTIONS_PRECISE);
    } else {
        FW_SEND(void, (bool), options, "setFastMathEnabled:", false);
    }
    FW_SEND(void, (fw_uint), options, "setLanguageVersion:", FW_LANGUAGE_2_4);
    fw_handle error = NULL;
    device->library =
        FW_SEND(fw_handle, (fw_handle, fw_handle, fw_handle*), device->metal,
                "newLibraryWithSource:options:error:", fw_string(fw_library), options, &error);
    fw_let_go(options);
    return device->library != NULL ? 0 : fw_logged(device, error, FW_NOT_COMPILED);
}

static int fw_compile(fw_device* device, const fw_variant* variant) {
    fw_handle* pipeline = &device->pipelines[variant->first_shader];
    if (*pipeline != NULL) return 0;
    if (device->library == NULL && fw_compile_library(device) != 0) return FW_NOT_COMPILED;
    fw_handle function =
        FW_SEND(fw_handle, (fw_handle), device->library,
                "newFunctionWithName:", fw_string(fw_shaders[variant->first_shader].text));
    if (function == NULL) return FW_NOT_IN_LIBRARY;
    fw_handle error = NULL;
    *pipeline = FW_SEND(fw_handle, (fw_handle, fw_uint, fw_handle*, fw_handle*), device->metal,
                        "newComputePipelineStateWithFunction:options:reflection:error:", function,
                        0, NULL, &error);
    fw_let_go(function);
    return *pipeline != NULL ? 0 : fw_logged(device, error, FW_NOT_COMPILED);
}

// It waits for the work too.
static int fw_submit(fw_device* device) {
    fw_handle commands = device->commands;
    if (commands == NULL) return 0;
    device->commands = NULL;
    uint32_t* status = FW_GET(uint32_t*, device->status.handle, "contents");
    *status = 0;
    FW_GET(void, commands, "commit");
    FW_GET(void, commands, "waitUntilCompleted");
    if (FW_GET(fw_uint, commands, "status") == FW_COMPLETED) return (int)*status;
    return fw_logged(device, FW_GET(fw_handle, commands, "error"), FW_DRIVER_FAILED);
}

static void fw_wait(void) {}

static void fw_bind(fw_handle encoder, fw_handle buffer, fw_uint slot) {
    FW_SEND(void, (fw_handle, fw_uint, fw_uint), encoder, "setBuffer:offset:atIndex:", buffer, 0,
            slot);
}

// Slot 0 has the words. Any status is next, and then the operands.
static int fw_encode(fw_device* device, const fw_variant* variant, const int64_t* launch,
                     const fw_handle* buffers, int32_t first, int32_t count) {
    if (device->commands == NULL)
        device->commands = FW_GET(fw_handle, device->queue, "commandBuffer");
    fw_handle encoder = device->commands == NULL
                            ? NULL
                            : FW_GET(fw_handle, device->commands, "computeCommandEncoder");
    if (encoder == NULL) return FW_DRIVER_FAILED;
    fw_handle pipeline = device->pipelines[variant->first_shader];
    FW_SEND(void, (fw_handle), encoder, "setComputePipelineState:", pipeline);
    int64_t words[FW_MOST_WORDS];
    for (int i = 0; i < variant->word_count; ++i)
        words[i] = fw_value_of(variant->words[i], launch, first, count);
    FW_SEND(void, (const void*, fw_uint, fw_uint), encoder, "setBytes:length:atIndex:", words,
            sizeof *words*(fw_uint)variant->word_count, 0);
    fw_uint slot = 0;
    if (variant->has_checks) fw_bind(encoder, device->status.handle, ++slot);
    for (int i = 0; i < variant->operand_count; ++i)
        fw_bind(encoder, buffers[launch[variant->operands[i].parameter]], ++slot);
    const fw_size group = {FW_GET(fw_uint, pipeline, "maxTotalThreadsPerThreadgroup"), 1, 1};
    const fw_uint in_group = group.width * (fw_uint)variant->packing;
    const fw_size groups = {((fw_uint)count + in_group - 1) / in_group, 1, 1};
    FW_SEND(void, (fw_size, fw_size), encoder,
            "dispatchThreadgroups:threadsPerThreadgroup:", groups, group);
    FW_GET(void, encoder, "endEncoding");
    return 0;
}

static int fw_dispatch(fw_device* device, const fw_variant* variant, const int64_t* launch,
                       const int64_t* counts, const fw_handle* buffers) {
    (void)counts;
    int code = 0;
    for (int32_t first = 0, count; first < launch[0] && code == 0; first += count) {
        count = fw_least((int32_t)launch[0] - first, variant->most_elements);
        code = fw_encode(device, variant, launch, buffers, first, count);
        if (code == 0 && (variant->has_checks || first + count < launch[0]))
            code = fw_submit(device);
    }
    return code;
}

static void fw_close(fw_device* device) {
    const fw_handle owned[] = {device->library, device->queue, device->metal};
    fw_release(&device->status);
    for (int i = 0; i < FW_LENGTH(device->pipelines); ++i) {
        if (device->pipelines[i] != NULL) fw_let_go(device->pipelines[i]);
    }
    for (int i = 0; i < FW_LENGTH(owned); ++i) {
        if (owned[i] != NULL) fw_let_go(owned[i]);
    }
}
