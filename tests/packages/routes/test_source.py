"""The routes on which the user compiles flopwise. Each is a whole build."""

import os
import re
import subprocess
from pathlib import Path

from environments import fresh, runs_compiled
from programs import FETCHING_PROJECT, ROOT, compilers_used, promised_by, readme, shell


def test_pip_stops_with_the_command_that_installs_what_is_missing(tmp_path):
    hidden = "-DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON -DCMAKE_DISABLE_FIND_PACKAGE_PNG=ON"
    ran = subprocess.run(
        [fresh(tmp_path / "venv") / "bin/pip", "install", ROOT],
        env=os.environ | {"CMAKE_ARGS": f"{hidden} -DLLVM_CONFIG=/bin/false"},
        capture_output=True,
        text=True,
    )
    assert ran.returncode != 0
    assert re.findall(r"apt-get install (.*)", ran.stderr) == ["libhwy-dev libpng-dev llvm-19-dev"]
    assert "Building CXX" not in ran.stderr


def test_pip_installs_from_a_git_url(tmp_path):
    environment = fresh(tmp_path / "venv")
    # With these, ccache sees the same commands as in a build of the checkout.
    like_the_checkout = f"TMPDIR={tmp_path} CCACHE_BASEDIR={tmp_path} SKBUILD_BUILD_DIR=build"
    shell(f"{like_the_checkout} {environment}/bin/pip install --no-cache-dir git+file://{ROOT}")
    runs_compiled(environment)


def test_fetch_content_builds_and_runs(tmp_path):
    Path("main.cpp").write_text(readme("cpp"))
    Path("CMakeLists.txt").write_text(FETCHING_PROJECT)
    shell("cmake -B build -G Ninja -DFLOPWISE_OWN_LLVM=ON && cmake --build build --target user")
    assert shell("build/user").splitlines() == promised_by(readme("cpp"))
    assert compilers_used() == set(tmp_path.resolve().glob("build/**/libflopwise-llvm.so")) != set()
