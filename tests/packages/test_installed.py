"""Programs outside the checkout, against the prefix in FLOPWISE_PREFIX. The README's and the
manuals' whole programs are among them, and each says in a comment what it prints."""

import os
import re
import sys
from pathlib import Path

import pytest
from programs import (
    CMAKE_PROJECT,
    FETCHING_PROJECT,
    ROOT,
    readme,
    run,
    run_c,
    run_go,
    shell,
    snippets,
)

PREFIX = Path(os.environ["FLOPWISE_PREFIX"])


@pytest.mark.parametrize(("language", "text"), list(snippets("c", "cpp", "go", "python")))
def test_a_snippet_prints_what_it_says(language, text):
    run(language, text)


def test_the_c_api():
    assert run_c((Path(__file__).parent / "program.c").read_text()) == "ok\n"


def test_the_command():
    assert shell(f"{PREFIX}/bin/flopwise run 'y = 2*x' x=[1,2]").split() == ["y", "2", "4"]


def test_the_static_library():
    Path("main.cpp").write_text(readme("cpp"))
    project = CMAKE_PROJECT.replace("REQUIRED", "REQUIRED static")
    Path("CMakeLists.txt").write_text(project.replace("::flopwise", "::static"))
    shell(f"cmake -B build -DCMAKE_PREFIX_PATH={PREFIX} && cmake --build build")
    assert shell("build/user") == "19\n"
    assert b"libflopwise.so" not in Path("build/user").read_bytes()


def test_fetch_content_needs_nothing_of_the_commands():
    Path("main.cpp").touch()
    Path("CMakeLists.txt").write_text(FETCHING_PROJECT)
    shell("cmake -B build")
    cache = Path("build/CMakeCache.txt").read_text()
    assert re.findall(r"^(fmt_DIR|ICU_|PNG_|ZIP_|CLI11_)", cache, re.M) == ["fmt_DIR"]


@pytest.mark.skipif(sys.platform != "linux", reason="it is ELF's $ORIGIN")
def test_a_go_program_moves_with_its_library_and_asks_for_cgo(monkeypatch):
    shell(f"cp -a {PREFIX} prefix && mkdir moved")
    libraries = next(Path("prefix").glob("lib*/**/libflopwise.so.1")).parent.resolve()
    monkeypatch.setenv("PKG_CONFIG_PATH", str(libraries / "pkgconfig"))
    printed = run_go(readme("go"))
    shell(f"go build -o moved/user . && cp {libraries}/libflopwise*.so* moved && rm -r prefix")
    assert shell("moved/user") == printed
    assert "flopwise needs cgo" in shell("! CGO_ENABLED=0 go build . 2>&1")


def test_completion_and_the_man_page():
    def offered(*words):
        script = PREFIX / "share/bash-completion/completions/flopwise"
        typed = f"COMP_WORDS=(flopwise {' '.join(words)}); COMP_CWORD={len(words)}"
        return shell(f"bash -c '. {script}; {typed}; _flopwise; echo ${{COMPREPLY[*]}}'").split()

    assert offered("e") == ["emit", "export"]
    assert offered("run", "k.fw", "--dev") == ["--device"]
    assert offered("cache", "c") == ["clear"]
    assert offered("run", "k") == []
    page = (PREFIX / "share/man/man1/flopwise.1").read_text()
    assert ".SS cache clear" in page and "\\fB\\-\\-max\\-ulp\\fR N" in page


@pytest.mark.skipif(not (ROOT / "build/build.ninja").exists(), reason="it reads the scripts' build")
def test_the_first_command_builds_all_that_is_installed():
    [target] = re.findall(r"^compile default (\w+)", (ROOT / "scripts/run").read_text(), re.M)
    outputs = re.findall(r" (?:-o|qc) (\S+)", shell(f"ninja -C {ROOT}/build -t commands {target}"))
    binaries = [*PREFIX.glob("bin/*"), *PREFIX.glob("lib*/**/libflopwise*")]
    installed = {path.resolve().name for path in binaries} - {"libflopwise-llvm.so"}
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
