"""What flopwise tells of a kernel, in a terminal or a notebook."""

import html
from typing import Any, NamedTuple


def preformatted(text: str) -> str:
    return f"<pre>{html.escape(text)}</pre>"


class Text(str):
    """A string that a prompt or a notebook shows as its lines, and not in quotes."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return preformatted(self)


class Accuracy(NamedTuple):
    """What `check` found. Printing it gives the report."""

    max_ulp: float
    text: str
    device: str
    outputs: dict[str, dict[str, Any]]
    """The figures of `flopwise check --json`, by output."""

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return preformatted(self.text)


class Benchmark(NamedTuple):
    """What `bench` found. Printing it gives the tables, and a notebook shows the charts."""

    text: str
    html: str
    """The page of `flopwise bench --report`."""
    figures: dict[str, Any]
    """Those of `flopwise bench --json`."""

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        # In a frame, the page's styles leave the notebook's alone.
        style = "width: 100%; height: 40em; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


class Explanation(NamedTuple):
    """How a program ran. Printing it shows each kernel with its lines, bytes and time."""

    launches: int
    fallbacks: list[str]
    """The functions that NumPy ran."""
    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return preformatted(self.text)
