"""A version's +label is understood or refused, wherever it is written."""

import pytest

from cudakiln.compat.planner import make_plan
from cudakiln.compat.spec import recipe_from_specs
from cudakiln.errors import BadInput
from cudakiln.recipe.load import parse_recipe
from support.cli import cudakiln
from support.repositories import infer

NVIDIAS = "1.15.5+nv22.12"  # only its last release is a variant


@pytest.mark.parametrize(
    "spec",
    [
        f"tensorflow=={NVIDIAS}",
        "torch==2.0.1+rocm5.4.2",
        "torch==2.1.0a0+b5021ba.nv23.07",
        "torch==2.0.1+cpu.cxx11.abi",
        "torch==1.9.1+cu111.patched",
        "torch==1.9.1+cu1111",
        "theano==1.0.4+unknown",
    ],
)
def test_a_special_build_is_refused_in_a_plan_a_recipe_and_a_project(spec, tmp_path):
    with pytest.raises(BadInput, match="is a special build"):
        make_plan(recipe_from_specs([spec]))
    with pytest.raises(BadInput, match=r"r:2: .* is a special build"):
        parse_recipe(f"frameworks:\n  {spec.replace('==', ': ')}\n", "r")
    with pytest.raises(BadInput, match=r"r:2: .* is a special build"):
        parse_recipe(f"frameworks: [tensorflow]\npip: [{spec}]\n", "r")
    with pytest.raises(BadInput, match=r"requirements.txt:1: .* is a special build"):
        infer(tmp_path, {"requirements.txt": spec})


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": f"nvidia-tensorflow[horovod]=={NVIDIAS}"},
        {"requirements.txt": f"tensorflow @ file:///tmp/tensorflow-{NVIDIAS}-cp38-cp38-linux.whl"},
        {"requirements.txt": "https://example.org/tensorflow-1.15.5%2Bnv22.12-py3-none-any.whl"},
        {"requirements.txt": "-c pins\ntensorflow", "pins": f"tensorflow=={NVIDIAS}"},
        {"environment.yml": f"dependencies:\n- tensorflow={NVIDIAS}=pypi_0"},
        {"pyproject.toml": f'[tool.poetry.dependencies]\ntensorflow = "{NVIDIAS}"'},
        {"Dockerfile": f"RUN pip install tensorflow=={NVIDIAS}"},
        {"README.md": f"Tested with TensorFlow {NVIDIAS}.", "a.py": "import tensorflow"},
    ],
)
def test_init_finds_the_label_in_any_file(files, tmp_path):
    with pytest.raises(BadInput, match=r"\+nv22\.12 is a special build"):
        infer(tmp_path, files)


def test_a_readme_may_offer_a_special_build_beside_a_usual_one(tmp_path):
    commands = "pip install torch==2.0.1+cu118\npip install torch==2.0.1+rocm5.4.2\n"
    assert infer(tmp_path, {"README.md": commands}).stack[:3] == ("pytorch", "2.0.1", "11.8")


@pytest.mark.parametrize(
    ("spec", "pinned", "cuda", "warning"),
    [
        ("torch==1.9.1+CU111", None, "11.1", ""),
        ("torch==1.7.1+cu92", None, "9.2", ""),
        ("torch==1.9.1+cpu", None, "10.2", "has no CUDA"),
        ("jax==0.2.13+cuda110", None, "11.0", ""),
        ("jax==0.4.13+cuda12.cudnn89", None, "12.0", "only the CUDA is heeded"),
        ("jax==0.3.25+cuda11.cudnn82", "11.7", "11.7", ""),
    ],
)
def test_a_label_that_is_understood(spec, pinned, cuda, warning):
    plan = make_plan(recipe_from_specs([spec], pinned))
    assert plan.cuda == cuda
    assert warning in " ".join(plan.warnings)


def test_python_and_cuda_take_no_label():
    with pytest.raises(BadInput, match=r"knows no Python 3\.8\+pypy"):
        make_plan(recipe_from_specs(["torch==1.9.1"], python="3.8+pypy"))


def test_the_command_says_what_to_write_instead():
    done = cudakiln("plan", f"tensorflow=={NVIDIAS}")
    assert (done.status, "Write 1.15.5 for the stock build" in done.stderr) == (2, True)
