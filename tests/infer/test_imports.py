"""Every import ends in the recipe or in a warning."""

import importlib.util
import json
import time
import zipfile
from pathlib import Path

import pytest

from cudakiln.infer.providers import TABLE, provider_of
from cudakiln.infer.tables import packages
from cudakiln.tables import read_table
from support.repositories import infer

LISTED = {"requirements.txt": "torch==1.10.0\n"}


def names(found):
    return {entry.partition("<")[0].partition(">")[0] for entry in found.pip}


def test_a_package_that_the_list_forgot_is_added(tmp_path):
    found = infer(tmp_path, LISTED | {"train.py": "import torch, ftfy\nfrom pyhocon import Config"})
    assert names(found) == {"ftfy", "pyhocon"}
    assert "# train.py:2" in found.proposal.text


def test_an_unknown_import_is_named_and_never_guessed(tmp_path):
    found = infer(tmp_path, LISTED | {"train.py": "import torch\n\nimport lab_tools.io"})
    assert found.pip == []
    assert found.warned("train.py:3", "import lab_tools", "no package is known")


@pytest.mark.parametrize(
    ("listed", "module"),
    [
        ("opencv-python-headless", "cv2"),
        ("pillow-simd", "PIL.Image"),
        ("lab-tools", "lab_tools"),
        ("git+https://example.org/lab/Kornia.git", "kornia"),
    ],
)
def test_a_listed_package_serves_its_import(tmp_path, listed, module):
    files = {"requirements.txt": f"torch==1.10.0\n{listed}", "train.py": f"import torch, {module}"}
    found = infer(tmp_path, files)
    assert len(found.pip) == 1
    assert not found.warned("train.py")


@pytest.mark.parametrize(
    "code",
    [
        "try:\n    import wandb\nexcept ImportError:\n    wandb = None",
        "if TYPE_CHECKING:\n    import wandb",
        "if is_wandb_available():\n    import wandb",
    ],
)
def test_an_optional_import_is_only_named(tmp_path, code):
    found = infer(tmp_path, LISTED | {"train.py": f"import torch\n{code}"})
    assert found.pip == []
    assert found.warned("train.py:3", "wandb", "does without")


@pytest.mark.parametrize(
    "code",
    [
        "try:\n    import wandb\nexcept ImportError:\n    raise SystemExit('Install wandb')",
        "try:\n    import lab_log\nexcept ImportError:\n    import wandb",
        "def log():\n    import wandb",
        "import os; import wandb",
        "from wandb import (\n    init,\n)",
    ],
)
def test_an_import_that_a_run_may_need_is_installed(tmp_path, code):
    assert names(infer(tmp_path, LISTED | {"train.py": f"import torch\n{code}"})) == {"wandb"}


def test_text_that_looks_like_an_import_is_none(tmp_path):
    assert infer(tmp_path, LISTED | {"train.py": '"""\nimport wandb\n"""\nimport torch'}).pip == []


def test_what_may_not_build_must_be_needed_by_a_main_script(tmp_path):
    files = {
        "README.md": "    python fit.py --epochs 3",
        "fit.py": "import torch\nfrom faces import align",
        "faces/__init__.py": "",
        "faces/align.py": "from . import marks",
        "faces/marks.py": "import dlib",
        "tools/show.py": "import seaborn\nimport mayavi",
    }
    found = infer(tmp_path, LISTED | files)
    assert names(found) == {"dlib", "seaborn"}
    assert found.warned("tools/show.py:2", "mayavi", "only side scripts")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"datasets.py": ""}, set()),
        ({"datasets/coco.py": ""}, set()),
        ({"lib/datasets/__init__.py": ""}, set()),
        ({"datasets/README.md": ""}, {"datasets"}),
        ({"pkg/__init__.py": "", "pkg/datasets.py": ""}, {"datasets"}),
    ],
)
def test_the_projects_own_module_hides_a_package_as_it_does_for_python(tmp_path, files, expected):
    found = infer(tmp_path, LISTED | files | {"train.py": "import torch\nimport datasets.coco"})
    assert {name for name in names(found) if not name.startswith("-e")} == expected


def test_a_package_that_is_only_in_git_comes_from_there(tmp_path):
    files = {"train.py": "import theano\nfrom pylearn2.utils import serial"}
    assert infer(tmp_path, files).pip == ["pylearn2 @ git+https://github.com/lisa-lab/pylearn2"]


@pytest.mark.parametrize("name", ["apex", "detectron2", "pytorch3d", "torch_scatter"])
def test_an_add_on_is_left_for_the_lock_to_find(tmp_path, name):
    found = infer(tmp_path, LISTED | {"train.py": f"import torch, {name}"})
    assert found.pip == [name.replace("_", "-")]


def test_a_name_brings_what_its_package_does_not_require(tmp_path):
    code = "from torch.utils.tensorboard import SummaryWriter"
    assert "tensorboard" in names(infer(tmp_path, LISTED | {"train.py": code}))


@pytest.mark.parametrize(("python", "expected"), [("3.6", {"dataclasses"}), ("3.8", set())])
def test_an_old_python_gets_the_backport(tmp_path, python, expected):
    files = {".python-version": python, "train.py": "import torch, dataclasses"}
    assert names(infer(tmp_path, LISTED | files)) == expected


@pytest.mark.parametrize(
    ("torch", "code", "pythons"),
    [
        ("1.4.0", "x.cuda(async=True)", ("2.7", "3.5", "3.6")),
        ("1.4.0", "for i in xrange(3): print(i)", ("2.7",)),
        ("1.4.0", "from six.moves import xrange\nxrange(3)", ("3.6", "3.7")),
        ("1.4.0", "if n := 3: pass", ("3.8",)),
        ("1.11.0", "def f(a: list[int]): pass", ("3.9", "3.10")),
        ("1.11.0", "def f(a: int | None): pass", ("3.10",)),
    ],
)
def test_the_main_scripts_syntax_chooses_python(tmp_path, torch, code, pythons):
    files = {"requirements.txt": f"torch=={torch}", "train.py": f"import torch\n{code}"}
    assert infer(tmp_path, files).stack[3] in pythons


def test_a_side_script_in_python_2_does_not_outvote_the_main_one(tmp_path):
    files = {"train.py": "import torch\nprint(f'{1}')", "a.py": "print 1", "b.py": "print 2"}
    assert infer(tmp_path, files | {"requirements.txt": "torch==1.4.0"}).stack[3] != "2.7"


@pytest.mark.parametrize(("indent", "line"), [(None, ":1"), (1, ":16")])
def test_a_large_notebook_is_read_on_one_line_or_many(tmp_path, indent, line):
    cells = [
        {"cell_type": "markdown", "source": ["import wandb\n"], "outputs": ["A" * 5_000_000]},
        {"cell_type": "code", "source": ["import torch\n", "import einops"]},
    ]
    found = infer(tmp_path, {"paper.ipynb": json.dumps({"cells": cells}, indent=indent)})
    assert found.pip == ["einops"]
    assert f"# paper.ipynb{line}\n" in found.proposal.text


def test_a_broken_notebook_is_named(tmp_path):
    assert infer(tmp_path, LISTED | {"a.ipynb": '{"cells": ['}).warned("a.ipynb", "Not read")


def test_ten_times_the_pins_take_about_ten_times_as_long(tmp_path):
    def seconds(count):
        pins = "".join(f"package{n}==1.{n}\n" for n in range(count))
        code = "".join(f"import package{n}\n" for n in range(count))
        files = {"requirements.txt": f"torch==1.10.0\n{pins}", "train.py": code}
        started = time.process_time()
        assert len(infer(tmp_path / str(count), files).pip) == count
        return time.process_time() - started

    seconds(1)  # the tables load
    assert seconds(3000) < 20 * seconds(300)


def test_the_table_gives_each_well_known_package_its_module():
    rows = {row["package"]: row["modules"].split() for row in read_table(TABLE)}
    assert len(rows) > 2000
    for package in packages().well_known:
        assert package in {p.package for m in rows[package] if (p := provider_of(m))}


def test_the_tool_reads_a_wheels_record(tmp_path):
    spec = importlib.util.spec_from_file_location(
        "imports", Path(__file__).parents[2] / "tools/imports.py"
    )
    tool = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(tool)
    with zipfile.ZipFile(tmp_path / "a.whl", "w") as wheel:
        for path in (
            *("Lab_Tools-1.0.dist-info/RECORD", "lab/__init__.py", "lab/io/__init__.py"),
            *("fast.cpython-38-x86_64-linux-gnu.so", "google/lab/__init__.py", "tests/__init__.py"),
        ):
            wheel.writestr(path, "")
    table = tmp_path / "imports.csv"
    tool.rewrite(table, [tool.wheel_record(tmp_path / "a.whl")], "wheel", {"lab-tools"})
    row = {"package": "lab-tools", "modules": "fast google.lab lab", "compiled": "yes"}
    assert read_table(table) == [row | {"source": "wheel"}]


def test_a_package_that_loads_its_whole_folder_needs_all_of_it(tmp_path):
    files = {
        "train.py": "import torch\nfrom layers import *",
        "layers/__init__.py": "import glob\n__all__ = names(glob.glob('*.py'))",
        "layers/faces.py": "import dlib",
    }
    assert names(infer(tmp_path, LISTED | files)) == {"dlib"}


def test_a_linked_repository_is_offered_for_an_unknown_import_and_not_taken(tmp_path):
    url = "https://github.com/some-lab/lab-tools"
    files = {"README.md": f"Built on [our tools]({url}).", "train.py": "import torch, lab_tools"}
    found = infer(tmp_path, LISTED | files)
    assert found.pip == []
    assert found.warned("train.py:1", f"git+{url}")


def test_an_old_theanos_sparse_module_gets_the_test_tools_that_it_imports(tmp_path):
    files = {"requirements.txt": "theano==0.8.2", "train.py": "from theano import sparse"}
    assert names(infer(tmp_path, files)) == {"nose", "nose-parameterized"}
