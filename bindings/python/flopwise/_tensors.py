"""Where PyTorch's and CuPy's arrays lie on CUDA, and which stream their library is using.

DLPack would take ten times as long as the launch, and tell only of the array."""

import sys
from collections.abc import Callable
from typing import Any

#: The address, the type's number, the shape, the strides in elements, the device and the stream.
View = tuple[int, int, tuple[int, ...], tuple[int, ...], int, int]
#: Gives None for an array that needs DLPack's conversions, or its refusals.
Viewer = Callable[[Any], View | None]

#: In the order of fw::DType.
TYPES = (
    "bool",
    *(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")),
    *["float16", "bfloat16", "float32", "float64", "complex64", "complex128"],
)
#: CUDA's name for the default stream, which both libraries call 0.
DEFAULT_STREAM = 1


def torch_viewer(torch: Any) -> Viewer:
    numbers = {getattr(torch, name): i for i, name in enumerate(TYPES) if hasattr(torch, name)}
    strided = torch.strided
    # The public way makes an object, which takes longer than all the rest of a call.
    stream_of = torch._C._cuda_getCurrentRawStream

    def view(tensor: Any) -> View | None:
        number = numbers.get(tensor.dtype)
        if number is None or not tensor.is_cuda or tensor.requires_grad:
            return None
        if tensor.layout is not strided or tensor.is_nested or tensor.is_neg() or tensor.is_conj():
            return None
        device = tensor.get_device()
        stream = stream_of(device) or DEFAULT_STREAM
        return tensor.data_ptr(), number, tensor.shape, tensor.stride(), device, stream

    return view


def cupy_viewer(cupy: Any) -> Viewer:
    numbers = {cupy.dtype(name): i for i, name in enumerate(TYPES) if name != "bfloat16"}
    stream_of = cupy.cuda.get_current_stream

    def view(array: Any) -> View | None:
        number, size, memory = numbers.get(array.dtype), array.itemsize, array.data
        strides = []
        for stride in array.strides:
            if stride % size:
                return None
            strides.append(stride // size)
        if number is None or memory.device_id < 0:
            return None
        stream = stream_of(memory.device_id).ptr or DEFAULT_STREAM
        return memory.ptr, number, array.shape, tuple(strides), memory.device_id, stream

    return view


def viewer_for(kind: type) -> Viewer | None:
    """A subclass may mean something else by its elements."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and kind in (torch.Tensor, torch.nn.Parameter) and torch.version.cuda:
        return torch_viewer(torch)
    if cupy and kind is cupy.ndarray and not cupy.cuda.runtime.is_hip:
        return cupy_viewer(cupy)
    return None
