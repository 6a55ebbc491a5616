"""CuPy's array functions, and its elementwise kernels wherever those would take many passes."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import cupy
import numpy as np

from race import in_arrays
from race.entry import Case, Entry

VERSION = cupy.__version__

# The inputs, the outputs and the work of one element, `i`. `n` and `m` are the case's extents.
KERNELS = {
    "linear": ("T x", "T y", "y = 3.4f*x + 10.2f"),
    "damped": ("T x", "T y", "y = 2*expf(-3*x) * (sinf(0.4f*x) + cosf(-1.7f*x)) + 3.7f"),
    "orbit": (
        "T vx0, T vy0, int32 steps",
        "T end_x, T end_y",
        """T x = 123, y = 456, vx = vx0, vy = vy0;
        for (int step = 0; step < steps; ++step) {
            T l = rsqrtf(x*x + y*y), ax = -x*l*l*l, ay = -y*l*l*l;
            x += vx*0.1f; y += vy*0.1f; vx += ax*0.1f; vy += ay*0.1f;
        }
        end_x = x; end_y = y""",
    ),
    "black_scholes": (
        "T spot, T strike, T years, T rate, T vol",
        "T call, T put",
        """T spread = vol * sqrtf(years), discounted = strike * expf(-rate * years);
        T d1 = (logf(spot / strike) + rate * years) / spread + spread / 2;
        T price = spot * normcdff(d1) - discounted * normcdff(d1 - spread);
        call = price; put = price - spot + discounted""",
    ),
    "haversine": (
        "T lat2, T lat1, T lon2, T lon1",
        "T km",
        """const T radian = 0.017453292f;
        T north = sinf((lat2 - lat1) * radian / 2), east = sinf((lon2 - lon1) * radian / 2);
        T a = north*north + cosf(lat1 * radian) * cosf(lat2 * radian) * east*east;
        km = 2 * 6371 * asinf(sqrtf(fminf(a, 1)))""",
    ),
    "ndvi": (
        "T nir, T red",
        "uint8 level",
        "level = nir > 0 && red > 0 ? 127 * ((nir - red) / (nir + red)) + 128 : 0",
    ),
    "mandelbrot": (
        "int32 limit, int32 n, int32 m",
        "uint8 shade",
        """float cx = int(i) % m * (2.0f / n) - 2.1f, cy = int(i) / m * (2.0f / n) - 1;
        float x = 0, y = 0;
        int steps = 0;
        for (; steps < limit && x*x + y*y <= 4; ++steps) {
            float next = x*x - y*y + cx;
            y = 2*x*y + cy; x = next;
        }
        shade = steps == limit ? 0 : 255 * sqrtf(float(steps) / limit)""",
    ),
    "heat": (
        "raw T u, T rate, int32 n, int32 m",
        "T next",
        """int at = i, r = at / m, c = at % m;
        T around = u[at - (r > 0) * m] + u[at + (r < n - 1) * m]
                 + u[at - (c > 0)] + u[at + (c < m - 1)];
        next = u[at] + rate * (around - 4 * u[at])""",
    ),
    "nbody": (
        "raw T bodies, raw T others, T softening, int32 n, int32 m",
        "raw T pulls",
        """const float4 own = ((const float4*)&bodies[0])[i], *all = (const float4*)&others[0];
        T x = 0, y = 0, z = 0;
        for (int j = 0; j < m; ++j) {
            const float4 other = all[j];
            T dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
            T inverse = rsqrtf(softening*softening + dx*dx + dy*dy + dz*dz);
            T pull = other.w * inverse*inverse*inverse;
            x += dx * pull; y += dy * pull; z += dz * pull;
        }
        pulls[3*i] = x; pulls[3*i + 1] = y; pulls[3*i + 2] = z""",
    ),
    "histogram": (
        "T x, T weight, T low, T high, int32 n, int32 m",
        "raw T bins",
        """int bin = min(max(int((x - low) * (m / (high - low))), 0), m - 1);
        if (x >= low && x < high) atomicAdd(&bins[bin], weight)""",
    ),
    "kmeans": (
        "raw T points, raw T centres, int32 n, int32 m",
        "raw T sums, int32 label",
        """T x = points[3*i], y = points[3*i + 1], z = points[3*i + 2], nearest = 3e38f;
        int best = 0;
        for (int k = 0; k < m; ++k) {
            T dx = x - centres[3*k], dy = y - centres[3*k + 1], dz = z - centres[3*k + 2];
            T distance = dx*dx + dy*dy + dz*dz;
            if (distance < nearest) { nearest = distance; best = k; }
        }
        atomicAdd(&sums[4*best], x); atomicAdd(&sums[4*best + 1], y);
        atomicAdd(&sums[4*best + 2], z); atomicAdd(&sums[4*best + 3], 1.0f);
        label = best""",
    ),
    "rk4": (
        "T mu, T dt, int32 steps",
        "raw T state",
        """T x = 2, y = 0;
        for (int step = 0; step < steps; ++step) {
            T a1 = mu * (1 - x*x) * y - x, x2 = x + dt/2 * y, y2 = y + dt/2 * a1;
            T a2 = mu * (1 - x2*x2) * y2 - x2, x3 = x + dt/2 * y2, y3 = y + dt/2 * a2;
            T a3 = mu * (1 - x3*x3) * y3 - x3, x4 = x + dt * y3, y4 = y + dt * a3;
            T a4 = mu * (1 - x4*x4) * y4 - x4;
            x += dt/6 * (y + 2 * (y2 + y3) + y4); y += dt/6 * (a1 + 2 * (a2 + a3) + a4);
        }
        state[2*i] = x; state[2*i + 1] = y""",
    ),
}


class CuPy:
    def __init__(self) -> None:
        self.generator = cupy.random.RandomState(1)

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, getattr(cupy, name))
        return getattr(cupy, name)

    def normal(self, _seed: int, count: int) -> Any:
        return self.generator.standard_normal(count, np.float32)


def on_gpu(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return cupy.asarray(value)
    return np.int32(value) if isinstance(value, int) else np.float32(value)


entry = partial(Entry, wait=lambda _: cupy.cuda.runtime.deviceSynchronize(), to_host=cupy.asnumpy)


def entries(case: Case) -> Iterator[Entry]:
    if case.name not in KERNELS:
        inputs = (on_gpu(value) if np.ndim(value) else value for value in case.inputs)
        yield entry(partial(getattr(in_arrays, case.name), CuPy(), *inputs, *case.constants))
        return
    reads, writes, work = KERNELS[case.name]
    kernel = cupy.ElementwiseKernel(reads, writes, work, case.name)
    extents = case.extents if reads.endswith("int32 m") else ()
    outputs = [on_gpu(output) for output in case.zeroed_outputs()]
    run = partial(kernel, *map(on_gpu, (*case.inputs, *extents)), *outputs)
    is_all_raw = case.name == "nbody"
    yield entry(partial(run, size=case.extents[0]) if is_all_raw else run, outputs)
