// Reads an arena, has `run_all` make its calls, and writes it back. calls.c is made for each test.
#include <stdbool.h>
#include <stddef.h>

static _Alignas(64) char arena[ARENA_BYTES];

static void report(char* to, const char* message) {
    for (int i = 0; i < 255 && *message != '\0'; ++i) *to++ = *message++;
    *to = '\0';
}

#if defined(WITH_GLES)
#include "with_gles.h"
#elif defined(WITH_METAL)
void* MTLCreateSystemDefaultDevice(void);
#define OPENED_WITH MTLCreateSystemDefaultDevice(), NULL,
#else
static _Alignas(16) unsigned char scratch[1 << 22];

// It ends where the memory does, and starts as NaNs.
__attribute__((unused)) static void* scratch_of(size_t bytes) {
    if (bytes > sizeof scratch) __builtin_trap();
    return __builtin_memset(scratch + sizeof scratch - bytes, 255, bytes);
}
#endif

#include "calls.c"

#if __STDC_HOSTED__
#include <stdio.h>
#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(first, bytes) (void)(first)
#define ASAN_UNPOISON_MEMORY_REGION(first, bytes) (void)(first)
#endif

int main(void) {
    if (fread(arena, 1, sizeof arena, stdin) != sizeof arena) return 1;
    ASAN_POISON_MEMORY_REGION(arena, sizeof arena);
    for (size_t i = 0; i < sizeof spans / sizeof *spans; ++i)
        ASAN_UNPOISON_MEMORY_REGION(arena + spans[i][0], spans[i][1]);
#if defined(WITH_GLES)
    make_context();
#endif
    run_all();
    ASAN_UNPOISON_MEMORY_REGION(arena, sizeof arena);
    return fwrite(arena, 1, sizeof arena, stdout) != sizeof arena;
}
#else
// With no C library at all, but for the two functions that any compiler may call.
void* memset(void* to, int byte, size_t bytes) {
    for (volatile char* next = to; bytes > 0; --bytes) *next++ = (char)byte;
    return to;
}

void* memcpy(void* to, const void* from, size_t bytes) {
    for (size_t i = 0; i < bytes; ++i) ((volatile char*)to)[i] = ((const char*)from)[i];
    return to;
}

#if defined(__wasm__)
__attribute__((export_name("arena"))) char* arena_address(void) {
    return arena;
}

__attribute__((export_name("run"))) void run(void) {
    run_all();
}
#else
static long call_linux(long number, long first, const void* second, long third) {
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x2 __asm__("x2") = third;
    register const void* x1 __asm__("x1") = second;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
}

static void transfer(long number, long file) {
    for (long done = 0, more = 1; done < ARENA_BYTES && more > 0; done += more)
        more = call_linux(number, file, arena + done, ARENA_BYTES - done);
}

void _start(void) {
    enum { to_read = 63, to_write = 64, to_exit = 93 };
    transfer(to_read, 0);
    run_all();
    transfer(to_write, 1);
    call_linux(to_exit, 0, NULL, 0);
}
#endif
#endif
