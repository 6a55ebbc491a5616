"""Seeded Python functions, beside the interpreter running them."""

import importlib.util
import os
import random
import re
import textwrap

import flopwise as fw
import numpy as np

# In a pattern, I, F and B stand for an int, a float and a bool, S for statements, and L for those
# of a loop. Every float is a small multiple of 1/4, so that all arithmetic is exact.
LEAVES = {
    "I": ["a", "b", "c", "n", "0", "1", "-3", "7", "len(t)", "SCALE", "t[-1]", "pair[0]"],
    "F": ["x", "y", "z", "0.25", "-1.5", "2.0", "pair[1]"],
    "B": ["flag", "True", "False", "(a < b)", "(x > 0)"],
}
NODES = {
    "I": """(I + I); (I - I); (I % 100 * I); (I // (abs(I) + 1)); (I % 7); (I % -5); (I & I)
        (I | I); (I ^ I); (~I); (-I); (I % 50 << I % 4); (I >> I % 9); min(I, I); max(I, I, I)
        abs(I); int(F); round(F); math.floor(F); (B + I); (I if B else I); (I or I); (I and I)
        t[I % len(t)]; t[-1 - I % 3]; (4, -9, I)[I % 3]; first_bit(I)
        first_bit(limit=I % 5, v=I); divmod(I, 6)[1]; ((I % 9) ** 2); split(F)[0]""",
    "F": """tidy(F + F); tidy(F * F - F); tidy(F / 4); (-F); abs(F); min(F, F); max(F, F)
        (F if B else F); tidy(F + I % 9); (F % 3); (F // 2); math.copysign(F, 0.125 + F)
        np.clip(F, -2, 5); split(F)[1]; tidy(((F + 2j) * (F - 1j)).imag)""",
    "B": """(I < I); (I <= I < I); (I == I); (F >= F); (F != I); (B and B); (B or B); (not I)
        (not B); bool(F); (B if B else B); (b != 0 and a % b == 0); any((B, I > 0))""",
}
SIMPLE = """a = I % 1000; b += I % 10; c = I % 50 - 20; a, b = b, a; x = F; y, z = F, y; z = I % 8
        flag = B; pair = (I % 9, F); c, y = pair; c ^= I & 63; (c, x), a = split(F), c; pass
        w = F\\nz = w"""
JUMPS = ["if B:\n break", "if B:\n continue", "if B:\n S\n break\nelse:\n S"]
COMPOUND = [
    "if B:\n S",
    "if B:\n S\nelif B:\n S\nelse:\n S",
    "if B and B:\n S\n return I, F, B",
    "for K in range(n):\n c += K\n L",
    "for K in range(I % 6, -2, -2):\n b = K\n L",
    "for K, c in enumerate(t):\n a += K * c\n L",
    "for c, K in zip(range(1, 9, 3), (0.5, 2, -1)):\n y = K\n L",
    "K = I % 5\nwhile K > 0 and B:\n K -= 1\n L",
    "K = 0\nwhile True:\n K += 1\n if K > n:\n  break\n L",
]
FRAME = """import math
import numpy as np
SCALE = 3

def tidy(v):
    return min(max(np.floor(v * 4) / 4, -64.0), 64.0)

def split(v):
    return int(v), v - math.trunc(float(v))

def first_bit(v, limit=6):
    for place in range(limit):
        if v >> place & 1:
            return place
    return -1

def f(a, b, x, y, n, t):
    c, z, flag, pair = n, 1, a > 0, (a, x)
{}
    return a + 2 * b + 3 * c + pair[0] + len(t), x + y + z + pair[1], flag
"""


def items(text):
    return [item.strip().replace("\\n", "\n") for item in re.split("[;\n]", text)]


class Generator:
    def __init__(self, seed):
        self.choose = random.Random(seed)

    def expression(self, pattern, depth):
        def part(match):
            is_leaf = depth == 0 or self.choose.random() < 0.2
            if is_leaf:
                return self.choose.choice(LEAVES[match[0]])
            return self.expression(self.choose.choice(items(NODES[match[0]])), depth - 1)

        return re.sub(r"\b[IFB]\b", part, pattern)

    def statements(self, nesting, in_loop):
        lines = []
        for _ in range(self.choose.randint(1, 3) if nesting else 5):
            roll = self.choose.random()
            kinds = JUMPS if in_loop and roll > 0.7 else items(SIMPLE)
            pattern = self.choose.choice(
                COMPOUND if roll < (0.6, 0.3, 0.2, 0, 0, 0)[nesting] else kinds
            )
            for line in self.expression(pattern, 2).replace("K", f"k{nesting}").split("\n"):
                is_block = line.strip() in ("S", "L")
                lines.append(
                    textwrap.indent(self.statements(nesting + 1, "L" in line), " ")
                    if is_block
                    else line
                )
        return "\n".join(lines)


def test_random_functions_agree_with_the_interpreter(device, tmp_path):
    first = int(os.environ.get("FLOPWISE_FIRST_FORMULA", 0))
    count = int(os.environ.get("FLOPWISE_FORMULAS", {"cpu": 60, "reference": 200}.get(device, 6)))
    for seed in range(first, first + count):
        path = tmp_path / f"function{seed}.py"
        path.write_text(FRAME.format(textwrap.indent(Generator(seed).statements(0, False), "    ")))
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        draw = np.random.default_rng(seed).integers
        columns = [
            *draw(-40, 40, (2, 37)).astype(np.int16),
            *draw(-40, 40, (2, 37)).astype(np.float32) / 4,
        ]
        shared = seed % 4, draw(-9, 9, 4).astype(np.int32)
        expected = [
            module.f(*row, shared[0], shared[1].tolist())
            for row in zip(*(c.tolist() for c in columns), strict=True)
        ]
        try:
            # Not every device has float64.
            kernel = fw.kernel(
                module.f,
                device,
                dtype="float32" if seed % 2 or device.startswith(("gles", "metal")) else None,
            )
            assert (
                list(zip(*(result.tolist() for result in kernel(*columns, *shared)), strict=True))
                == expected
            )
        except Exception as error:
            error.add_note(f"seed {seed}: {path}")
            raise
