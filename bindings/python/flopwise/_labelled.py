"""Calls on inputs that have labels or nulls. Each is paired by label, or refused."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from . import _flow
from ._core import Array, Kernel
from ._errors import ArgumentError
from ._flow import Strand
from ._operand import Axis, Labelled, Nulls


def kind_of(operands: Sequence[Any]) -> type[Labelled]:
    first, *others = (operand for operand in operands if isinstance(operand, Labelled))
    for other in others:
        if other.library != first.library:
            raise ArgumentError(
                f"{first.name} is of {first.library} and {other.name} of {other.library}, which "
                "pair their elements by different rules; convert one of them"
            )
    for lazy in operands if first.library != "xarray" else ():
        if hasattr(lazy, "__dask_graph__"):
            raise ArgumentError(
                f"{first.name} is of {first.library}, which cannot hold a Dask array's lazy "
                "result; pass its .to_numpy(), or use xarray"
            )
    return type(first)


def shape_of(value: Any) -> tuple[int, ...]:
    return tuple(value.shape) if hasattr(value, "shape") else np.shape(value)


def on_host(result: Any) -> Any:
    return np.asarray(result) if isinstance(result, Array | np.generic) else result


def are_equal(labels: Any, others: Any) -> bool:
    return labels is others or (labels is not None and others is not None and labels.equals(others))


def are_positions(labels: Any) -> bool:
    return labels is None or (
        labels.dtype.kind in "iu" and np.array_equal(labels, np.arange(len(labels)))
    )


def are_rearranged(labels: Any, others: Any) -> bool:
    """Whether they are the same ones, in any order."""
    return len(labels) == len(others) and others.isin(labels).all() and labels.isin(others).all()


def ambiguous(bare: str, moved: Labelled) -> ArgumentError:
    return ArgumentError(
        f"{bare} has no labels, and {moved.name} is not in the order of the other inputs, so it "
        "could follow either; align them first"
    )


class Call:
    """The `arguments` for the kernel, and how to `label` what it returns."""

    def __init__(self, kernel: Kernel, operands: list[Any], options: dict[str, Any]) -> None:
        self.kind = kind_of(operands)
        self.nodes = _flow.nodes_of(kernel)
        self.inouts = kernel.inouts
        self.operands = operands
        self.has_out = "out" in options
        self.labelled = {i: x for i, x in enumerate(operands) if isinstance(x, Labelled)}
        if view := _flow.first_view(kernel):
            first = next(iter(self.labelled.values()))
            raise ArgumentError(
                f"'{view}' goes by position, and {first.name} may have labels or nulls; "
                "pass its .to_numpy()"
            )
        #: Those whose axes are the launch's.
        self.mapped = {i: x for i, x in self.labelled.items() if not self.nodes[i].is_whole}
        if self.mapped and "shape" in options:
            first = next(iter(self.mapped.values()))
            raise ArgumentError(f"{first.name} gives the result its axes, so drop shape=")
        #: The axis of each mapped input that holds its components.
        self.rows = self.find_rows()
        self.flow = self.trace()
        self.check_whole_arrays()
        self.check_positions(self.align())
        self.check_nulls()
        self.arguments = [
            self.laid_out(i, x.filled()) if isinstance(x, Labelled) else x
            for i, x in enumerate(operands)
        ]

    def find_rows(self) -> dict[int, int]:
        rows: dict[int, int] = {}
        known: set[Hashable] = set()
        for i, (node, given) in enumerate(zip(self.nodes, self.operands, strict=False)):
            if not node.row or node.is_whole or not self.mapped:
                continue
            shape = shape_of(given.values if i in self.mapped else given)
            dims = (given.dims if i in self.mapped else None) or ()
            axis = next((a for a, dim in enumerate(dims) if dim in known), len(shape) - 1)
            if shape and shape[axis] != node.row:
                raise ArgumentError(
                    f"'{node.name}' has {node.row} numbers in each element, so beside labels its "
                    f"last axis must have that length; but its shape is {shape}"
                )
            if shape and i in self.mapped:
                rows[i] = axis
                known.update(dims[axis : axis + 1])
        return rows

    def trace(self) -> _flow.Flow:
        dims = {i: x.dims for i, x in self.mapped.items() if x.dims is not None}
        outer = {i: without(own, self.rows.get(i)) for i, own in dims.items()}
        for i in self.rows.keys() & dims.keys():
            component = dims[i][self.rows[i]]
            for other in (j for j in outer if component in outer[j]):
                raise ArgumentError(
                    f"the dimension {component!r} holds the components of {self.mapped[i].name}, "
                    f"but the elements of {self.mapped[other].name}; transpose one of them"
                )
        by_name = _flow.layouts_by_name(self.nodes, outer)
        layouts: list[list[Strand]] = []
        for i, (node, given) in enumerate(zip(self.nodes, self.operands, strict=False)):
            if i in by_name:
                layouts.append(by_name[i])
            elif i in self.mapped:
                rank = given.values.ndim - (i in self.rows)
                layouts.append([Strand(None, frozenset({(i, axis)})) for axis in range(rank)])
            else:
                rank = 0 if node.is_whole else len(shape_of(given)) - bool(node.row)
                layouts.append([Strand()] * rank)
        return _flow.Flow(self.nodes, layouts, outer)

    def axis_of(self, member: _flow.Member) -> tuple[Labelled, int]:
        """The flow counts an input's axes without that of its components."""
        i, axis = member
        return self.mapped[i], axis + (axis >= self.rows.get(i, axis + 1))

    def axis_order(self, i: int) -> list[int]:
        own = [self.axis_of(member)[1] for s in self.flow.strands[i] for member in s.members]
        return own + ([self.rows[i]] if i in self.rows else [])

    def laid_out(self, i: int, array: Any) -> Any:
        if i not in self.mapped:
            return array
        places = tuple(None if s.is_filler else slice(None) for s in self.flow.strands[i])
        return array.transpose(self.axis_order(i))[(*places, ...)]

    def check_whole_arrays(self) -> None:
        """The kernel indexes them by position, which is safe only if labels say nothing else."""
        for i in self.labelled.keys() - self.mapped.keys():
            whole = self.labelled[i]
            others = [other for other in self.labelled.values() if other is not whole]
            for axis in range(whole.values.ndim - bool(self.nodes[i].row)):
                labels = whole.labels(axis)
                for other in others:
                    dims, other_dims = whole.dims or (), other.dims or ()
                    is_turned = (
                        len(dims) > 1 and set(dims) == set(other_dims) and dims != other_dims
                    )
                    agrees = axis < other.values.ndim and are_equal(labels, other.labels(axis))
                    if is_turned or not (agrees or are_positions(labels)):
                        raise ArgumentError(
                            f"the kernel indexes {whole.name} by position, and its labels are not "
                            f"those of {other.name}; align them, or pass its .to_numpy()"
                        )

    def align(self) -> list[Labelled]:
        """Returns the inputs whose elements have moved."""
        moved = [
            x for i, x in self.mapped.items() if self.axis_order(i) != sorted(self.axis_order(i))
        ]
        for meeting in self.flow.meetings():
            members = list(map(self.axis_of, meeting))
            inputs = [given for given, _ in members]
            for twice in (given for given in inputs if inputs.count(given) > 1):
                raise ArgumentError(
                    f"two different axes of {twice.name} would be paired by position; "
                    "keepdims=True keeps a reduced axis"
                )
            before = [given.labels(axis) for given, axis in members]
            self.kind.align(members)
            for member, (given, axis), labels in zip(meeting, members, before, strict=True):
                if labels is not None and not are_equal(labels, given.labels(axis)):
                    self.check_reductions(member, meeting, labels)
                    for bare in (x for x, own in zip(inputs, before, strict=True) if own is None):
                        raise ambiguous(bare.name, given)
                    moved.append(given)
        self.align_components()
        return moved

    def align_components(self) -> None:
        """A kernel takes them by position, so rows with the same labels get one order."""
        rows = [(self.mapped[i], axis) for i, axis in self.rows.items()]
        for later, (given, axis) in enumerate(rows):
            for model, model_axis in rows[:later]:
                given.order_like(axis, model, model_axis)
        for i, whole in self.labelled.items():
            for model, model_axis in rows if i not in self.mapped and self.nodes[i].row else ():
                whole.order_like(whole.values.ndim - 1, model, model_axis)

    def check_reductions(self, member: _flow.Member, meeting: list[Any], labels: Any) -> None:
        """One that comes before the inputs meet must see that input's own elements."""
        given, axis = self.axis_of(member)
        for number, strands in self.flow.unreduced.items():
            node = self.nodes[number]
            if any(member in s.members and s.members != set(meeting) for s in strands) and (
                node.uses_places or not are_rearranged(labels, given.labels(axis))
            ):
                raise ArgumentError(
                    f"'{node.name}' needs the labels that {given.name} has, but to meet the other "
                    "inputs it must take on theirs; align them first, or reduce it in a call of "
                    "its own"
                )

    def check_positions(self, moved: list[Labelled]) -> None:
        """An array without labels can follow only inputs that have stayed as they were."""
        bare = [
            f"'{self.nodes[i].name}'"
            for i in range(len(self.operands))
            if i not in self.labelled and self.flow.strands[i]
        ] + ["out="] * self.has_out
        if moved and bare:
            raise ambiguous(bare[0], moved[0])

    def check_nulls(self) -> None:
        if self.has_out or self.inouts:
            self.require_no_nulls("an array that is written in place cannot mark them")
        for i, given in self.labelled.items():
            if i not in self.mapped:
                given.require_no_nulls("the kernel may read it anywhere")
            for node in self.nodes:
                if node.kind == "reduction" and i in node.shaped_by:
                    given.require_no_nulls(f"'{node.name}' would not skip them")

    def require_no_nulls(self, reason: str) -> None:
        for given in self.labelled.values():
            given.require_no_nulls(reason)

    def label(self, returned: Any) -> Any:
        if self.has_out or not self.mapped:
            return returned
        if not isinstance(returned, tuple):
            return self.label_output(len(self.nodes) - 1, returned)
        first = len(self.nodes) - len(returned)
        return tuple(self.label_output(n, result) for n, result in enumerate(returned, first))

    def label_output(self, number: int, result: Any) -> Any:
        node, strands = self.nodes[number], self.flow.strands[number]
        if node.name in self.inouts:
            return result
        values = on_host(result)
        nulls = self.nulls_of(node, values.shape)
        kept = (*(0 if strand.is_filler else slice(None) for strand in strands), ...)
        axes = [
            Axis(s.dim, self.axis_of(min(s.members)) if s.members else None)
            for s in strands
            if not s.is_filler
        ] + [Axis(f"{node.name}_component")] * bool(node.row)
        values, nulls = values[kept], None if nulls is None else nulls[kept]
        for (given, axis), length in zip(
            (axis.source or (None, 0) for axis in axes), values.shape, strict=True
        ):
            if given and given.labels(axis) is not None and given.values.shape[axis] != length:
                raise ArgumentError(
                    f"{given.name} has one label on an axis where another array has {length} "
                    "elements; pass it as a number"
                )
        inputs = [self.mapped[i] for i in self.ancestors(number) if i in self.mapped]
        name = None if node.name == "result" else node.name
        return self.kind.wrap(values, nulls, axes, name, inputs)

    def ancestors(self, number: int) -> list[int]:
        found = {number}
        for later in range(number, -1, -1):
            found.update(self.nodes[later].shaped_by if later in found else ())
        return sorted(found)

    def nulls_of(self, output: _flow.Node, shape: tuple[int, ...]) -> Nulls:
        """Wherever an input that it is computed from has one."""
        found = None
        for i in output.reads:
            if i in self.mapped and self.mapped[i].nulls is not None:
                nulls = self.laid_out(i, self.mapped[i].nulls)
                nulls = nulls.any(axis=-1) if i in self.rows else nulls
                found = np.zeros(shape, bool) if found is None else found
                found |= nulls[..., None] if output.row else nulls
        return found


def without(dims: tuple[Hashable, ...], axis: int | None) -> tuple[Hashable, ...]:
    return dims if axis is None else dims[:axis] + dims[axis + 1 :]


def matmul(a: Any, b: Any, multiply: Callable[[Any, Any], Any], has_out: bool) -> Any:
    labelled = [factor for factor in (a, b) if isinstance(factor, Labelled)]
    if not labelled:
        return multiply(a, b)
    kind = kind_of(labelled)
    for factor in labelled:
        factor.require_no_nulls("a product has no way to skip them")
    arranged = kind.arrange_factors(a, b) if len(labelled) == 2 else None
    left, right, axes = arranged or as_given(a, b)
    if has_out and arranged and max(a.values.ndim, b.values.ndim) > 2:
        raise ArgumentError("out= has no labels to pair the batches by; use the call's result")
    product = multiply(left, right)
    return product if has_out else kind.wrap(on_host(product), None, axes, None, labelled)


def as_given(a: Any, b: Any) -> tuple[Any, Any, list[Axis]]:
    """NumPy's product, in which each axis keeps what labels it has."""

    def axes_of(factor: Any) -> list[Axis]:
        if not isinstance(factor, Labelled):
            return [Axis()] * len(shape_of(factor))
        dims = factor.dims or [None] * factor.values.ndim
        return [Axis(dim, (factor, axis)) for axis, dim in enumerate(dims)]

    left, right = axes_of(a), axes_of(b)
    own, other = (left[:-2], right[:-2]) if isinstance(a, Labelled) else (right[:-2], left[:-2])
    batches = other[: max(len(other) - len(own), 0)] + own
    values = [factor.values if isinstance(factor, Labelled) else factor for factor in (a, b)]
    return values[0], values[1], batches + left[-2:-1] + (right[-1:] if len(right) > 1 else [])
