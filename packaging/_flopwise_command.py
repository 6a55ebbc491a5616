"""The wheel's `flopwise`. It is outside the package so that it does not wait for NumPy to load."""

import importlib.util
import os
import signal
import sys


def main() -> None:
    package = importlib.util.find_spec("flopwise")
    assert package and package.origin
    # Python ignores it, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(package.origin), "flopwise"), ["flopwise", *sys.argv[1:]])
