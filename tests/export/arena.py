"""The arguments of several calls, laid out in one block of memory that a runner hands back."""

import re
from dataclasses import dataclass

import numpy as np

#: Between arrays, to show any write beyond one.
GAP = 64
FILLER = 0xA5


@dataclass
class Slot:
    name: str
    offset: int
    #: What it starts as, if it is an input, and what it must end as, if it is an output.
    given: np.ndarray | None
    expected: np.ndarray | None

    @property
    def model(self):
        return self.given if self.given is not None else self.expected


class Call:
    def __init__(self, name, case, place):
        self.name, self.case = name, case
        kernel, expected = case.kernel(), case.expected()
        #: For each of the kernel's parameters, a Slot or a uniform's value.
        self.arguments = []
        for key in kernel.inputs:
            value = case.inputs[key]
            if not case.is_uniform(value):
                result = expected.pop(key) if key in kernel.inouts else None
                value = Slot(key, place(value), value, result)
            self.arguments.append((key, value))
        self.arguments += [(key, Slot(key, place(own), None, own)) for key, own in expected.items()]
        self.slots = [value for _, value in self.arguments if isinstance(value, Slot)]
        #: Where a runner writes the message of its failure, or an empty string.
        self.message = place(np.empty(256, np.uint8))

    def faults(self, memory):
        message = bytes(memory[self.message : self.message + 256]).split(b"\0")[0].decode("latin1")
        if message or self.case.fails:
            is_right = self.case.fails and self.case.fails in message
            return [] if is_right else [message or "it did not fail"]
        return [fault for slot in self.slots if (fault := self.fault_in(slot, memory))]

    def fault_in(self, slot, memory):
        wanted = (slot.given if slot.expected is None else slot.expected).ravel()
        got = memory[slot.offset : slot.offset + wanted.nbytes].view(wanted.dtype)
        if self.case.tolerance and slot.expected is not None and wanted.dtype.kind == "f":
            bound = self.case.tolerance * np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            is_right = np.isclose(got, wanted, rtol=0, atol=bound, equal_nan=True)
        else:
            is_right = got.view(f"u{got.itemsize}") == wanted.view(f"u{got.itemsize}")
        if is_right.all():
            return ""
        i = np.argmin(is_right)
        return f"{slot.name}[{i}] is {got[i]!r}, not {wanted[i]!r}, among {np.sum(~is_right)} wrong"


class Arena:
    def __init__(self, cases):
        #: The first byte and the size of each array.
        self.spans = []
        self.size = GAP
        self.calls = [Call(f"k{i}", case, self.place) for i, case in enumerate(cases)]

    def place(self, array):
        self.spans.append((self.size, array.nbytes))
        # So that arrays have several alignments.
        self.size += -(-array.nbytes // 8) * 8 + GAP
        return self.spans[-1][0]

    def initial(self):
        memory = np.full(self.size, FILLER, np.uint8)
        for call in self.calls:
            for slot in call.slots:
                if slot.given is not None:
                    data = np.frombuffer(slot.given.tobytes(), np.uint8)
                    memory[slot.offset : slot.offset + len(data)] = data
        return memory.tobytes()

    def faults(self, final):
        memory = np.frombuffer(final, np.uint8).copy()
        assert len(memory) == self.size
        faults = [
            f"{call.case.title}, {call.case.precision}: {fault}"
            for call in self.calls
            for fault in call.faults(memory)
        ]
        for first, size in self.spans:
            memory[first : first + size] = FILLER
        return faults + ["it wrote outside its arrays"] * bool((memory != FILLER).any())


def parameters_of(header, function):
    """The type and the name of each."""
    listed = re.search(rf"\b{function}\(([^)]*)\);", header)[1].split(",")
    pattern = r"\s*(.*?) ?(\w+)(?:\[\d+\])?"
    return [re.fullmatch(pattern, one, re.S).groups() for one in listed if one != "void"]


def c_arguments(call, header, function):
    """For each of the function's parameters that the kernel has, by name, an expression."""
    lengths, values = call.case.all_lengths(), (value for _, value in call.arguments)

    def literal(number):
        return float(number).hex() if number.dtype.kind == "f" else str(int(number))

    expressions = {}
    for kind, name in parameters_of(header, function):
        if kind == "size_t":
            expressions[name] = str(lengths[name])
        elif kind != "void*" and not kind.endswith("_kernel*"):
            value = next(values)
            if isinstance(value, Slot):
                expressions[name] = f"(void*)(arena + {value.offset})"
            elif isinstance(value, tuple):
                expressions[name] = f"({kind}[]){{{', '.join(map(literal, value))}}}"
            else:
                expressions[name] = literal(value)
    return expressions
