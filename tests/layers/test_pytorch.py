"""What cannot be held against a real old release: PyTorch before 1.0, and compiling.

PyPI serves nothing before 1.0, so the checks in pytorch/ assert what those releases' source does.
"""

import json
import subprocess
from pathlib import Path

import pytest

from support.cli import cudakiln

CHECKS = Path(__file__).parent / "pytorch"


@pytest.mark.catalog
@pytest.mark.parametrize(
    ("check", "written_for", "installed"),
    [
        ("release_0_3", "0.3.1", "1.7.1"),
        ("release_0_4", "0.4.1", "1.7.1"),
        ("old_extension", "1.0.0", "2.7.1"),
        ("newer_libraries", "1.0.0", "2.7.1"),
        ("thc_header", "1.0.0", "2.7.1"),
        ("whole_model", "1.0.0", "1.7.1"),
        ("whole_model", "1.0.0", "2.7.1"),
    ],
)
def test_the_check_passes_on_the_layer(engine, tmp_path, check, written_for, installed):
    recipe = tmp_path / "old-pytorch.yaml"
    stack = {"frameworks": {"pytorch": installed}, "written_for": {"pytorch": written_for}}
    recipe.write_text(
        json.dumps(stack | {"pip": ["ninja", "nvidia-cuda-cccl-cu12"], "apt": ["g++"]})
    )
    image = cudakiln("build", recipe, "--cpu", "--json").ok().json[0]["image"]
    command = ["docker", "run", "--rm", "--network=none", "-v", f"{CHECKS}:/checks:ro", image]
    done = subprocess.run(
        [*command, "python", f"/checks/{check}.py"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
