"""Fails if a layer of src includes one that is not below it in docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Plain structs and enums, which any layer may use.
VOCABULARY = {"error.h", "types.h", "ast.h", "check.h", "export.h", "steps.h", "recording.h"}


def layers() -> list[str]:
    """From the top down."""
    page = (ROOT / "docs/architecture.md").read_text()
    return re.findall(r"^\| (?:`include/flopwise`, )?`src/(\w+)` \|", page, re.MULTILINE)


def faults_in(path: Path, allowed: list[str], known: list[str]) -> Iterator[str]:
    for folder, header in re.findall(r'#include [<"](\w+)/(.*)[>"]', path.read_text()):
        layer = "api" if folder == "flopwise" and header not in VOCABULARY else folder
        if layer in known and layer not in allowed:
            yield f"{path.relative_to(ROOT)} includes {folder}/{header}, which is above it"


def faults() -> Iterator[str]:
    known = layers()
    for folder in sorted(path for path in (ROOT / "src").iterdir() if path.is_dir()):
        if folder.name not in known:
            yield f"src/{folder.name} is not in the table of layers"
            continue
        for path in sorted(folder.rglob("*.*")):
            yield from faults_in(path, known[known.index(folder.name) :], known)
    for path in sorted((ROOT / "bindings/python/src").iterdir()):
        yield from faults_in(path, ["api"], known)


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or 0)
