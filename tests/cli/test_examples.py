"""Each example, on each device, against an answer worked out without flopwise."""

import math
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAM

EXAMPLES = Path(__file__).parents[2] / "examples"
RANDOM = np.random.default_rng(7)


def uniform(low, high, *shape):
    """Float64 values that a float32 holds exactly."""
    return RANDOM.uniform(low, high, shape).astype(np.float32).astype(np.float64)


@pytest.fixture
def run(flopwise, device):
    def run_example(name, *options, **inputs):
        arguments = []
        for key, value in inputs.items():
            if isinstance(value, np.ndarray):
                np.save(key, value.astype(np.float32))
            arguments.append(
                f"{key}={key}.npy" if isinstance(value, np.ndarray) else f"{key}={value}"
            )
        text = flopwise("run", EXAMPLES / f"{name}.fw", *arguments, *options, "--device", device)
        return np.genfromtxt(text.splitlines(), delimiter=",", skip_header=1, ndmin=2)

    return run_example


@pytest.fixture
def scatters(device):
    if device.startswith("gles"):
        pytest.skip("the device cannot scatter")


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.fw")), ids=lambda path: path.stem)
def test_the_command_in_its_header_works(flopwise, path):
    command = shlex.split(re.search(r"flopwise (run .*)", path.read_text())[1])
    assert flopwise("run", path, *command[2:]).count("\n") > 1 or Path(command[-1]).exists()
    assert not flopwise.errors


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.fw")), ids=lambda path: path.stem)
def test_reproducible_has_the_references_bytes(flopwise, device, path):
    command = re.search(r"flopwise run \S+ (.*?)( -o .*)?\n", path.read_text())[1]
    smaller = {"800,1200": "30,40", "400,600": "40,60", "1e7": "5000", "1000,4": "100,4"}
    for large, small in smaller.items():
        command = command.replace(large, small)
    options = ["--precision", "reproducible"]
    if "{" not in path.read_text():
        options += ["--dtype", "float32"]

    def on(where, threads=""):
        arguments = ("run", path, *shlex.split(command), *options, "--device", where)
        return flopwise(*arguments, env={"FLOPWISE_THREADS": threads}, status=status)

    status = 2 if "atomicAdd" in path.read_text() else 0
    # The shortest digits that read back exactly are as good as the bytes.
    assert on(device) == on("reference", threads="1")
    assert not status or "no atomics on floats" in flopwise.errors


def call_price(spot, strike, years, rate, vol):
    def cdf(x):
        return 0.5 * math.erfc(-x / math.sqrt(2))

    d1 = (math.log(spot / strike) + (rate + vol**2 / 2) * years) / (vol * math.sqrt(years))
    return spot * cdf(d1) - strike * math.exp(-rate * years) * cdf(d1 - vol * math.sqrt(years))


def test_black_scholes(run):
    spot = np.append(uniform(50, 150, 99), 42)
    got = run("black_scholes", spot=spot, strike=40, years=0.5, rate=0.1, vol=0.2)
    np.testing.assert_allclose(
        got[:, 0], [call_price(s, 40, 0.5, 0.1, 0.2) for s in spot], rtol=2e-6
    )
    # The worked example in Hull's Options, Futures, and Other Derivatives.
    np.testing.assert_allclose(got[-1], [4.76, 0.81], atol=0.005)


def test_monte_carlo(run):
    market = {"spot": 100, "strike": 100, "years": 0.5, "rate": 0.03, "vol": 0.2}
    [[price, error]] = run("monte_carlo", "--shape", "1e5", "--dtype", "float32", seed=1, **market)
    assert abs(price - call_price(**market)) < 4 * error
    z = RANDOM.standard_normal(10**6)
    payoffs = math.exp(-0.015) * np.maximum(100 * np.exp(0.005 + 0.2 * 0.5**0.5 * z) - 100, 0)
    assert error == pytest.approx(payoffs.std() / 1e5**0.5, rel=0.02)


def test_greeks(run):
    spot, years, rate, vol = uniform(80, 120, 50), 0.5, 0.03, 0.2
    d1 = (np.log(spot / 100) + (rate + vol**2 / 2) * years) / (vol * years**0.5)
    density = np.exp(-(d1**2) / 2) / math.tau**0.5
    below = np.vectorize(lambda x: math.erfc(-x / 2**0.5) / 2)
    owed = 100 * math.exp(-rate * years) * below(d1 - vol * years**0.5)
    expected = [
        spot * below(d1) - owed,
        below(d1),
        density / (spot * vol * years**0.5),
        spot * density * years**0.5,
        -spot * density * vol / (2 * years**0.5) - rate * owed,
    ]
    found = run("greeks", spot=spot, strike=100, years=years, rate=rate, vol=vol)
    np.testing.assert_allclose(found.T, expected, rtol=1e-4)


def test_haversine(run):
    places = {name: uniform(-60, 60, 100) for name in ("lat1", "lon1", "lat2", "lon2")}
    a, b, c, d = np.radians(list(places.values()))
    angle = np.arccos(np.sin(a) * np.sin(c) + np.cos(a) * np.cos(c) * np.cos(d - b))
    np.testing.assert_allclose(run("haversine", **places)[:, 0], 6371 * angle, rtol=2e-6)


def test_ndvi(run):
    nir, red = uniform(-0.1, 1, 500), uniform(-0.1, 1, 500)
    exact = np.where((nir > 0) & (red > 0), 127 * (nir - red) / (nir + red) + 128, 0)
    np.testing.assert_array_equal(run("ndvi", nir=nir, red=red)[:, 0], np.floor(exact))


def test_mandelbrot(run):
    rows, columns = np.indices((32, 48))
    c = (columns + 1j * rows) / 16 - (2.1 + 1j)
    z, steps = np.zeros_like(c), np.zeros(c.shape)
    for _ in range(20):
        steps += abs(z) <= 2
        z = np.where(abs(z) <= 2, z * z + c, z)
    expected = np.where(steps == 20, 0, np.floor(255 * np.sqrt(steps / 20)))
    np.testing.assert_array_equal(
        run("mandelbrot", "--shape", "32,48", limit=20)[:, 0], expected.ravel()
    )


def test_heat(flopwise, device):
    u = np.zeros((48, 48))
    u[24, 12] = 1000
    for _ in range(1000):
        p = np.pad(u, 1, mode="edge")
        u += 0.2 * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u)
    program = Path(PROGRAM).with_name("example_heat")
    row = subprocess.check_output([program, EXAMPLES / "heat.fw", device], env=flopwise.environment)
    np.testing.assert_allclose(np.array(row.split(), float), u[24], rtol=2e-5)


def test_particles(flopwise, device):
    height, speed, bounces = 1, 0, 0
    for _ in range(100):
        speed -= 0.0981
        height += speed / 100
        if height < 0 and speed < 0:
            speed, bounces = -0.8 * speed, bounces + 1
    last = subprocess.check_output(
        [Path(PROGRAM).with_name("example_particles"), device], env=flopwise.environment
    )
    np.testing.assert_allclose(np.array(last.split(), float), [1, height, 2, bounces], rtol=2e-5)


def test_ray_marcher(run):
    pixels = run("ray_marcher", "--shape", "21,31", iTime=0).reshape(21, 31, 4)
    # The middle ray meets the ball where its normal points at the eye.
    lit = np.dot([0, 1, 4], [2, 3, 1]) / math.sqrt(17 * 14)
    np.testing.assert_allclose(
        pixels[10, 15, :3] ** 2.2, np.array([0.9, 0.25, 0.15]) * (0.2 + lit), rtol=2e-3
    )
    np.testing.assert_allclose(pixels[0, 0] ** 2.2, [0.6, 0.75, 0.95, 1], rtol=2e-3)


def test_nbody(run):
    bodies = uniform(0, 1, 150, 4)
    d = bodies[None, :, :3] - bodies[:, None, :3]
    pulls = d * (bodies[:, 3] / ((d**2).sum(2) + 0.1**2) ** 1.5)[..., None]
    got = run("nbody", body=bodies, others=bodies, softening=0.1)
    np.testing.assert_allclose(got, pulls.sum(1), atol=2e-6 * abs(pulls).sum(1).max())


@pytest.mark.usefixtures("scatters")
def test_histogram(run):
    x, weight = uniform(-1, 3, 10000), np.floor(uniform(0, 9, 10000))
    got = run("histogram", x=x, weight=weight, low=0, high=2, bins="zeros:16")
    np.testing.assert_array_equal(got[:, 0], np.histogram(x, 16, (0, 2), weights=weight)[0])


def test_softmax(run):
    x = uniform(500, 510, 5, 300)
    expected = np.exp(x - np.logaddexp.reduce(x, axis=1, keepdims=True))
    np.testing.assert_allclose(run("softmax", x=x)[:, 0], expected.ravel(), rtol=1e-6)


@pytest.mark.usefixtures("scatters")
def test_kmeans(run):
    points, centres = np.floor(uniform(0, 99, 2000, 3)), np.floor(uniform(0, 99, 5, 3))
    labels = ((points[:, None] - centres) ** 2).sum(2).argmin(1)
    got = run("kmeans", point=points, centres=centres, sums="zeros:5,4")
    np.testing.assert_array_equal(got[:, 0], labels)
    sums = [[*points[labels == k].sum(0), (labels == k).sum()] for k in range(5)]
    np.testing.assert_array_equal(got[:5, 1:], sums)


def test_rk4(run):
    mu = np.append(0, uniform(0, 2, 20))
    got = run("rk4", mu=mu, dt=0.01, steps=200)
    np.testing.assert_allclose(got[0], [2 * math.cos(2), -2 * math.sin(2)], atol=1e-5)

    def slope(s):
        return np.array([s[1], mu * (1 - s[0] ** 2) * s[1] - s[0]])

    # The midpoint method, with far shorter steps.
    s = np.array([2 + 0 * mu, 0 * mu])
    for _ in range(4000):
        s = s + 5e-4 * slope(s + 2.5e-4 * slope(s))
    np.testing.assert_allclose(got, s.T, atol=2e-5)
