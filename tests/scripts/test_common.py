"""What scripts/common.sh decides, on machines that a stand-in for nvidia-smi describes."""

import os
import subprocess
from pathlib import Path

import pytest

COMMON = Path(__file__).parents[2] / "scripts/common.sh"


@pytest.mark.parametrize(
    ("driver", "capabilities", "major"),
    [
        ("13.0", "9.0", "13"),
        ("13.0", "7.5 12.0 10.0", "13"),
        ("12.8", "9.0", "12"),
        ("13.0", "6.1", "12"),
        ("13.0", "8.6 7.0", "12"),
    ],
)
def test_the_nvrtc_to_fetch_serves_every_gpu(tmp_path, driver, capabilities, major):
    stand_in = tmp_path / "nvidia-smi"
    stand_in.write_text(
        f"""#!/bin/sh
        [ $# = 0 ] && echo '| CUDA Version: {driver} |' || printf '%s\\n' compute_cap {capabilities}
        """
    )
    stand_in.chmod(0o755)
    command = ["bash", "-euo", "pipefail", "-c", f"source '{COMMON}'; cuda_major"]
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert subprocess.check_output(command, env=environment, text=True).strip() == major
