"""The whole programs of the README and the manual, and how a user runs one in each language.
Each says in a comment what it prints."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CMAKE_PROJECT = """cmake_minimum_required(VERSION 3.25)
project(user CXX)
find_package(flopwise 0.1 REQUIRED)
add_executable(user main.cpp)
target_link_libraries(user PRIVATE flopwise::flopwise)
"""
FETCHING_PROJECT = CMAKE_PROJECT.replace(
    "find_package(flopwise 0.1 REQUIRED)",
    f"""include(FetchContent)
    FetchContent_Declare(flopwise SOURCE_DIR {ROOT})
    FetchContent_MakeAvailable(flopwise)""",
)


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
    shell("cmake -B build -DCMAKE_PREFIX_PATH=$FLOPWISE_PREFIX && cmake --build build")
    return shell("build/user")


def run_go(text):
    Path("main.go").write_text(text)
    shell(f"go mod init user && go mod edit -replace flopwise={ROOT}/bindings/go && go mod tidy")
    return shell("go run .")


def run_python(text, python=sys.executable):
    Path("main.py").write_text(text)
    return shell(f"{python} main.py")


def promised_by(text):
    lines = re.findall(r"(?://|#) prints (.*)", text)
    assert lines
    return lines


def run(language, text, **options):
    assert globals()[f"run_{language}"](text, **options).splitlines() == promised_by(text)


def snippets(*languages):
    released = Path(__file__).parent.glob("programs_of_*.md")
    for page in [ROOT / "README.md", *sorted([*ROOT.glob("docs/*.md"), *released])]:
        for language, text in re.findall(r"```(c|cpp|go|python)\n(.*?)```", page.read_text(), re.S):
            if language in languages and ("prints " in text or page.name == "README.md"):
                yield pytest.param(language, text, id=f"{page.name}-{language}")


def readme(language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]


def compilers_used():
    """The LLVM that made each piece of machine code in the cache, as its key records."""
    entries = Path(os.environ["FLOPWISE_CACHE_DIR"]).rglob("*.fwcache")
    objects = [data for data in map(Path.read_bytes, entries) if b"\x7fELF" in data]
    return {Path(data.splitlines()[2].split()[0].decode()).resolve() for data in objects}
