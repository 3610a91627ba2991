"""What the layer gives of Theano's old GPU back end, which no old release can run here."""

import subprocess
from pathlib import Path

import pytest

from support.cli import cudakiln

HERE = Path(__file__).parent


@pytest.mark.catalog
def test_the_old_back_end_s_ops_agree_with_numpy(engine, tmp_path):
    recipe = tmp_path / "theano0.8.yaml"
    recipe.write_text((HERE / "stacks" / recipe.name).read_text())
    image = cudakiln("build", recipe, "--cpu", "--json").ok().json[0]["image"]
    command = ["docker", "run", "--rm", "--network=none", "-v", f"{HERE}/guest:/guest:ro", image]
    done = subprocess.run(
        [*command, "python", "/guest/theano_back_end.py"], capture_output=True, text=True
    )
    assert done.stdout == "agrees\n", done.stderr
