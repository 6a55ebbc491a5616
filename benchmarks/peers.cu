// Plain hand-written kernels, for examples_gpu.py.

template <bool is_max>
__device__ float combine(float a, float b) {
    return is_max ? fmaxf(a, b) : a + b;
}

template <bool is_max>
__device__ float over_block(float value) {
    __shared__ float warps[8];
    for (int distance = 16; distance > 0; distance /= 2)
        value = combine<is_max>(value, __shfl_xor_sync(~0u, value, distance));
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
    __syncthreads();
    value = warps[0];
    for (int warp = 1; warp < 8; ++warp) value = combine<is_max>(value, warps[warp]);
    return value;
}

// One block of 256 threads for each row.
extern "C" __global__ void softmax(const float* __restrict__ x, float* __restrict__ p,
                                   int columns) {
    x += size_t(blockIdx.x) * columns;
    p += size_t(blockIdx.x) * columns;
    float top = x[0], total = 0;
    for (int c = threadIdx.x; c < columns; c += 256) top = fmaxf(top, x[c]);
    top = over_block<true>(top);
    for (int c = threadIdx.x; c < columns; c += 256) total += expf(x[c] - top);
    total = over_block<false>(total);
    for (int c = threadIdx.x; c < columns; c += 256) p[c] = expf(x[c] - top) / total;
}

extern "C" __global__ void heat(const float* __restrict__ u, float* __restrict__ out, int side,
                                float rate) {
    const int c = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
    if (r >= side || c >= side) return;
    const float here = u[r * side + c];
    const float around = u[max(r - 1, 0) * side + c] + u[min(r + 1, side - 1) * side + c] +
                         u[r * side + max(c - 1, 0)] + u[r * side + min(c + 1, side - 1)];
    out[r * side + c] = here + rate * (around - 4 * here);
}

extern "C" __global__ void nbody(const float4* __restrict__ bodies, float3* __restrict__ out,
                                 int count, float softening) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    const float4 own = bodies[i];
    float3 total = {0, 0, 0};
    for (int j = 0; j < count; ++j) {
        const float4 other = bodies[j];
        const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
        const float inverse = rsqrtf(softening * softening + dx * dx + dy * dy + dz * dz);
        const float pull = other.w * inverse * inverse * inverse;
        total = {total.x + dx * pull, total.y + dy * pull, total.z + dz * pull};
    }
    out[i] = total;
}
