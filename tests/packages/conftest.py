import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLOPWISE_CACHE_DIR", str(tmp_path / "cache"))
    if prefix := os.environ.get("FLOPWISE_PREFIX"):
        [description] = Path(prefix).glob("lib*/**/flopwise.pc")
        monkeypatch.setenv("PKG_CONFIG_PATH", str(description.parent))
