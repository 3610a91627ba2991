"""`verify FOLDER` holds the project's imports against its image."""

import pytest

from support.cli import cudakiln
from support.projects import write_files
from support.recipes import extend

TRAP = "open('/tmp/ran', 'w'); raise SystemExit('the project ran')\n"


@pytest.fixture
def project(small_image, tmp_path):
    """Under the catalog recipe's name, so that its image is there."""
    extend("chainer1-cuda7", tmp_path / "chainer1-cuda7.yaml", "")
    return tmp_path


def imports_row(folder, status):
    done = cudakiln("verify", ".", "--cpu", "--json", cwd=folder)
    assert done.status == status, done.stdout + done.stderr
    return next(row for row in done.json["checks"] if row["name"] == "project-imports")


def test_imports_that_resolve_pass_and_no_code_of_the_project_runs(project):
    files = {
        "train.py": "import cPickle, net\ntry:\n    import wandb\nexcept ImportError:\n    pass\n",
        "net.py": f"{TRAP}from chainer.functions import relu",
        "six.py": TRAP,
        "tools/plot.py": "import seaborn",
    }
    row = imports_row(write_files(project, files), 0)
    assert (row["status"], row["detail"]) == ("passed", "2 imports resolve, for train.py")


def test_each_failure_has_the_line_that_mends_it(project):
    files = {
        "train.py": "import net\nimport yaml\nimport lab_tools\nfrom chainer import conv_2d",
        "net.py": "import numpy\nfrom chainer import using_config\nimport numpy.lib.mixins",
    }
    lines = imports_row(write_files(project, files), 1)["detail"].splitlines()
    by_place = {line.partition(": ")[0]: line for line in lines}
    assert by_place.keys() == {"net.py:2", "net.py:3", "train.py:2", "train.py:3", "train.py:4"}
    assert "Change chainer1-cuda7.yaml:3 to `chainer: 2.0`" in by_place["net.py:2"]
    assert "add `- numpy==1.13.*` under `pip:`" in by_place["net.py:3"]
    assert "add `- pyyaml` under `pip:`" in by_place["train.py:2"]
    assert "none is known for lab_tools" in by_place["train.py:3"]
    assert "'conv_2d' from 'chainer'. If the name is right, try another" in by_place["train.py:4"]
