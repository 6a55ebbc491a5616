import html
import itertools
import json
import os
import pty
import re
import shutil
import signal
import time
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

FIRST_RELEASE = Path(__file__).parent / "data/bench-0.1.0.json"
HOSTILE = "<img src=x onerror=\"document.title='taken'\"></pre></svg>&amp;"


def bench(flopwise, *arguments):
    return json.loads(flopwise("bench", *arguments, "--quick", "--json"))


def sizes_of(series):
    return [point["size"] for point in series["points"]]


def made_up(*gpu_times, **fields):
    def series(device, times):
        points = [
            {"size": 4096 << 2 * i, "seconds": taken, "bytes": 1e9} for i, taken in enumerate(times)
        ]
        return {"device": device, "points": points}

    study = {
        "title": HOSTILE,
        "kind": "map",
        "text": HOSTILE,
        "series": [series("cpu", [1, 2, 4, 8]), series("cuda:0", gpu_times)],
        "tuning": [{"device": "cuda:0", "size": 9, "variants": [{"name": HOSTILE, "seconds": 1}]}],
    }
    for point in study["series"][1]["points"]:
        point.update(fields)
    devices = [{"id": "cuda:0", "name": HOSTILE, "bandwidth": 4e9}]
    Path("saved.json").write_text(json.dumps({"format": 1, "devices": devices, "studies": [study]}))
    return "bench", "--from", "saved.json"


def test_a_kernel_is_timed_and_verified_with_and_without_transfers(flopwise, device):
    if device == "reference":
        assert "cpu and GPUs" in flopwise.refuses("bench", "x", "--device", device)
        return
    kernel = ["y = exp(-x) * k + z", "x=uniform:0:10", "k=4"]
    (study,) = bench(flopwise, *kernel, "--device", device, "--sizes", "1000,2^12")["studies"]
    on_gpu = [] if device == "cpu" else [(device, False), (device, True)]
    assert [(s["device"], s["transfers"]) for s in study["series"]] == [("cpu", False), *on_gpu]
    for series in study["series"]:
        assert sizes_of(series) == [1000, 4096]
        assert [point["bytes"] for point in series["points"]] == [12000, 49152]
        assert all(point["mismatched"] == 0 < point["seconds"] for point in series["points"])
    assert 0 < study["accuracy"][-1]["max_ulp"] < 8


@pytest.mark.parametrize(
    ("arguments", "sizes"),
    [
        (["void f(inout vec3 p) { p *= 2.0; }"], [100, 1000]),
        (["void f(out float y, inout float x) { x += 1; y = x; }"], [100, 1000]),
        (["float f() { return index(); }"], [100, 1000]),
        (["sum(x * y, axis=1)", "x=zeros:7,30", "y=zeros:30"], [90, 990]),
        (["float f(const float t[]) { return t[index()]; }", "t=zeros:50", "--shape", "50"], [50]),
    ],
)
def test_inputs_of_each_kind_are_brought_to_size(flopwise, arguments, sizes):
    results = bench(flopwise, *arguments, "--device", "cpu", "--sizes", "100,1000")
    assert sizes_of(results["studies"][0]["series"][0]) == sizes


def test_the_suites_have_their_plain_loops(flopwise):
    maps = bench(flopwise, "--suite", "maps", "--device", "cpu", "--sizes", "512")["studies"]
    assert [study["title"] for study in maps] == ["linear", "damped", "orbit"]
    assert all(study["series"][1]["method"] == "plain loop" for study in maps)
    (study,) = bench(flopwise, "--suite", "matmul", "--device", "cpu", "--sizes", "33")["studies"]
    timed = {series["method"] for series in study["series"] if series["points"]}
    assert timed >= {"naive", "transposed", "tiled", "plain loop", "parallel loop"}


def test_a_busy_machine_costs_sizes_and_no_device(flopwise):
    listing = json.loads(flopwise("devices", "--json"))
    gpus = [device["id"] for device in listing if ":" in device["id"]][:1]
    if not gpus:
        pytest.skip("there is no GPU")
    ours, theirs = pty.openpty()
    arguments = ["--suite", "maps", "--quick", "--json", "--sizes", "64,128", "--device", *gpus]
    process = flopwise.start("bench", *arguments, stderr=theirs)
    os.close(theirs)
    # Once it shows that the first study has begun, it is held up for all of that study's time.
    os.read(ours, 1)
    process.send_signal(signal.SIGSTOP)
    time.sleep(7)
    process.send_signal(signal.SIGCONT)
    for study in json.loads(process.communicate(timeout=120)[0])["studies"]:
        assert [series["device"] for series in study["series"]] == ["cpu", "cpu", *gpus, *gpus]
        assert all(sizes_of(series)[:1] == [64] for series in study["series"])


def test_a_verdict_needs_a_lead_that_lasts(flopwise):
    text = flopwise(*made_up(0.5, 3, 1, 1))
    assert "cuda:0 wins from 65,536 elements; at 262,144 it is 8x as fast as cpu" in text
    assert "25% of its bandwidth" in text
    assert "cuda:0 does not win" in flopwise(*made_up(0.5, 1, 1, 9))


def test_a_wrong_answer_wins_nothing_and_fails(flopwise):
    text = flopwise(*made_up(0.1, mismatched=0.5), status=1)
    assert "cuda:0 is WRONG in 50%" in text
    assert "wins" not in text


def test_a_device_that_disagrees_is_caught(flopwise, device):
    listing = json.loads(flopwise("devices", "--json"))
    if not any(d["id"] == device and d["backend"] == "gles" for d in listing):
        pytest.skip("it needs a device whose fused operations differ from the CPU's")
    chaos = "float f(float x) { for (int i = 0; i < 99; i++) x = fract(x*x*77.7 + x); return x; }"
    outputs = {flopwise("run", chaos, "x=uniform:0:1:9", "--device", d) for d in ("cpu", device)}
    arguments = ["bench", chaos, "--device", device, "--sizes", "1000", "--quick"]
    assert ("WRONG" in flopwise(*arguments, status=len(outputs) - 1)) == (len(outputs) == 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give a KERNEL"),
        (["--suite", "all"], "unknown suite"),
        (["x", "--sizes", "9:3"], "LEAST:MOST"),
        (["x", "--sizes", "0"], "from 1 to 2^40"),
        (["int f(int n) { return n; }"], "'n' has no value"),
    ],
)
def test_wrong_calls(flopwise, arguments, cause):
    assert cause in flopwise.refuses("bench", *arguments)


def test_saved_results_must_be_sound(flopwise):
    assert "not above 0" in flopwise.refuses(*made_up(0), status=1)
    for text, cause in [("{", "parse error"), ('{"format": 2, "studies": []}', "later flopwise")]:
        Path("saved.json").write_text(text)
        assert cause in flopwise.refuses("bench", "--from", "saved.json", status=1)


def verdict_of(flopwise, *arguments, **options):
    flopwise(*arguments, "--report", "report.html", **options)
    page = Path("report.html").read_text()
    [verdict] = re.findall(r'</h1>\s*<p class="verdict">(.*?)</p>', page)
    return html.unescape(verdict)


def test_the_report_opens_with_one_verdict(flopwise):
    wins = "cuda:0 wins from 65,536 elements, and ends 8x as fast as cpu."
    assert verdict_of(flopwise, *made_up(0.5, 3, 1, 1)) == wins
    assert verdict_of(flopwise, *made_up(0.5, 1, 1, 9)).startswith("Stay on cpu")
    assert "WRONG" in verdict_of(flopwise, *made_up(0.1, mismatched=0.5), status=1)
    assert verdict_of(flopwise, *made_up()).startswith("No GPU was timed")
    assert verdict_of(flopwise, "bench", "--from", FIRST_RELEASE).startswith("Stay on cpu")


@pytest.mark.parametrize(
    ("suite", "verdict"),
    [
        (
            "map",
            "vulkan:0 wins 2 of 3 problems, from 4,096 elements at best, and ends up to 4x as fast "
            "as cpu. With transfers it wins 1.",
        ),
        ("matmul", "vulkan:0 wins from a side of 4,096, and reaches 549.8 GFLOP/s at 4,096."),
    ],
)
def test_the_verdict_is_on_the_best_device_over_all_problems(flopwise, suite, verdict):
    def study(*times):
        ways = [("cpu", False), ("cuda:0", False), ("vulkan:0", False), ("vulkan:0", True)]
        series = [
            {"device": device, "transfers": moves, "points": [{"size": 4096, "seconds": taken}]}
            for (device, moves), taken in zip(ways, times, strict=True)
        ]
        return {"title": "a", "kind": suite, "series": series}

    studies = [study(1, 0.1, 0.5, 2), study(1, 2, 2, 3), study(1, 2, 0.25, 0.5)]
    Path("saved.json").write_text(json.dumps({"format": 1, "studies": studies}))
    assert verdict_of(flopwise, "bench", "--from", "saved.json") == verdict


@pytest.fixture
def page():
    chromium = shutil.which("chromium")
    if chromium is None:
        assert "chromium" not in os.environ.get("FLOPWISE_REQUIRE", "")
        pytest.skip("there is no chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page(offline=True)


def test_the_charts_are_legible_on_a_phone(flopwise, page):
    page.set_viewport_size({"width": 375, "height": 667})
    measure = """chart => [...chart.querySelectorAll(':not(.tip) > text')].map(text => [
        text.textContent, parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a,
        text.getBoundingClientRect().toJSON()])"""
    for arguments in made_up(0.5, 3, 1, 1), ("bench", "--from", FIRST_RELEASE):
        flopwise(*arguments, "--report", "report.html")
        page.goto(Path("report.html").resolve().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        assert page.locator(".verdict").bounding_box()["y"] < 150
        charts = page.locator("svg").all()
        assert len(charts) >= 3
        for chart in charts:
            frame = chart.bounding_box()
            texts = chart.evaluate(measure)
            for text, pixels, box in texts:
                assert pixels >= 12, text
                assert frame["x"] - 1 <= box["left"], text
                assert box["right"] <= frame["x"] + frame["width"] + 1, text
            for (first, _, a), (second, _, b) in itertools.combinations(texts, 2):
                across = min(a["right"], b["right"]) - max(a["left"], b["left"])
                down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
                assert min(across, down) < 1, (first, second)


def test_the_report_in_a_browser(flopwise, page):
    flopwise(*made_up(0.5, 3, 1, 1), "--report", "report.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path("report.html").resolve().as_uri())
    assert len(requests) == 1
    assert page.title() == "flopwise bench"
    assert page.locator("img").count() == 0
    assert page.locator("pre").inner_text() == HOSTILE
    assert page.locator("td", has_text=HOSTILE).count() == 1

    chart = page.locator("svg").first
    mark = chart.locator(".mark").nth(2)
    ring, target = (
        shape.bounding_box() for shape in (chart.locator(".crossover"), mark.locator("circle"))
    )
    assert ring["x"] == pytest.approx(target["x"], abs=2)
    assert not mark.locator(".tip").is_visible()
    mark.locator("circle").hover()
    assert mark.locator(".tip").is_visible()
    assert mark.text_content() == "cuda:0, 65,536: 1.00 s, 4x"

    def brightness(selector, name):
        colour = page.eval_on_selector(selector, f"e => getComputedStyle(e).{name}")
        return sum(map(int, colour[4:-1].split(","))) / 765

    for scheme, sign in [("light", 1), ("dark", -1)]:
        page.emulate_media(color_scheme=scheme)
        assert sign * (brightness("body", "backgroundColor") - brightness("p", "color")) > 0.7
        assert sign * (brightness(".paper", "fill") - brightness("text", "fill")) > 0.7


def test_figures_from_the_first_release_read_as_they_did(flopwise):
    expected = FIRST_RELEASE.with_suffix(".txt").read_text()
    assert flopwise("bench", "--from", FIRST_RELEASE) == expected
