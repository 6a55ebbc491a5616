"""Programs outside the checkout, against the prefix in FLOPWISE_PREFIX. The README's and the
manuals' whole programs are among them, and each says in a comment what it prints."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PREFIX = Path(os.environ["FLOPWISE_PREFIX"])
CMAKE_PROJECT = """cmake_minimum_required(VERSION 3.25)
project(user CXX)
find_package(flopwise 0.1 REQUIRED)
add_executable(user main.cpp)
target_link_libraries(user PRIVATE flopwise::flopwise)
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLOPWISE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PKG_CONFIG_PATH", str(next(PREFIX.glob("lib*/**/flopwise.pc")).parent))


def shell(command):
    ran = subprocess.run(command, shell=True, text=True, capture_output=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def run_c(text):
    Path("main.c").write_text(text)
    flags = "-std=c99 -Wall -Wpedantic -Werror -pthread $(pkg-config --cflags --libs flopwise)"
    return shell(f"cc main.c {flags} && ./a.out")


def run_cpp(text):
    Path("main.cpp").write_text(text)
    Path("CMakeLists.txt").write_text(CMAKE_PROJECT)
    shell(f"cmake -B build -DCMAKE_PREFIX_PATH={PREFIX} && cmake --build build")
    return shell("build/user")


def run_go(text):
    Path("main.go").write_text(text)
    shell(f"go mod init user && go mod edit -replace flopwise={ROOT}/bindings/go && go mod tidy")
    return shell("go run .")


def run_python(text):
    Path("main.py").write_text(text)
    return shell(f"{os.environ.get('FLOPWISE_PYTHON', sys.executable)} main.py")


def snippets():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        for language, text in re.findall(r"```(c|cpp|go|python)\n(.*?)```", page.read_text(), re.S):
            if "prints " in text or page.name == "README.md":
                yield pytest.param(language, text, id=f"{page.name}-{language}")


@pytest.mark.parametrize(("language", "text"), list(snippets()))
def test_a_snippet_prints_what_it_says(language, text):
    expected = re.findall(r"(?://|#) prints (.*)", text)
    assert expected
    assert globals()[f"run_{language}"](text).splitlines() == expected


def test_the_c_api():
    assert run_c((Path(__file__).parent / "program.c").read_text()) == "ok\n"


def test_the_command():
    assert shell(f"{PREFIX}/bin/flopwise run 'y = 2*x' x=[1,2]").split() == ["y", "2", "4"]


@pytest.mark.skipif(not (ROOT / "build/build.ninja").exists(), reason="it reads the scripts' build")
def test_the_first_command_builds_all_that_is_installed():
    [target] = re.findall(r"^compile default (\w+)", (ROOT / "scripts/run").read_text(), re.M)
    outputs = re.findall(r" -o (\S+)", shell(f"ninja -C {ROOT}/build -t commands {target}"))
    binaries = [*PREFIX.glob("bin/*"), *PREFIX.glob("lib*/**/libflopwise*")]
    installed = {path.resolve().name for path in binaries}
    assert len(installed) >= 2
    assert installed - {Path(output).name for output in outputs} == set()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads ELF")
def test_only_the_public_api_is_exported():
    library = next(PREFIX.glob("lib*/**/libflopwise.so"))
    names = [line[19:] for line in shell(f"nm -DC --defined-only {library}").splitlines()]
    headers = "".join(path.read_text() for path in PREFIX.glob("include/**/flopwise*/*.h*"))
    c_header = (PREFIX / "include/flopwise.h").read_text()
    inline = set(re.findall(r"static inline \w+ (fw_\w+)\(", c_header))
    declared = set(re.findall(r"(fw_\w+)\(", c_header))
    assert {n for n in names if n.startswith("fw_")} == declared - inline
    for name in names:
        owner = re.match(r"(?:.* for )?(?:fw_|fw::(?:detail::)?(\w+))", name)
        assert owner, name
        assert owner[1] is None or re.search(rf"FLOPWISE_API [^;(]*\b{owner[1]}\b", headers), name
