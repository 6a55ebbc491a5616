typedef struct {
    fw_device device;
    // One for each array, kept from call to call.
    fw_buffer buffers[FW_LENGTH(fw_array_table)];
    // 0 leaves each kernel its likeliest.
    int packing;
} fw_gpu;

static const fw_variant* fw_variant_for(const fw_gpu* gpu, int kernel) {
    const fw_variant* chosen = NULL;
    for (const fw_variant* own = fw_variants; own < fw_variants + FW_LENGTH(fw_variants); ++own) {
        if (own->kernel == kernel && (chosen == NULL || own->packing == gpu->packing)) chosen = own;
    }
    return chosen;
}

static int fw_set_packing(fw_gpu* gpu, int packing) {
    bool is_known = packing == 0;
    for (int i = 0; i < FW_LENGTH(fw_variants); ++i) is_known |= fw_variants[i].packing == packing;
    if (!is_known) return FW_NO_SUCH_PACKING;
    gpu->packing = packing;
    fw_saved saved;
    int code = fw_enter(&gpu->device, &saved);
    if (code != 0) return code;
    for (int i = 0; i < FW_LENGTH(fw_launches) && code == 0; ++i)
        code = fw_compile(&gpu->device, fw_variant_for(gpu, fw_launches[i].kernel));
    return fw_leave(&gpu->device, &saved, code);
}

static uint64_t fw_bytes_of(const int64_t* words, int array) {
    return (uint64_t)words[array] * fw_array_table[array].gpu_size;
}

// Copies between the host and a buffer, which may hold each number in more bytes.
static int fw_move(fw_handle buffer, void* host, const fw_array* array, size_t count,
                   bool is_upload) {
    if (count == 0) return 0;
    unsigned char* wide = fw_map(buffer, count * array->gpu_size, is_upload);
    unsigned char* narrow = host;
    if (wide == NULL) return FW_OUT_OF_MEMORY;
    if (array->size == array->gpu_size) {
        memcpy(is_upload ? wide : narrow, is_upload ? narrow : wide, count * array->size);
        return fw_unmap();
    }
    for (; count-- > 0; wide += array->gpu_size, narrow += array->size) {
        if (is_upload)
            memset(wide, array->is_signed && narrow[array->size - 1] > 127 ? 255 : 0,
                   array->gpu_size);
        memcpy(is_upload ? wide : narrow, is_upload ? narrow : wide, array->size);
    }
    return fw_unmap();
}

// Moves the inputs in, or the outputs out.
static int fw_move_all(const int64_t* words, const fw_handle* buffers, void* const* host,
                       bool is_upload) {
    int code = 0;
    for (int i = 0; i < FW_LENGTH(fw_array_table) && code == 0; ++i) {
        const fw_array* array = &fw_array_table[i];
        if (is_upload ? array->is_input : array->is_output)
            code = fw_move(buffers[i], host[i], array, (size_t)words[i], is_upload);
    }
    return code;
}

// Checks any buffers that are the caller's, and finds one for each other array.
static int fw_provide(fw_gpu* gpu, const int64_t* words, fw_handle* buffers, bool are_callers) {
    for (int i = 0; i < FW_LENGTH(fw_array_table); ++i) {
        const fw_array* array = &fw_array_table[i];
        if (!are_callers || words[i] == 0 || !(array->is_input || array->is_output)) {
            const int code = fw_reserve(&gpu->device, &gpu->buffers[i], fw_bytes_of(words, i));
            if (code != 0) return code;
            buffers[i] = gpu->buffers[i].handle;
        } else if (fw_size_of(buffers[i]) < fw_bytes_of(words, i)) {
            return FW_BUFFER_TOO_SMALL;
        }
        for (int j = 0; j < i; ++j) {
            if (buffers[j] == buffers[i] && (array->is_output || fw_array_table[j].is_output))
                return FW_BUFFER_SHARED;
        }
    }
    return 0;
}

static int fw_launch_all(fw_gpu* gpu, const int64_t* words, const fw_handle* buffers) {
    int code = 0;
    for (int i = 0; i < FW_LENGTH(fw_launches) && code == 0; ++i) {
        const int64_t* launch = words + fw_launches[i].first_word;
        if (launch[0] == 0) continue;
        const fw_variant* variant = fw_variant_for(gpu, fw_launches[i].kernel);
        code = fw_compile(&gpu->device, variant);
        if (code == 0) code = fw_dispatch(&gpu->device, variant, launch, words, buffers);
    }
    return code != 0 ? code : fw_submit(&gpu->device);
}

// On the caller's buffers, or else on the host's arrays.
static int fw_run(fw_gpu* gpu, const int64_t* words, fw_handle* buffers, void* const* host) {
    fw_handle own[FW_LENGTH(fw_array_table)];
    if (host != NULL) buffers = own;
    fw_saved saved;
    int code = fw_enter(&gpu->device, &saved);
    if (code != 0) return code;
    code = fw_provide(gpu, words, buffers, host == NULL);
    if (code == 0 && host != NULL) code = fw_move_all(words, buffers, host, true);
    if (code == 0) code = fw_launch_all(gpu, words, buffers);
    if (code == 0 && host != NULL) code = fw_move_all(words, buffers, host, false);
    return fw_leave(&gpu->device, &saved, code);
}

static double fw_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// The best of a few runs, without the copies.
static int fw_time(fw_gpu* gpu, const int64_t* words, const fw_handle* buffers, void* const* host,
                   double* best) {
    int code = 0;
    for (int run = 0; run < 4 && code == 0; ++run) {
        code = fw_move_all(words, buffers, host, true);
        fw_wait();
        const double start = fw_seconds();
        if (code == 0) code = fw_launch_all(gpu, words, buffers);
        fw_wait();
        const double seconds = fw_seconds() - start;
        if (run == 0 || seconds < *best) *best = seconds;
    }
    return code;
}

static int fw_tune(fw_gpu* gpu, const int64_t* words, void* const* host) {
    fw_handle buffers[FW_LENGTH(fw_array_table)];
    fw_saved saved;
    int code = fw_enter(&gpu->device, &saved);
    if (code != 0) return code;
    code = fw_provide(gpu, words, buffers, false);
    int winner = gpu->packing;
    double best = 0;
    for (int i = 0; i < FW_LENGTH(fw_packings) && code == 0; ++i) {
        double seconds = 0;
        gpu->packing = fw_packings[i];
        code = fw_time(gpu, words, buffers, host, &seconds);
        if (code != 0 || (i > 0 && seconds >= best)) continue;
        best = seconds;
        winner = gpu->packing;
    }
    gpu->packing = winner;
    return fw_leave(&gpu->device, &saved, code);
}

static void fw_destroy(fw_gpu* gpu) {
    for (int i = 0; i < FW_LENGTH(gpu->buffers); ++i) fw_release(&gpu->buffers[i]);
    fw_close(&gpu->device);
}
