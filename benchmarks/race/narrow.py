"""Where FLOPWISE_CPU_ISA holds flopwise to AVX2, the peers are held to it too."""

import os

IS_AVX2 = os.environ.get("FLOPWISE_CPU_ISA") == "avx2"

#: For the entrants' processes. Dr.Jit has no such setting.
AVX2_ENVIRONMENT = {
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "NUMBA_CPU_NAME": "x86-64-v3",
    "NUMBA_CPU_FEATURES": "",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}
