// The problems as a careful C programmer would write them for GCC's vectoriser, OpenMP and libmvec.
// Each takes the threads, the extents of its outer and inner loop, its inputs and its outputs.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#define PRAGMA(text) _Pragma(#text)
#define PARALLEL(clauses) PRAGMA(omp parallel for clauses num_threads(threads) if (parallel : threads > 1))
#define EXTENTS long threads, long n, long m

typedef const float* restrict In;
typedef float* restrict Out;

static const float pi = 3.14159265F;

void linear(EXTENTS, In x, Out y) {
    PARALLEL(simd)
    for (long i = 0; i < n; ++i) y[i] = 3.4F * x[i] + 10.2F;
}

void damped(EXTENTS, In x, Out y) {
    PARALLEL(simd)
    for (long i = 0; i < n; ++i)
        y[i] = 2 * expf(-3 * x[i]) * (sinf(0.4F * x[i]) + cosf(-1.7F * x[i])) + 3.7F;
}

// GCC vectorises across an inner loop only if its count is known, so these take blocks of elements
// through each step.
enum { block = 64 };

void orbit(EXTENTS, In vxs, In vys, long steps, Out xs, Out ys) {
    PARALLEL()
    for (long at = 0; at < n; at += block) {
        float x[block], y[block], vx[block], vy[block];
        for (int i = 0; i < block; ++i)
            x[i] = 123, y[i] = 456, vx[i] = vxs[at + i], vy[i] = vys[at + i];
        for (long step = 0; step < steps; ++step) {
            for (int i = 0; i < block; ++i) {
                const float l = 1 / sqrtf(x[i] * x[i] + y[i] * y[i]);
                const float ax = -x[i] * l * l * l, ay = -y[i] * l * l * l;
                x[i] += vx[i] * 0.1F, y[i] += vy[i] * 0.1F;
                vx[i] += ax * 0.1F, vy[i] += ay * 0.1F;
            }
        }
        for (int i = 0; i < block; ++i) xs[at + i] = x[i], ys[at + i] = y[i];
    }
}

void black_scholes(EXTENTS, In spot, In strike, In years, float rate, float vol, Out call,
                   Out put) {
    PARALLEL(simd)
    for (long i = 0; i < n; ++i) {
        const float spread = vol * sqrtf(years[i]), scale = -sqrtf(0.5F);
        const float d1 = (logf(spot[i] / strike[i]) + rate * years[i]) / spread + spread / 2;
        const float discounted = strike[i] * expf(-rate * years[i]);
        call[i] = (spot[i] * erfcf(scale * d1) - discounted * erfcf(scale * (d1 - spread))) / 2;
        put[i] = call[i] - spot[i] + discounted;
    }
}

// By Philox4x32-10 and the Box-Muller transform, as in flopwise.
static inline float normal(uint32_t key, uint32_t counter) {
    uint32_t a = counter, b = 0, c = 0, d = 0;
#pragma GCC unroll 10
    for (uint32_t round = 0; round < 10; ++round) {
        const uint64_t p = (uint64_t)a * 0xd2511f53, q = (uint64_t)c * 0xcd9e8d57;
        a = (q >> 32) ^ b ^ (key + round * 0x9e3779b9), b = q;
        c = (p >> 32) ^ d ^ (round * 0xbb67ae85), d = p;
    }
    const float u = (float)(int)((a >> 8) + 1) * 0x1p-24F, v = (float)(int)(b >> 8) * 0x1p-24F;
    return sqrtf(-2 * logf(u)) * cosf(2 * pi * v);
}

void monte_carlo(EXTENTS, float spot, float rate, float vol, float years, long seed, float strike,
                 Out price, Out error) {
    const float drift = (rate - vol * vol / 2) * years, spread = vol * sqrtf(years);
    const float discount = expf(-rate * years);
    double total = 0, squares = 0;
    PARALLEL(simd reduction(+ : total, squares))
    for (int i = 0; i < (int)n; ++i) {
        const float payoff =
            discount * fmaxf(spot * expf(drift + spread * normal(seed, i)) - strike, 0);
        total += payoff, squares += payoff * payoff;
    }
    *price = total / n;
    *error = sqrt((squares / n - *price * *price) / (n - 1));
}

void haversine(EXTENTS, In lat2, In lat1, In lon2, In lon1, Out km) {
    PARALLEL(simd)
    for (long i = 0; i < n; ++i) {
        const float north = sinf((lat2[i] - lat1[i]) * (pi / 360));
        const float east = sinf((lon2[i] - lon1[i]) * (pi / 360));
        const float shrink = cosf(lat1[i] * (pi / 180)) * cosf(lat2[i] * (pi / 180));
        km[i] = 2 * 6371 * asinf(sqrtf(fminf(north * north + shrink * east * east, 1)));
    }
}

void ndvi(EXTENTS, In nir, In red, uint8_t* restrict out) {
    PARALLEL(simd)
    for (long i = 0; i < n; ++i) {
        const float level = 127 * ((nir[i] - red[i]) / (nir[i] + red[i])) + 128;
        out[i] = (int)((nir[i] > 0) & (red[i] > 0) ? level : 0);
    }
}

void mandelbrot(EXTENTS, long limit, uint8_t* restrict out) {
    const float pixel = 2.0F / n;
    PARALLEL(schedule(dynamic))
    for (long row = 0; row < n; ++row) {
        for (int at = 0; at < m; at += block) {
            float x[block] = {0}, y[block] = {0};
            int steps[block] = {0}, any_stays = 1;
            for (long step = 0; step < limit && any_stays; ++step) {
                any_stays = 0;
                for (int i = 0; i < block; ++i) {
                    const int stays = (steps[i] == (int)step) & (x[i] * x[i] + y[i] * y[i] <= 4);
                    const float next = x[i] * x[i] - y[i] * y[i] + ((at + i) * pixel - 2.1F);
                    y[i] = 2 * x[i] * y[i] + (row * pixel - 1), x[i] = next;
                    steps[i] += stays, any_stays |= stays;
                }
            }
            for (int i = 0; i < (m - at < block ? m - at : block); ++i)
                out[row * m + at + i] =
                    steps[i] == limit ? 0 : (int)(255 * sqrtf((float)steps[i] / limit));
        }
    }
}

void heat(EXTENTS, In u, float rate, Out out) {
    PARALLEL()
    for (long r = 0; r < n; ++r) {
        const float *here = u + r * m, *above = r > 0 ? here - m : here,
                    *below = r < n - 1 ? here + m : here;
        float* next = out + r * m;
#pragma omp simd
        for (long c = 1; c < m - 1; ++c)
            next[c] =
                here[c] + rate * (above[c] + below[c] + here[c - 1] + here[c + 1] - 4 * here[c]);
        next[0] = here[0] + rate * (above[0] + below[0] + here[1] - 3 * here[0]);
        next[m - 1] =
            here[m - 1] + rate * (above[m - 1] + below[m - 1] + here[m - 2] - 3 * here[m - 1]);
    }
}

void nbody(EXTENTS, In bodies, In others, float softening, Out out) {
    float(*columns)[m] = malloc(4 * sizeof *columns);
    for (long j = 0; j < m; ++j)
        for (int axis = 0; axis < 4; ++axis) columns[axis][j] = others[4 * j + axis];
    PARALLEL()
    for (long i = 0; i < n; ++i) {
        float ax = 0, ay = 0, az = 0;
        for (long j = 0; j < m; ++j) {
            const float dx = columns[0][j] - bodies[4 * i], dy = columns[1][j] - bodies[4 * i + 1],
                        dz = columns[2][j] - bodies[4 * i + 2];
            const float inverse = 1 / sqrtf(softening * softening + dx * dx + dy * dy + dz * dz);
            const float pull = columns[3][j] * inverse * inverse * inverse;
            ax += dx * pull, ay += dy * pull, az += dz * pull;
        }
        out[3 * i] = ax, out[3 * i + 1] = ay, out[3 * i + 2] = az;
    }
    free(columns);
}

void histogram(EXTENTS, In x, In weight, float low, float high, Out bins) {
    const float scale = m / (high - low);
    PARALLEL(reduction(+ : bins[:m]))
    for (long i = 0; i < n; ++i) {
        const int bin = (x[i] - low) * scale;
        if (x[i] >= low && x[i] < high) bins[bin < m ? bin : m - 1] += weight[i];
    }
}

void softmax(EXTENTS, In x, Out p) {
    PARALLEL()
    for (long r = 0; r < n; ++r) {
        float top = x[r * m], total = 0;
        for (long c = 0; c < m; ++c) top = fmaxf(top, x[r * m + c]);
        for (long c = 0; c < m; ++c) total += p[r * m + c] = expf(x[r * m + c] - top);
        for (long c = 0; c < m; ++c) p[r * m + c] /= total;
    }
}

void kmeans(EXTENTS, In points, In centres, Out sums, int* restrict labels) {
    PARALLEL(reduction(+ : sums[:4 * m]))
    for (long at = 0; at < n; at += block) {
        float p[3][block], nearest[block];
        int label[block] = {0};
        for (int i = 0; i < block; ++i) {
            for (int axis = 0; axis < 3; ++axis) p[axis][i] = points[3 * (at + i) + axis];
            nearest[i] = 1e30F;
        }
        for (int k = 0; k < m; ++k) {
            for (int i = 0; i < block; ++i) {
                const float dx = p[0][i] - centres[3 * k], dy = p[1][i] - centres[3 * k + 1],
                            dz = p[2][i] - centres[3 * k + 2];
                const float distance = dx * dx + dy * dy + dz * dz;
                label[i] = distance < nearest[i] ? k : label[i];
                nearest[i] = fminf(distance, nearest[i]);
            }
        }
        for (int i = 0; i < block; ++i) {
            float* sum = sums + 4 * (labels[at + i] = label[i]);
            sum[0] += p[0][i], sum[1] += p[1][i], sum[2] += p[2][i], sum[3] += 1;
        }
    }
}

void rk4(EXTENTS, In mus, float dt, long steps, Out out) {
    PARALLEL()
    for (long at = 0; at < n; at += block) {
        float xs[block], ys[block];
        for (int i = 0; i < block; ++i) xs[i] = 2, ys[i] = 0;
        for (long step = 0; step < steps; ++step) {
            for (int i = 0; i < block; ++i) {
                const float mu = mus[at + i], x = xs[i], y = ys[i], a1 = mu * (1 - x * x) * y - x;
                const float x2 = x + dt / 2 * y, y2 = y + dt / 2 * a1,
                            a2 = mu * (1 - x2 * x2) * y2 - x2;
                const float x3 = x + dt / 2 * y2, y3 = y + dt / 2 * a2,
                            a3 = mu * (1 - x3 * x3) * y3 - x3;
                const float x4 = x + dt * y3, y4 = y + dt * a3, a4 = mu * (1 - x4 * x4) * y4 - x4;
                xs[i] = x + dt / 6 * (y + 2 * (y2 + y3) + y4);
                ys[i] = y + dt / 6 * (a1 + 2 * (a2 + a3) + a4);
            }
        }
        for (int i = 0; i < block; ++i) out[2 * (at + i)] = xs[i], out[2 * (at + i) + 1] = ys[i];
    }
}

void matmul(EXTENTS, In a, In b, Out c) {
    enum { rows = 8, columns = 32 };
    PARALLEL(collapse(2))
    for (long j = 0; j < m; j += columns) {
        for (long i = 0; i < n; i += rows) {
            float tile[rows][columns] = {{0}};
            for (long k = 0; k < m; ++k) {
                for (int r = 0; r < rows; ++r) {
#pragma omp simd
                    for (int s = 0; s < columns; ++s)
                        tile[r][s] += a[(i + r) * m + k] * b[k * m + j + s];
                }
            }
            for (int r = 0; r < rows; ++r)
                for (int s = 0; s < columns; ++s) c[(i + r) * m + j + s] = tile[r][s];
        }
    }
}
