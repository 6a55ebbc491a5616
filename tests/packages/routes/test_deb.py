"""The package in FLOPWISE_DEB, which is unpacked around FLOPWISE_PREFIX."""

import os
from pathlib import Path

import pytest
from programs import CMAKE_PROJECT, ROOT, compilers_used, promised_by, readme, run, shell

DEB = Path(os.environ["FLOPWISE_DEB"])
PREFIX = Path(os.environ["FLOPWISE_PREFIX"])
[OWN_LLVM] = PREFIX.resolve().glob("lib*/**/libflopwise-llvm.so")


def test_apt_would_install_it_without_llvm():
    assert "Inst flopwise" in shell(f"apt-get install --simulate {DEB}")
    needs = shell(f"dpkg-deb --field {DEB} Depends Recommends")
    assert "libhwy" in needs and "llvm" not in needs


def test_it_has_the_man_page_and_completions():
    for name in (
        "man/man1/flopwise.1",
        "bash-completion/completions/flopwise",
        "fish/vendor_completions.d/flopwise.fish",
    ):
        assert "export" in (PREFIX / "share" / name).read_text()


def test_the_command_runs_code_from_its_own_llvm():
    assert shell(f"{PREFIX}/bin/flopwise run 'y = 2*x' x=[1,2]").split() == ["y", "2", "4"]
    assert compilers_used() == {OWN_LLVM}


@pytest.mark.parametrize("example", ["black_scholes", "mandelbrot", "nbody", "ray_marcher"])
def test_its_own_llvm_writes_the_same_code_as_the_whole_one(example):
    emit = f"{PREFIX}/bin/flopwise emit {ROOT}/examples/{example}.fw --target asm"
    assert shell(emit) == shell(f"LD_LIBRARY_PATH= FLOPWISE_LLVM=libLLVM.so.19.1 {emit}")


@pytest.mark.parametrize("language", ["cpp", "go"])
def test_the_readme_runs_code_from_its_own_llvm(language):
    run(language, readme(language))
    assert compilers_used() == {OWN_LLVM}


def test_so_does_the_static_library():
    Path("main.cpp").write_text(readme("cpp"))
    project = CMAKE_PROJECT.replace("REQUIRED", "REQUIRED static")
    Path("CMakeLists.txt").write_text(project.replace("::flopwise", "::static"))
    shell(f"cmake -B build -DCMAKE_PREFIX_PATH={PREFIX} && cmake --build build")
    assert shell("build/user").splitlines() == promised_by(readme("cpp"))
    assert compilers_used() == {OWN_LLVM}
