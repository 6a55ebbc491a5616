"""Numbers that the command is given keep their digits, and names keep their meanings."""

import numpy as np
import pytest

T = 1_700_000_000_000_000_000


def column(text):
    return text.splitlines()[1:]


@pytest.mark.parametrize("first", [1_700_000_000, T])
def test_linspace_gives_different_values(flopwise, first):
    values = flopwise("run", "x - k", f"x=linspace:{first}:{first + 4}:5", f"k={first}")
    assert column(values) == list("01234")


def test_a_generator_refuses_steps_that_no_type_has(flopwise):
    assert "too small" in flopwise.refuses("run", "x", f"x=linspace:{T}:{T + 1}:3")
    assert len(set(column(flopwise("run", "x", "x=uniform:1700000000:1700000001:9")))) == 9


def test_a_list_is_float64_unless_that_would_change_it(flopwise):
    assert column(flopwise("run", "x - k", f"x=[{T},{T + 1}]", f"k={T}")) == ["0", "1"]
    assert column(flopwise("run", "x // k", "x=[5]", "k=0")) == ["inf"]
    assert column(flopwise("run", "int64(x) // k", "x=[5]", "k=0")) == ["0"]


def test_lists_and_columns_serve_bit_operations(flopwise, tmp_path):
    (tmp_path / "t.csv").write_text("q,mask\n12,1\n3,0\n")
    for inputs in ["t.csv"], ["q=[12,3]", "mask=[1,0]"]:
        found = flopwise("run", "a = (q & 4) != 0; b = where(~mask, 7, q >> 1)", *inputs)
        assert column(found) == ["1,6", "0,7"]
    assert column(flopwise("run", "a & b", "a=[12]", "b=[10]")) == ["8"]
    np.save("q", [1.5])
    assert "needs bools or integers, but this is float64" in flopwise.refuses(
        "run", "(q & 4) != 0", "q.npy"
    )


@pytest.mark.parametrize("name", ["pi", "inf"])
def test_a_column_does_not_lose_to_a_constant(flopwise, tmp_path, name):
    (tmp_path / "t.csv").write_text(f"x,{name}\n2,0.5\n")
    np.savez("t", **{"x": [2.0], name: [0.5]})
    for file in "t.csv", "t.npz":
        assert f"'{name}' is a constant" in flopwise.refuses("run", f"x * {name}", file)
        assert column(flopwise("run", f"f(x, {name}) = x * {name}", file)) == ["1"]
        assert float(column(flopwise("run", f"x * np.{name}", file))[0]) > 6


def test_a_race_fails_the_gate(flopwise):
    kernel = "void f(int g, inout int c[]) { int old = c[g]; c[g] = old + 1; }"
    report = flopwise("check", kernel, "g=[0,0]", "c=[0]", "--max-ulp", 9, status=1)
    assert "element 1 reads c[0]" in report and "race" in flopwise.errors
