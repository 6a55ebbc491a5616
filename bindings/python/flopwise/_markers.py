"""The language's own functions, which mean something only inside a kernel."""

from ._errors import KernelError


def _refuse(name: str) -> KernelError:
    return KernelError(
        f"flopwise.{name}() has a value only in a function that flopwise.kernel has compiled"
    )


def index(axis: int | None = None, /) -> int:
    """The element's flat number in C order, or its place on one axis."""
    raise _refuse("index")


def size(axis: int | None = None, /) -> int:
    """The number of elements, or the length of one axis."""
    raise _refuse("size")


def random_uniform(seed: int, counter: int, /) -> float:
    """In [0, 1). It depends only on these two and on the element's number."""
    raise _refuse("random_uniform")


def random_normal(seed: int, counter: int, /) -> float:
    """Standard normal, and otherwise as random_uniform."""
    raise _refuse("random_normal")
