"""Where the race is run: who enters, and each problem's small, cache-sized and large size."""

from dataclasses import dataclass

OURS = {"flopwise": "flopwise", "fast": "`fast`", "python": "In Python"}


@dataclass(frozen=True)
class Track:
    #: The title of each `with_NAME` module.
    peers: dict[str, str]
    sizes: dict[str, tuple[int, int, int]]
    turns: int


CPU = Track(
    {
        "gcc": "GCC",
        "numpy": "NumPy",
        "numexpr": "numexpr",
        "numba": "Numba",
        "jax": "JAX",
        "drjit": "Dr.Jit",
        "halide": "Halide",
    },
    dict.fromkeys(("linear", "damped", "ndvi", "histogram"), (1 << 10, 1 << 18, 1 << 24))
    | dict.fromkeys(("black_scholes", "monte_carlo", "haversine"), (1 << 10, 1 << 17, 1 << 22))
    | {
        "orbit": (1 << 8, 1 << 15, 1 << 20),
        "mandelbrot": (32, 200, 800),
        "heat": (64, 512, 4096),
        "nbody": (64, 1024, 8192),
        "softmax": (4, 256, 16384),
        "kmeans": (1 << 10, 1 << 16, 1 << 22),
        "rk4": (1 << 6, 1 << 11, 1 << 16),
        "matmul": (32, 256, 2048),
    },
    turns=7,
)

CUDA = Track(
    {"cupy": "CuPy", "torch": "torch.compile", "jax": "JAX", "cublas": "cuBLAS"},
    dict.fromkeys(("linear", "damped", "ndvi", "histogram"), (1 << 10, 1 << 21, 1 << 26))
    | dict.fromkeys(("black_scholes", "monte_carlo", "haversine"), (1 << 10, 1 << 20, 1 << 25))
    | {
        "orbit": (1 << 10, 1 << 19, 1 << 23),
        "mandelbrot": (32, 800, 4096),
        "heat": (64, 1536, 8192),
        "nbody": (64, 4096, 1 << 15),
        "softmax": (4, 2048, 1 << 16),
        "kmeans": (1 << 10, 1 << 19, 1 << 23),
        "rk4": (1 << 10, 1 << 16, 1 << 20),
        "matmul": (32, 1024, 4096),
    },
    turns=5,
)

TRACKS = {"cpu": CPU, "cuda": CUDA}
TITLES = CPU.peers | CUDA.peers | OURS
