"""The licences and the version policy of the package in FLOPWISE_PREFIX."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PREFIX = Path(os.environ["FLOPWISE_PREFIX"])
NOTICES = (ROOT / "THIRD_PARTY_NOTICES").read_text()

# The namespaces of other projects' code, and the heading of each one's notice.
PROJECTS = {
    "glslang": "glslang",
    "spv": "glslang",
    "spvutils": "glslang",
    "spvtools": "SPIRV-Tools",
    "fmt": "{fmt}",
    "hwy": "Highway",
    "nlohmann": "nlohmann/json",
    "CLI": "CLI11",
    "icu": "ICU",
}


def output(*command):
    return subprocess.check_output(command, text=True)


def test_the_licences_go_with_every_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert sorted(project["license-files"]) == ["LICENSE", "THIRD_PARTY_NOTICES"]
    folder = PREFIX / "share/doc/flopwise"
    for name in project["license-files"]:
        assert (folder / name).read_text() == (ROOT / name).read_text()
        assert (ROOT / name).read_text() in (folder / "copyright").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads ELF")
def test_all_the_code_in_the_library_and_the_command_has_its_notice():
    binaries = [ROOT / "build/bin/flopwise", ROOT / "build/lib/libflopwise.so"]
    if not binaries[0].exists():
        pytest.skip("it reads the scripts' build, which is not stripped")
    symbols = output("nm", "--defined-only", *binaries)
    # A mangled name starts with its outermost scope, after the length of that.
    scopes = {rest[: int(length)] for length, rest in re.findall(r" _ZNK?(\d+)(\w+)", symbols)}
    scopes = {re.sub(r"^icu_\d+", "icu", scope) for scope in scopes}
    # glslang keeps some of its classes outside its namespace.
    scopes = {scope for scope in scopes if not re.match(r"T[A-Z]|DirStack|_", scope)} - {"fw"}
    assert {"fmt", "CLI"} <= scopes <= PROJECTS.keys()
    assert [name for name in PROJECTS.values() if f"=\n{name}\n" not in NOTICES] == []


@pytest.mark.skipif(sys.platform != "linux", reason="it reads ELF")
def test_the_soname_is_the_one_in_the_policy():
    library = next(PREFIX.glob("lib*/**/libflopwise.so"))
    [soname] = re.findall(r"soname: \[(.*)\]", output("readelf", "-d", library))
    assert f"`{soname}`" in (ROOT / "docs/install.md").read_text()


def test_cmake_accepts_a_request_for_an_earlier_release_of_the_same_major(tmp_path):
    version_file = next(PREFIX.glob("lib*/**/flopwise-config-version.cmake"))

    def serves(installed, asked):
        text = version_file.read_text()
        [own] = re.findall(r'set\(PACKAGE_VERSION "([\d.]+)"\)', text)
        folder = tmp_path / f"{installed}-{asked}"
        folder.mkdir()
        (folder / version_file.name).write_text(text.replace(own, installed))
        (folder / "flopwise-config.cmake").touch()
        (folder / "find.cmake").write_text(f"find_package(flopwise {asked} REQUIRED)")
        command = ["cmake", f"-Dflopwise_DIR={folder}", "-P", folder / "find.cmake"]
        return subprocess.run(command, capture_output=True).returncode == 0

    assert serves("0.2.0", "0.1")
    assert serves("0.2.0", "0.2")
    assert not serves("0.2.0", "0.3")
    assert not serves("1.0.0", "0.2")
