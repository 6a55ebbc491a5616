"""Short integer expressions that use each value twice. Optimisers take those for idioms, such as a
saturating subtraction, which drivers seldom test."""

import os
import random

import flopwise as fw
import numpy as np
import pytest

DTYPES = {"long": np.int64, "ulong": np.uint64, "int": np.int32, "uint": np.uint32}
OPERATORS = ["+", "-", "+", "-", "&", "&", "|", "^", "*", "/", "%", "<<", ">>"]
EDGES = [0, 1, 2, 3, 6, 9, 31, 127, 128, 255, 2**31, 2**32 - 1, 2**32, 2**32 + 1, 2**62, 2**63]
COUNT = 24


def expression(choose, kind, names, depth):
    def part():
        return expression(choose, kind, names, choose.randrange(depth))

    def test():
        return f"{part()} {choose.choice(['<', '<=', '>', '==', '!=', '!='])} {part()}"

    if depth == 0:
        return choose.choice([*names, *names, f"{kind}({choose.choice([0, 0, 1, 1, -1, 2])})"])
    return choose.choice(
        [
            *[lambda: f"({part()} {choose.choice(OPERATORS)} {part()})"] * 5,
            *[lambda: f"({test()} ? {part()} : {part()})"] * 3,
            lambda: f"({part()} {choose.choice('+-&')} {kind}({test()}))",
            lambda: f"({part()} & {kind}(1))",
            lambda: f"{choose.choice(['min', 'max'])}({part()}, {part()})",
            lambda: f"{choose.choice(['-', '~', 'abs'])}({part()})".join("()"),
            lambda: f"{kind}({choose.choice(['int', 'uint', 'int8', 'uint16'])}({part()}))",
        ]
    )()


def differences(seed, device, kinds):
    """The expressions to which the device gives another value than the interpreter."""
    choose = random.Random(seed)
    kind = choose.choice(kinds)
    texts = [
        expression(choose, kind, choose.choice(["a", "ab", "ab"]), choose.randint(2, 4))
        for _ in range(COUNT)
    ]
    body = "".join(f"y[{i}] = {text};" for i, text in enumerate(texts))
    text = f"void f({kind} a, {kind} b, out {kind} y[{COUNT}]) {{ {body} }}"
    edges = np.array([sign * x % 2**64 for x in EDGES for sign in (1, -1)], np.uint64)
    inputs = [x.ravel().astype(DTYPES[kind]) for x in np.meshgrid(edges, edges)]
    got, expected = (fw.kernel(text, where)(*inputs) for where in (device, "reference"))
    return [texts[i] for i in np.flatnonzero((got != expected).any(axis=0))]


def test_random_idioms_agree_with_the_interpreter(device):
    if device == "reference":
        pytest.skip("it is the interpreter")
    kinds = ["int", "uint"] if device.startswith("gles") else [*DTYPES, "long", "ulong"]
    # NVIDIA's Vulkan gets one of each of these wrong, unless it is stopped.
    for seed in (617, 200254, 200459) if device.startswith("vulkan") else ():
        assert differences(seed, device, ["long", "long", "ulong"]) == [], f"seed {seed}"
    for seed in range(int(os.environ.get("FLOPWISE_FORMULAS", 6))):
        assert differences(seed, device, kinds) == [], f"seed {seed}"
