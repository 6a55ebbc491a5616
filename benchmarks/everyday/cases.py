"""Seeded NumPy expressions of everyday kinds, in shapes and layouts that nobody chose."""

import math
import random
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]

LINE = 64
MAPS = (
    "{a} + {b}",
    "{a} * {b} + 1",
    "np.maximum({a}, {b})",
    "np.exp(-{a}) * {b}",
    "{a} / ({b} + 1)",
)


@dataclass(frozen=True)
class Case:
    #: It means the same to flopwise, and to any library that is called `np`.
    text: str
    #: Of each input, which is dense: the text takes the views.
    shapes: dict[str, Shape]
    dtype: str
    #: The part of each input that it reads, and its arithmetic if that could be the limit.
    views: list[str]
    operations: int

    def function(self, library: Any) -> Any:
        return eval(f"lambda {', '.join(self.shapes)}: {self.text}", {"np": library})

    def inputs(self, library: Any = np) -> dict[str, NDArray[Any]]:
        numbers = library.random.default_rng(1)
        scale = 1 if self.dtype.startswith("float") else 4
        return {
            name: (scale * numbers.random(shape, np.float32)).astype(self.dtype)
            for name, shape in self.shapes.items()
        }

    def bytes_read(self, inputs: dict[str, NDArray[Any]]) -> int:
        """Memory moves in whole lines, so a gap that is shorter than one counts too."""
        total = 0
        for view in (eval(text, {}, inputs) for text in self.views):
            run, runs = view.itemsize, 1
            for stride, length in sorted(zip(view.strides, view.shape, strict=True)):
                if runs == 1 and stride - run < LINE:
                    run += (length - 1) * stride
                else:
                    runs *= length
            total += run * runs
        return total

    def title(self) -> str:
        shapes = ", ".join("x".join(map(str, shape)) for shape in self.shapes.values())
        return f"{self.text} on {self.dtype} {shapes}"


class Drawer:
    """Makes one case of about that many elements."""

    def __init__(self, choose: random.Random, elements: int) -> None:
        self.choose, self.elements = choose, elements
        self.dtype = choose.choice(["float32"] * 5 + ["float64"] * 2 + ["uint8", "int32"])
        self.shapes: dict[str, Shape] = {}
        self.views: list[str] = []
        self.operations = 0

    def case(self) -> Case:
        kinds = [self.map] * 3 + [self.reduction] * 3 + [self.product] * 2
        text = self.choose.choice([*kinds, self.stencil, self.normalised, self.pairs])()
        return Case(text, self.shapes, self.dtype, self.views, self.operations)

    def length(self) -> int:
        return self.choose.choice([2, 3, 4, 8, 100, self.choose.randrange(5, 2000, 2)])

    def shape(self, *ranks: int) -> Shape:
        """One axis is as long as the others leave room for."""
        while True:
            lengths = [self.length() for _ in range(self.choose.choice(ranks) - 1)]
            if math.prod(lengths) * 8 <= self.elements:
                lengths.insert(
                    self.choose.randint(0, len(lengths)), self.elements // math.prod(lengths)
                )
                return tuple(lengths)

    def add(self, shape: Shape, view: str = "") -> str:
        name = "abc"[len(self.shapes)]
        self.shapes[name] = shape
        self.views.append(name + view)
        return name + view + ("" if self.dtype.startswith("float") else ".astype(np.float32)")

    def operand(self, shape: Shape, may_broadcast: bool = False) -> str:
        """A new input, seen in that shape."""
        layout = self.choose.choice(["dense"] * 4 + ["transposed", "stepped", "interior", "field"])
        if may_broadcast and len(shape) > 1 and self.choose.random() < 0.5:
            lost = self.choose.sample(range(len(shape)), self.choose.randint(1, len(shape) - 1))
            shape, layout = tuple(1 if i in lost else n for i, n in enumerate(shape)), "dense"
        axis, fields = self.choose.randrange(len(shape)), self.choose.choice([2, 3, 4])
        match layout:
            case "transposed" if len(shape) > 1:
                return self.add(shape[::-1], ".T")
            case "stepped":
                wider = (*shape[:axis], 2 * shape[axis], *shape[axis + 1 :])
                return self.add(wider, f"[{':, ' * axis}::2]")
            case "interior":
                return self.add(
                    tuple(n + 2 for n in shape), f"[{', '.join(['1:-1'] * len(shape))}]"
                )
            case "field":
                return self.add((*shape, fields), "[..., 1]")
            case _:
                return self.add(shape)

    def map(self, shape: Shape = ()) -> str:
        shape = shape or self.shape(1, 2, 2, 3, 4)
        return self.choose.choice(MAPS).format(a=self.operand(shape), b=self.operand(shape, True))

    def reduction(self) -> str:
        shape = self.shape(1, 2, 2, 2, 3)
        name = self.choose.choice(["sum", "sum", "mean", "max", "argmax", "std"])
        # A place among values that were rounded could go either way.
        is_plain = name == "argmax" or self.choose.random() < 0.6
        terms = self.operand(shape) if is_plain else self.map(shape)
        return f"np.{name}({terms}, axis={self.choose.choice([None, *range(len(shape)), -1])})"

    def stencil(self) -> str:
        shape = self.shape(1, 2, 3)
        name = self.add(shape)
        front = ":, " * self.choose.choice([i for i, n in enumerate(shape) if n > 2])
        return f"{name}[{front}2:] - 2 * {name}[{front}1:-1] + {name}[{front}:-2]"

    def normalised(self) -> str:
        shape = self.shape(2, 2, 3)
        x, along = self.operand(shape), f"axis={self.choose.randrange(len(shape))}, keepdims=True"
        return self.choose.choice(
            [f"{x} - np.mean({x}, {along})", f"{x} / (np.max({x}, {along}) + 1)"]
        )

    def pairs(self) -> str:
        width, few = self.choose.choice([2, 3, 4, 8]), self.choose.choice([8, 100, 1001])
        many = self.elements // few
        self.operations = 2 * many * few * width
        points, centres = self.add((many, width), "[:, None]"), self.add((few, width))
        return f"np.sum(({points} - {centres}) ** 2, axis=-1)"

    def product(self) -> str:
        self.dtype = self.choose.choice(["float32", "float32", "float64"])
        short, other = self.length(), self.length()
        long = self.elements // max(short, other)
        tiny = self.choose.choice([2, 3, 4, 8])
        batch = (self.elements // tiny**2, tiny, tiny)
        left, right = self.choose.choice(
            [
                ((long, short), (short,)),
                ((short, long), (long,)),
                ((long,), (long, short)),
                ((short,), (short, long)),
                ((short, long), (long, other)),
                ((long, short), (short, other)),
                (batch, batch),
            ]
        )
        self.operations = 2 * math.prod(left) * (right[-1] if len(right) > 1 else 1)
        return " @ ".join(
            self.add(shape[::-1], ".T")
            if len(shape) == 2 and self.choose.random() < 0.25
            else self.add(shape)
            for shape in (left, right)
        )


def draw(seed: int, number: int, elements: int) -> Case:
    return Drawer(random.Random(f"{seed} {number}"), elements).case()
