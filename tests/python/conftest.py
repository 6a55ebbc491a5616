import os
import tempfile
import zlib

os.environ.pop("FLOPWISE_DEVICE", None)
os.environ["SCIPY_ARRAY_API"] = "1"
CACHE = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
os.environ["FLOPWISE_CACHE_DIR"] = CACHE.name


def pytest_generate_tests(metafunc):
    import flopwise

    if "device" in metafunc.fixturenames:
        ids = [device.id for device in flopwise.devices()]
        # Emulated GPUs compile slowly, so each test takes one of them.
        emulated = [one for one in ids if one.startswith(("gles", "opencl", "vulkan"))]
        if emulated and not os.environ.get("FLOPWISE_THOROUGH"):
            emulated.pop(zlib.crc32(metafunc.function.__name__.encode()) % len(emulated))
            ids = [one for one in ids if one not in emulated]
        metafunc.parametrize("device", ids)
