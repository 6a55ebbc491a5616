"""What a kernel tells of itself."""

import html
import inspect
import pydoc

import flopwise as fw
import numpy as np
import pytest

TEXT = """struct P { float x; int n; };
float f(inout P p, float k) { p.x += k; return p.n < 0 ? 1 : k; }"""


def test_repr_signature_and_help_show_the_parameters():
    kernel = fw.kernel("s = a + b; _t = a; d = a - b", "cpu")
    assert repr(kernel) == "<flopwise.Kernel (a, b) -> s, d, on cpu, precise>"
    assert str(inspect.signature(kernel)) == "(a, b, *, out=None, shape=None)"
    assert "(a, b" in pydoc.render_doc(kernel, renderer=pydoc.plaintext)


def test_outputs_chooses_among_the_assigned_names():
    text = "t = 2 * x; _u = t + 1; y = t * t"
    assert fw.kernel(text, outputs=["y", "_u"])(3) == (36, 7)
    with pytest.raises(fw.Error, match="'z'"):
        fw.kernel(text, outputs=["z"])


@pytest.mark.parametrize("text", [TEXT, "exp(x) * 1j", lambda x, i: x[i] + 1])
def test_emit_gives_source_for_a_device_that_is_not_here(text):
    kernel = fw.kernel(text)
    assert "__global__" in kernel.emit("cuda") and "metal_stdlib" in repr(kernel.emit("metal"))
    with pytest.raises(fw.ArgumentError, match="the targets are llvm"):
        kernel.emit("fortran")


def test_explain_and_bench_change_no_array():
    kernel, given = fw.kernel(TEXT, "cpu"), np.zeros(100, [("x", "f4"), ("n", "i4")])
    told = kernel.explain(given, k=1)
    assert told.startswith("device:  cpu") and "p.x: float32" in told
    found = fw.bench(kernel, given, k=1, devices=["cpu"], sizes=[1000, 64])
    assert not given["x"].any()
    (series,) = found.figures["studies"][0]["series"]
    assert [(point["size"], point["mismatched"]) for point in series["points"]] == [
        (64, 0),
        (1000, 0),
    ]
    assert "1,000" in repr(found)
    # The kernel's text is in the page, which is in an attribute.
    assert "p.n < 0" in html.unescape(found.html) and found.html in html.unescape(
        found._repr_html_()
    )
    assert (
        "p.n < 0" not in found.html and "<" not in found._repr_html_().removesuffix("</iframe>")[1:]
    )
    assert "&lt;" in kernel.emit("cuda")._repr_html_()


def test_bench_takes_python_kernels_on_every_gpu(device):
    if device == "reference":
        pytest.skip("it is not timed")
    kernel = fw.kernel(lambda z, k=2: z * k)
    found = fw.bench(
        kernel, fw.array(np.ones(10, np.complex64), device), devices=device, sizes=[100]
    )
    every = found.figures["studies"][0]["series"]
    assert {series["device"] for series in every} == {"cpu", device}
    assert all(series["points"][0]["mismatched"] == 0 for series in every)
