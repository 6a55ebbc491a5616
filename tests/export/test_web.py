"""What the target `web` promises beyond its results, and the example page."""

import os
import re

import flopwise as fw
import pytest
from cases import ROOT
from runners import RUNNERS, run

BACKENDS = ["webgpu", "webgl2"]
KERNELS = {
    "scale": "void f(vec2 x, uniform int a, out vec2 y, out int i) { y = a * x; i = index(); }",
    "total": "s = sum(y)",
    "pick": "float f(int i, const float t[]) { return t[i]; }",
}
# Gives a script `create`, with one for each kernel, and `failure`, the message of a call.
FRAME = """async (backend) => {
    const create = async (name, device) =>
        (await import(new URL(`${name}.js`, location))).default({ backend, device });
    const failure = (promise) => promise.then(() => "it did not fail", (error) => error.message);
    %s
}"""


@pytest.fixture
def script(page, tmp_path):
    for name, text in KERNELS.items():
        fw.kernel(text).export("web", tmp_path, name=name)
    page.visit(tmp_path)
    return lambda backend, body: page.evaluate(FRAME % body, backend)


@pytest.mark.parametrize("backend", BACKENDS)
def test_data_stays_on_the_gpu_from_kernel_to_kernel(script, backend):
    body = """const scale = await create("scale"), total = await create("total", scale.device);
        const x = await scale.upload(Float32Array.of(1, 2, 3, 4, 5, 6));
        const all = await Promise.all([1, 2, 3].map(async (a) => {
            const { y } = await scale.run({ x, a }, { keep: true });
            return [(await total.run({ y })).s[0], ...(await y.read(4, 5))];
        }));
        return [scale.backend, all];"""
    assert script(backend, body) == [backend, [[21, 5], [42, 10], [63, 15]]]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_bad_call_names_its_cause_and_the_next_works(script, backend):
    causes = {
        "k.run({ a: 1 })": "'x' is missing",
        "k.run({ x })": "'a' is missing",
        "k.run({ x, a: 1, b: 2 })": "there is no input 'b'",
        "k.run({ x: 2, a: 1 })": "export with --uniform x",
        "k.run({ x: new Float64Array(4), a: 1 })": "'x' must be a Float32Array",
        "k.run({ x, a: 1.5 })": "cannot hold 1.5",
        "k.run({ x, a: 2 ** 31 })": "cannot hold 2147483648",
        "k.run({ x: x.subarray(1), a: 1 })": "'x' has 3 numbers, and must have 2",
        "k.run({ x, a: 1 }, { out: { y: x } })": "'y', which overlaps 'x'",
        "k.run({ x: gone, a: 1 })": "'x' has been destroyed",
        "pick.run({ i: Int32Array.of(0), t: await k.upload(x) })": "'t' is on another device",
        "pick.run({ i: Int32Array.of(0, 4), t: x })": "out of range",
    }
    body = f"""const k = await create("scale"), pick = await create("pick");
        const x = Float32Array.of(1, 2, 3, 4), gone = await k.upload(x);
        gone.destroy();
        const messages = [{", ".join(f"await failure({call})" for call in causes)}];
        return [...messages, (await pick.run({{ i: Int32Array.of(3), t: x }})).result[0]];"""
    *messages, result = script(backend, body)
    assert [cause in own or own for cause, own in zip(causes.values(), messages, strict=True)] == [
        True
    ] * len(causes)
    assert result == 4


def test_work_is_split_to_fit_the_limits(script):
    """The device tells smaller limits than it has, and a spy holds the module to them."""
    body = """const device = await (await navigator.gpu.requestAdapter()).requestDevice();
        const limits = { maxBufferSize: 65536, maxStorageBufferBindingSize: 65536 };
        Object.defineProperty(device, "limits", { value: limits });
        const sizes = [], createBuffer = device.createBuffer.bind(device);
        device.createBuffer = (own) => (sizes.push(own.size), createBuffer(own));
        const k = await create("scale", device), x = new Float32Array(100002).map((_, i) => i);
        const { y, i } = await k.run({ x, a: 3 });
        const kept = await k.run({ x: await k.upload(x.subarray(0, 12002)), a: 3 }, { keep: true });
        const isRight = (y, i) => y.every((v, j) => v === 3 * j) && i.every((v, j) => v === j);
        return [y.length, isRight(y, i), isRight(await kept.y.read(), await kept.i.read()),
                Math.max(...sizes) <= 65536,
                await failure((await create("total", device)).run({ y: x }))];"""
    *facts, refusal = script("webgpu", body)
    assert facts == [100002, True, True, True]
    assert "WebGPU's limit here is 65536" in refusal


def test_webgl2_splits_a_long_array(script):
    body = """const x = new Float32Array(2 * 1800001).map((_, i) => i);
        const { y, i } = await (await create("scale")).run({ x, a: 2 });
        return [i.length, y.every((v, j) => v === 2 * j) && i.every((v, j) => v === j)];"""
    assert script("webgl2", body) == [1800001, True]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_lost_device_is_reported(script, backend):
    body = """const k = await create("scale");
        const call = () => k.run({ x: Float32Array.of(1, 2), a: 1 });
        await call();
        if (backend === "webgpu") k.device.destroy();
        else k.device.getExtension("WEBGL_lose_context").loseContext();
        return [await failure(call()), typeof (await k.lost), await failure(call())];"""
    before, reason, after = script(backend, body)
    assert "the GPU was lost" in before
    assert "the GPU was lost" in after
    assert reason == "string"


def test_zeros_from_a_gpu_that_has_died_unannounced_are_no_result(script):
    body = """const k = await create("scale");
        k.device.getBufferSubData = (target, offset, values) => values.fill(0);
        return failure(k.run({ x: Float32Array.of(1, 2), a: 1 }));"""
    assert "the GPU was lost" in script("webgl2", body)


def test_auto_takes_webgl2_where_there_is_no_webgpu(script, tmp_path):
    with pytest.warns(match="needs WebGPU"):
        fw.kernel("void f(int i, inout int t[]) { t[i] += 1; }").export(
            "web", tmp_path, name="count"
        )
    body = """const first = (await create("scale")).backend;
        Object.defineProperty(navigator, "gpu", { value: undefined });
        return [first, (await create("scale")).backend, await failure(create("count"))];"""
    first, second, refusal = script("auto", body)
    assert (first, second) == ("webgpu", "webgl2")
    assert "there is no WebGPU here; and WebGL2 cannot scatter" in refusal


def test_the_example_page(page, tmp_path):
    RUNNERS["wasm"].require()
    run(
        ROOT / "examples/web/build", tmp_path / "index.html", env=os.environ | {"CLANG": "clang-19"}
    )
    page.set_viewport_size({"width": 320, "height": 640})
    page.visit(tmp_path, "index.html?sizes=2")
    for backend in ("WebGPU", "WebGL2"):
        page.select_option("select", label=backend)
        page.click("button")
        page.wait_for_selector("button:enabled", timeout=120_000)
        assert page.inner_text("#status") == f"Done, with {backend}."
        assert page.locator("circle").count() == 3 * 2 * 2
        # Each of orbit's 100 steps may add half a place.
        for text, most in zip(page.locator(".errors").all_inner_texts(), (1, 4, 60), strict=True):
            errors = [float(number) for number in re.findall(r"PU ([^,]+)", text)]
            assert len(errors) == 2
            assert all(0 < error <= most for error in errors), text
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
