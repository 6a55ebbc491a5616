"""Exported code gives the reference's results, on every target.

Each runner takes the three workloads and a sample of the rest, or with FLOPWISE_THOROUGH, all.
"""

import os
from dataclasses import replace

import cases
import pytest
from arena import Arena
from cases import IS_THOROUGH
from runners import RIVALS, RUNNERS, InBrowser

PROGRAMS = int(os.environ.get("FLOPWISE_RANDOM_PROGRAMS", 225 if IS_THOROUGH else 0))
FORMULAS = int(os.environ.get("FLOPWISE_FORMULAS", 200 if IS_THOROUGH else 12))
EVERY_RUNNER = RUNNERS | RIVALS
WORKLOADS = cases.workloads()
FEATURES = cases.reductions() + cases.views() + cases.types() + cases.failures()
SPECIAL = next(case for case in FEATURES if case.title == "special values")
EXAMPLES = cases.examples()


def runner_named(name, request):
    runner = EVERY_RUNNER[name]
    if isinstance(runner, InBrowser):
        return replace(runner, page=request.getfixturevalue("page"))
    runner.require()
    return runner


def expect_agreement(runner, chosen, folder):
    arena = Arena([case for case in chosen if set(case.needs) <= set(runner.features)])
    faults = arena.faults(runner(arena, folder))
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("name", [*RUNNERS, "gcc-sanitized"])
def test_a_sample(name, request, tmp_path):
    runner, turn = runner_named(name, request), list(EVERY_RUNNER).index(name)
    light = [case for case in EXAMPLES if case.title != "ray_marcher"]
    program = cases.random_case(5 * turn + (0, 1, 4)[turn % 3], "scatter" in runner.features)
    chosen = [*WORKLOADS, SPECIAL, *FEATURES[turn::12], light[2 * turn], program]
    expect_agreement(runner, chosen, tmp_path)


@pytest.mark.skipif(not IS_THOROUGH, reason="set FLOPWISE_THOROUGH")
@pytest.mark.parametrize("name", EVERY_RUNNER)
@pytest.mark.parametrize("kind", ["features", "examples"])
def test_all(name, kind, request, tmp_path):
    chosen = FEATURES if kind == "features" else WORKLOADS + EXAMPLES
    expect_agreement(runner_named(name, request), chosen, tmp_path)


@pytest.mark.parametrize("name", RUNNERS)
@pytest.mark.parametrize("first", range(0, PROGRAMS, 25))
def test_random_programs(name, first, request, tmp_path):
    runner = runner_named(name, request)
    numbers = range(first, min(first + 25, PROGRAMS))
    chosen = [cases.random_case(number, "scatter" in runner.features) for number in numbers]
    expect_agreement(runner, chosen, tmp_path)


def test_random_formulas(request, tmp_path):
    chosen = [cases.random_formula(seed) for seed in range(FORMULAS)]
    assert sum("by" in "".join(case.shapes) for case in chosen) > len(chosen) / 2
    expect_agreement(runner_named("gcc-sanitized", request), chosen, tmp_path)
