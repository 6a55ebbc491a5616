class Error(Exception):
    """Everything that flopwise raises derives from it."""


class KernelError(Error):
    """A mistake in a kernel's text. The message shows the line, with a caret."""


class ArgumentError(Error, ValueError, TypeError):
    """A wrong call: a missing input, shapes that do not fit, an unknown option."""


class DeviceError(Error):
    """The device is absent, lacks a feature, or failed."""


class RunError(Error):
    """The kernel faulted, such as on an index out of range."""
