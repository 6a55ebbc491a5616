"""Fresh virtual environments, and what any install of the Python package must do in one."""

import os
import shutil
import sys

from programs import compilers_used, readme, run, shell


def fresh(folder):
    shell(f"{sys.executable} -m venv {folder}")
    return folder


def own_llvm(environment):
    [library] = environment.glob("lib/*/site-packages/flopwise/libflopwise-llvm.so")
    return library.resolve()


def runs_compiled(environment):
    run("python", readme("python"), python=environment / "bin/python")
    assert compilers_used() == {own_llvm(environment)}

    shutil.rmtree(os.environ["FLOPWISE_CACHE_DIR"])
    assert shell(f"{environment}/bin/flopwise run 'y = 2*x' x=[1,2]").split() == ["y", "2", "4"]
    assert compilers_used() == {own_llvm(environment)}
