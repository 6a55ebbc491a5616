import os
import tempfile

os.environ.pop("FLOPWISE_DEVICE", None)
os.environ["SCIPY_ARRAY_API"] = "1"
CACHE = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
os.environ["FLOPWISE_CACHE_DIR"] = CACHE.name


def pytest_generate_tests(metafunc):
    import flopwise

    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", [device.id for device in flopwise.devices()])
