// A stand-in for NVIDIA's driver, with one GPU that takes any work and does none of it. The test
// adds the other functions, which only succeed.
#include <stdlib.h>

enum { multiprocessors = 16, major_version = 75, not_supported = 801 };

int cuDriverGetVersion(int* version) {
    return *version = 1000 * MAJOR, 0;
}
int cuDeviceGetCount(int* count) {
    return *count = 1, 0;
}
int cuDeviceGetAttribute(int* value, int which) {
    return *value = which == major_version || which == multiprocessors ? 8 : 0, 0;
}
int cuDeviceTotalMem_v2(size_t* bytes) {
    return *bytes = 1 << 30, 0;
}
int cuMemHostAlloc(void** pointer, size_t bytes) {
    return *pointer = calloc(bytes, 1), 0;
}
int cuMemAlloc_v2(void** pointer, size_t bytes) {
    return cuMemHostAlloc(pointer, bytes);
}
// NVRTC asks for this, and crashes if it is absent.
int cuGetExportTable(void) {
    return not_supported;
}
