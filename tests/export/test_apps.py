"""The targets `gles` and `metal`, inside gpu_app.c."""

import flopwise as fw
import pytest
from runners import HERE, RUNNERS

# Loops of unknown length are taken to be long, so it is run in small pieces.
STEP = """void step(int i, const float t[], inout float total, uniform int once, out float y) {
    for (int a = 0; a < once; a++) for (int b = 0; b < once; b++) for (int c = 0; c < once; c++)
        total += t[i];
    y = index();
}"""


@pytest.mark.parametrize("target", ["gles", "metal"])
def test_an_app(target, tmp_path):
    runner = RUNNERS[target]
    runner.require()
    source = fw.kernel(STEP).export(target, tmp_path, name="step")[1]
    assert ", 1024, true," in source.read_text()
    flags = [f"-DWITH_{target.upper()}", f"-I{tmp_path}"]
    assert runner.start(runner.build(tmp_path, [HERE / "gpu_app.c", source], flags)) == b"ok\n"
