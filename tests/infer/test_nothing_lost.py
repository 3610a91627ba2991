"""What a project asks for ends in the recipe or in a warning, and a secret in neither."""

import json

import pytest

from support.repositories import infer

TORCH = "torch==1.7.1\n"
BASE = "FROM python:3.7\nRUN pip install torch==1.7.1\n"
LAB = "git+https://example.org/lab"


def test_no_secret_of_a_dockerfile_is_copied(tmp_path):
    secrets = {
        "SSHPASS": "hunter",
        "ROOT_PSWD": "hunter",
        "DB_CREDS": "hunter",
        "OPENAIKEY": "hunter",
        "VNCPW": "hunter",
        "JAVA_OPTS": "-Dhttp.proxyHost=hunter",
        "NB_ARGS": "--password hunter",
        "BY_DEFAULT": "${TOKEN:-hunter}",
        "REMOTE": "alice:hunter",
        "COMET": "123e4567-e89b-12d3-a456-426614174000",
        "REDIS_HOST": "10.1.2.3",
    }
    settings = {
        "PYTORCH_CUDA_ALLOC_CONF": "max_split_size_mb:128",
        "CUBLAS_WORKSPACE_CONFIG": ":4096:8",
        "DEVICE": "cuda:0",
        "MASTER_ADDR": "127.0.0.1",
        "CACHE_BYPASS": "on",
        "DNN": "7.6.5.32-1+cuda10.2",
    }
    lines = "".join(f'ENV {name}="{value}"\n' for name, value in (secrets | settings).items())
    found = infer(tmp_path, {"Dockerfile": BASE + lines})
    assert found.recipe["env"] == settings
    assert all(map(found.warned, secrets)) and not found.warned("hunter")


def test_a_part_of_a_listed_name_does_not_answer_an_import(tmp_path):
    listed = f"{TORCH}einops\n{LAB}/sixd.git\n{LAB}/py-labtool-fork.git"
    found = infer(tmp_path, {"requirements.txt": listed, "train.py": "import ops, six, labtool"})
    assert "six" in found.pip
    assert found.warned("import ops") and not found.warned("import labtool")


def test_a_scripts_installs_beside_a_list_are_taken_or_named(tmp_path):
    script = f"apt-get install ffmpeg\npip install lmdb labtool {LAB}/labnet.git {LAB}/timm.git"
    code = "import labtool, labnet, timm"
    found = infer(tmp_path, {"requirements.txt": TORCH, "install.sh": script, "train.py": code})
    assert found.pip == ["labtool", f"{LAB}/labnet.git", "timm"]
    assert found.warned("install.sh:1", "ffmpeg") and found.warned("install.sh:2", "lmdb")
    assert found.warned("timm.git", "PyPI's package")


def test_a_placeholder_is_no_package(tmp_path):
    readme = f"pip install {TORCH}\npip install your_package_name PACKAGE requirements"
    found = infer(tmp_path, {"README.md": readme})
    assert found.pip == [] and found.warned("README.md:3", "requirements")


def test_an_install_is_never_called_housekeeping(tmp_path):
    steps = [
        'eval "pip install lmdb"',
        "sudo -u bob pip install six",
        'su bob -c "pip install tqdm"',
        "find . -name '*.txt' -exec pip install -r {} +",
        "conda update numpy",
        "LOG=$(pip install easydict)",
        "cat fetch.py | python",
    ]
    found = infer(tmp_path, {"Dockerfile": BASE + "".join(f"RUN {step}\n" for step in steps)})
    assert found.pip == ["lmdb", "six", "tqdm"]
    assert all(f"#   Dockerfile:{line}: " in found.proposal.text for line in range(6, 10))
    assert not found.warned("housekeeping")


def test_a_command_that_runs_itself_ends(tmp_path):
    script = 'AGAIN=\'sh -c "$AGAIN"\'\nsh -c "$AGAIN"\npip install torch six'
    assert infer(tmp_path, {"install.sh": script}).pip == ["six"]


def test_a_notebooks_commands_share_one_shell(tmp_path):
    lines = [
        "import torch, labtool\n",
        "if in_colab:\n",
        "    !pip install lmdb\n",
        "!git clone https://example.org/lab/labtool\n",
        "%cd labtool\n",
        "!pip install -e .",
    ]
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": lines}]})
    assert infer(tmp_path, {"train.ipynb": notebook}).pip == ["lmdb", f"{LAB}/labtool"]


@pytest.mark.parametrize(
    ("code", "is_kept"),
    [
        ('print(f"{1}")', False),
        ("import urllib.request", False),
        ("import future.standard_library\nimport urllib.request", True),
        ("if PY3:\n    import urllib.request", True),
    ],
)
def test_the_main_scripts_outrank_a_readmes_python(tmp_path, code, is_kept):
    found = infer(tmp_path, {"README.md": "Requires Python 2.7, PyTorch 1.1", "train.py": code})
    assert (found.stack[3] == "2.7") == is_kept
    assert found.warned("README.md:1", "Python 2.7", "train.py:1") != is_kept


@pytest.mark.parametrize(
    ("listed", "module", "pip"),
    [
        (f"{TORCH}mmcv==1.3.9", "mmcv.ops", "mmcv-full==1.3.9"),
        (TORCH, "mmcv.ops", "mmcv-full"),
        (f"{TORCH}mmcv==1.3.9", "mmcv", "mmcv==1.3.9"),
        ("torch==2.1.0", "mmcv.ops", "mmcv"),
    ],
)
def test_the_operators_of_mmcv_1_are_in_mmcv_full(tmp_path, listed, module, pip):
    files = {"requirements.txt": listed, "train.py": f"import {module}"}
    assert infer(tmp_path, files).pip == [pip]


@pytest.mark.parametrize(("jaxlib", "jax"), [("0.1.65", "0.2.13"), ("0.1.47", "0.2.0")])
def test_jaxlibs_version_is_not_jaxs(tmp_path, jaxlib, jax):
    found = infer(tmp_path, {"README.md": f"pip install jax jaxlib=={jaxlib}"})
    assert found.stack[1] == jax and not found.warned(f"JAX {jaxlib}")


@pytest.mark.parametrize("password", ["hun/ter", "hun#ter"])
def test_a_password_that_looks_like_a_path_is_removed(tmp_path, password):
    line = f"git+https://bob:{password}@example.org/lab/tool.git@v1"
    found = infer(tmp_path, {"requirements.txt": TORCH + line})
    assert found.pip == [f"{LAB}/tool.git@v1"] and not found.warned("hun")


def test_an_empty_submodule_is_named(tmp_path):
    modules = "[submodule 'a']\npath = timm\n[submodule 'b']\npath = nets\n"
    found = infer(tmp_path, {".gitmodules": modules, "nets/a.py": "", "requirements.txt": TORCH})
    assert found.warned(".gitmodules:2", "timm") and not found.warned("nets")


def test_the_variables_of_a_conda_environment_are_named(tmp_path):
    text = "dependencies:\n  - pytorch=1.7.1\nvariables:\n  MUJOCO_GL: egl\n"
    assert infer(tmp_path, {"environment.yml": text}).warned("environment.yml:3", "variables")
