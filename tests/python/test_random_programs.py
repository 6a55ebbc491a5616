"""Seeded programs of views, updates and temporaries, which must give NumPy's own bits."""

import os
import random

import numpy as np
import pytest
from beside_numpy import assert_alike

COUNT = int(os.environ.get("FLOPWISE_PROGRAMS", "24"))
FIRST = int(os.environ.get("FLOPWISE_SEED", "0"))


class Writer:
    """All its arrays are square, and `box` holds some that stay NumPy's."""

    def __init__(self, seed, side, types):
        self.random, self.side, self.types = random.Random(seed), side, types
        self.names = ["a", "b", "c"]

    def pick(self, *options):
        return self.random.choice(options)

    def whole(self):
        name = self.pick(*self.names, *self.names, "box[0]", "box[1]")
        return name + self.pick("", "", "", ".T", "[::-1]", "[:, ::-1]")

    def part(self, shape):
        def span(length):
            step = self.pick(1, 1, 2) if 2 * length <= self.side else 1
            start = self.random.randint(0, self.side - length * step)
            return f"{start}:{start + length * step}:{step}"

        return (
            self.whole() if shape is None else f"{self.whole()}[{span(shape[0])}, {span(shape[1])}]"
        )

    def expression(self, shape, depth=2):
        if depth == 0 or self.random.random() < 0.2:
            return self.part(shape)
        x, y = self.expression(shape, depth - 1), self.expression(shape, depth - 1)
        return self.pick(
            f"({x} {self.pick('+', '-', '*')} {y})",
            f"({x} + {y}[{self.pick('0', ':1', ':, :1')}])",
            f"({x} * {self.pick(2, -1, 3)} - {y}[0, 0])",
            f"np.{self.pick('minimum', 'maximum')}({x}, {y})",
            f"np.where({x} > 2, {y}, 1)",
            f"({x} - {y}.max(axis={self.pick(0, 1, None)}, keepdims=True))",
            f"np.roll({x}, 1, {self.pick(0, 1)})",
            f"np.clip({x}, -9, 9).astype('{self.pick(*self.types)}')",
            f"{x}.copy()",
            f"np.sort({x}, axis={self.pick(0, 1)}, kind='stable')",
            f"np.cumsum({x} > {y}, axis={self.pick(0, 1)}, dtype='f')",
        )

    def statement(self):
        shape = self.random.randint(1, self.side), self.random.randint(self.side // 2, self.side)
        kind = self.random.random()
        if kind < 0.25:
            value = self.expression(None)
            self.names.append(self.pick(*self.names, f"t{len(self.names)}"))
            return f"{self.names[-1]} = {value}"
        if kind < 0.6:
            place, value = self.part(shape), self.expression(shape)
            cast = f"np.clip({value}, -9, 9).astype({place}.dtype)"
            return self.pick(
                f"{place} = np.clip({value}, -99, 99)",
                f"{place} += {cast}",
                f"{place} = {self.part(shape)}.astype('f').clip(-9, 9)",
            )
        name, axis = self.pick(*self.names), self.pick(0, 1, None)
        # Their results have 64 bits.
        wide = (
            f"box.append(np.argsort({self.expression(shape)}, axis={axis}, kind='stable'))",
            f"box.append(np.bincount({self.expression(shape)}.clip(0, 9).astype('i').ravel()))",
        )
        return self.pick(
            f"{self.whole()}[1, 2] = 5",
            f"{name}[{self.expression(None)} > 1] = 3",
            f"{self.expression(None)}",
            f"{name}.sort(axis=0, kind='stable')",
            f"{name}[[0, 2]] = 7",
            f"box.append({self.whole()}[{self.expression(None)} > 0])",
            f"m = {self.expression(None)} < 0; {name}[m] = {self.whole()}.clip(-9, 9)[m]",
            f"m = {self.expression(None)} < 1; "
            f"{name}[m] = ({name}[m] - {self.whole()}[m]).clip(-9, 9)",
            f"m = {name} < 3; u = {name}[m] * 2; {name}[m] = u; {name}[0] = 1; box.append(u)",
            f"m = {name} > 0; u = {name}[m]; {name}[m] -= 1; m[0] = True; box.append(u + 1)",
            f"u = {name} * 1; v = {self.pick('u', 'u[1:]', 'u + 1')}; u += -{name}; box += [u, v]",
            *(wide if "d" in self.types else ()),
            f"box.append({self.expression(shape)})",
            f"box += [{self.expression(shape)}.max(axis={axis}), {self.whole()}.min(0)]",
            f"box.append(r := {self.expression(None)}.min({axis}) + 1); {name} = {name} - r",
            f"box.append(held := {self.expression(shape)}); box.append(held.max(axis={axis}) * 2)",
            f"if {self.expression(shape)}.min() > 0: {name}[0] = 1",
        )

    def program(self):
        lines = []
        for _ in range(self.random.randint(3, 8)):
            line = self.statement()
            is_loop = self.random.random() < 0.15 and not line.startswith("if")
            lines.append(f"for _ in range(3): {line}" if is_loop else line)
        results = ", ".join(sorted({self.pick(*self.names) for _ in range(3)}))
        return "def program(a, b, c, box):\n" + "".join(
            f"    {line}\n" for line in (*lines, f"return {results},")
        )


def arguments(seed, side, types):
    """Some share their memory."""
    numbers = np.random.default_rng(seed)
    a, b, c, d, e = (
        numbers.uniform(-5, 5, (side, side)).astype(numbers.choice(list(types))) for _ in range(5)
    )
    return a, b, a.T if seed % 5 == 0 else c, [b[::-1] if seed % 5 == 1 else d, e]


@pytest.mark.parametrize("batch", range(2))
def test_random_programs_agree_with_numpy(device, batch):
    types = "fi" if device.startswith(("gles", "metal")) else "fdihe"
    count = COUNT if device == "cpu" else max(COUNT // 8, 2)
    for seed in range(FIRST + batch, FIRST + count, 2):
        # The larger are over the size up to which shared memory is copied.
        side = (6, 70)[seed // 2 % 2] if device != "reference" else 6
        own = types[seed // 4 % len(types)] if len(types) == 2 else types
        source, scope = Writer(seed, side, own).program(), {"np": np, "__name__": __name__}
        exec(source, scope)
        ours, theirs = arguments(seed, side, own), arguments(seed, side, own)
        try:
            assert_alike(scope["program"], ours, theirs, device)
        except Exception as error:
            pytest.fail(f"seed {seed}\n{source}\n{error!r}")
