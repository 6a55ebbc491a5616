"""Follows each axis of each input through a kernel, to find which ones meet and which are left."""

import dataclasses
import functools
from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeVar

from ._core import Kernel
from ._errors import ArgumentError

T = TypeVar("T")


class Node(NamedTuple):
    """As fw::FlowNode in C++."""

    kind: str
    name: str
    row: int
    is_whole: bool
    shaped_by: list[int]
    reads: list[int]
    axes: list[int] | None
    keeps_axes: bool
    uses_places: bool


@functools.lru_cache(maxsize=256)
def nodes_of(kernel: Kernel) -> list[Node]:
    return [Node(*fields) for fields in kernel._flow()]


def first_view(kernel: Kernel) -> str | None:
    """Its first subscript, transpose or product."""
    return next((node.name for node in nodes_of(kernel) if node.kind == "view"), None)


#: An input's number, and one of its axes.
Member = tuple[int, int]


@dataclasses.dataclass(frozen=True)
class Strand:
    """One axis of a node."""

    dim: Hashable = None
    #: The axes of labelled inputs that lie along it.
    members: frozenset[Member] = frozenset()
    #: It is there only to make the others broadcast.
    is_filler: bool = False


FILLER = Strand(is_filler=True)


def layouts_by_name(
    nodes: Sequence[Node], dims: dict[int, tuple[Hashable, ...]]
) -> dict[int, list[Strand]]:
    """Orders each input's dimensions as they first appear among all the inputs that it meets."""
    groups = joined([{i} for i in dims] + [dims.keys() & set(node.shaped_by) for node in nodes])
    layouts = {}
    for group in groups:
        order = list(dict.fromkeys(dim for i in sorted(group) for dim in dims[i]))
        for i in group:
            own = {dim: Strand(dim, frozenset({(i, axis)})) for axis, dim in enumerate(dims[i])}
            first = min(map(order.index, own), default=len(order))
            layouts[i] = [own.get(dim, FILLER) for dim in order[first:]]
    return layouts


def joined(sets: Sequence[set[T]]) -> list[set[T]]:
    """Merges those that overlap."""
    groups: list[set[T]] = []
    for new in filter(None, sets):
        met = [group for group in groups if group & new]
        groups = [group for group in groups if not group & new] + [new.union(*met)]
    return groups


class Flow:
    """Broadcasts the layouts by position as the library will, and refuses whatever would then
    mean something else than it does by name."""

    def __init__(
        self,
        nodes: Sequence[Node],
        layouts: Sequence[list[Strand]],
        dims: dict[int, tuple[Hashable, ...]],
    ) -> None:
        #: Of each node, and of a reduction before it reduces.
        self.strands = list(layouts)
        self.unreduced: dict[int, list[Strand]] = {}
        # Each node's dimensions, in the order that the user's own library would have them.
        orders = [list(dims.get(i, ())) for i in range(len(layouts))]
        for number, node in enumerate(nodes[len(layouts) :], len(layouts)):
            strands = broadcast(node, [self.strands[source] for source in node.shaped_by])
            order = list(dict.fromkeys(dim for source in node.shaped_by for dim in orders[source]))
            if node.kind == "reduction":
                self.unreduced[number] = strands
                strands = reduced(node, strands, order)
            self.strands.append(strands)
            orders.append([dim for dim in order if any(s.dim == dim for s in strands)])

    def meetings(self) -> list[list[Member]]:
        """The axes that must have the same labels."""
        shapes = (*self.strands, *self.unreduced.values())
        groups = joined([set(strand.members) for shape in shapes for strand in shape])
        return [sorted(group) for group in groups if len(group) > 1]


def broadcast(node: Node, shapes: Sequence[list[Strand]]) -> list[Strand]:
    rank = max(map(len, shapes), default=0)
    strands = []
    for column in zip(*([FILLER] * (rank - len(shape)) + shape for shape in shapes), strict=True):
        dims = list(dict.fromkeys(strand.dim for strand in column if strand.dim is not None))
        if len(dims) > 1:
            raise crossed(node.name, f"the dimensions {dims[0]!r} and {dims[1]!r}")
        members = frozenset[Member]().union(*(strand.members for strand in column))
        is_filler = all(strand.is_filler for strand in column)
        strands.append(Strand(dims[0] if dims else None, members, is_filler))
    named = [strand.dim for strand in strands if strand.dim is not None]
    if twice := [dim for dim in named if named.count(dim) > 1]:
        raise crossed(node.name, f"the dimension {twice[0]!r} and another axis")
    return strands


def crossed(where: str, what: str) -> ArgumentError:
    return ArgumentError(
        f"in '{where}', {what} would be paired by position; keepdims=True keeps a reduced axis, "
        "or else give the inputs their dimensions in one order"
    )


def reduced(node: Node, strands: list[Strand], order: list[Hashable]) -> list[Strand]:
    rank = len(strands)
    # The library refuses an axis that is out of range.
    axes = [axis for axis in node.axes or () if -rank <= axis < rank]
    has_plain_axis = any(s.dim is None and not s.is_filler for s in strands)
    for axis in axes if not has_plain_axis else ():
        if not -len(order) <= axis < len(order) or strands[axis].dim != order[axis]:
            raise ArgumentError(
                f"'{node.name}' reduces axis {axis} of the dimensions {tuple(order)}, which are "
                "laid out otherwise to meet the other inputs; reduce it in a call of its own"
            )
    is_in_order = has_plain_axis or [s.dim for s in strands if not s.is_filler] == order
    if node.uses_places and node.axes is None and not is_in_order:
        raise ArgumentError(
            f"'{node.name}' counts along the dimensions {tuple(order)}, which are laid out "
            "otherwise to meet the other inputs; reduce it in a call of its own"
        )
    gone = range(rank) if node.axes is None else {axis % rank for axis in axes}
    return [
        dataclasses.replace(strand, members=frozenset()) if axis in gone else strand
        for axis, strand in enumerate(strands)
        if node.keeps_axes or axis not in gone
    ]
