// What Debian 12's archives of LLVM take from a glibc newer than 2.28, which the wheel must run on.
#define _DEFAULT_SOURCE
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#pragma GCC visibility push(hidden)

// Zero is always safe: it says that there may be other threads.
char __libc_single_threaded = 0;

uint32_t arc4random(void) {
    uint32_t bits = 0;
    if (getentropy(&bits, sizeof bits) != 0) abort();
    return bits;
}

// Only LLVM's timers read it.
struct mallinfo2 {
    size_t counts[10];
};
struct mallinfo2 mallinfo2(void) {
    return (struct mallinfo2){{0}};
}
