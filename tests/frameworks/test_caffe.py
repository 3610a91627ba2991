"""Caffe: its two flavours, a project's own fork, and how `init` recognises both."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from cudakiln.compat.gpus import Outcome, find_gpu, judge
from cudakiln.compat.planner import make_plan
from cudakiln.errors import BadInput
from cudakiln.frameworks import framework
from cudakiln.model.plan import Flavour
from cudakiln.model.recipe import Source
from cudakiln.recipe.load import load_recipe
from cudakiln.recipe.lockfile import current_lock
from cudakiln.render.local import design_of
from support.repositories import infer, write_project

FORK = {
    "caffe-ssd/src/caffe/proto/caffe.proto": "",
    "caffe-ssd/python/caffe/__init__.py": "",
    "caffe-ssd/python/requirements.txt": "nose",
    "caffe-ssd/examples/old.py": "import flask\nprint 'an example'\n",
}
SUBMODULE = '[submodule "x"]\n\tpath = {}\n\turl = https://example.org/x.git\n'


def catalog(flavour):
    recipe = load_recipe("caffe-cuda12")
    return recipe, current_lock(recipe, flavour)


def steps_of(design):
    step, found = design.last_step, {}
    while step:
        found |= {each.name: each for each in (step, step.takes) if each}
        step = step.parent
    return found


def test_the_cpu_flavour_is_conda_forges_build_and_no_fallback():
    design = design_of(*catalog(Flavour.CPU))
    assert "prebuilt-caffe" in steps_of(design)
    assert not design.fallbacks
    assert [each.name for each in design.lock.sources[0].prebuilt] == ["caffe"]


@pytest.mark.parametrize(("flavour", "cpu_only"), [(Flavour.CPU, "ON"), (Flavour.CUDA, "OFF")])
@pytest.mark.parametrize("in_recipe", [True, False])
def test_a_fork_is_compiled_once_in_either_flavour(tmp_path, flavour, cpu_only, in_recipe):
    fork = write_project(tmp_path, FORK) / "caffe-ssd"
    recipe, lock = catalog(flavour)
    if in_recipe:
        recipe = replace(recipe, sources=(Source("caffe", path=str(fork), cmake={"OWN": "1"}),))
    design = design_of(recipe, lock, {} if in_recipe else {"caffe": fork})
    steps = steps_of(design)
    builder = steps["source-caffe-build"]
    assert "prebuilt-caffe" not in steps and len(design.sources) == 1
    assert f"-DCPU_ONLY={cpu_only}" in builder.script
    assert ("-DOWN=1" in builder.script) is in_recipe
    assert builder.inputs["fetched/source"].path == fork
    assert {"own-files/CMakeLists.txt", "own-files/python/setup.py"} <= set(builder.inputs)


def test_a_lock_without_the_prebuilt_package_asks_for_the_source():
    recipe, lock = catalog(Flavour.CPU)
    lock = replace(lock, sources=(replace(lock.sources[0], prebuilt=()),))
    with pytest.raises(BadInput, match="--source caffe=PATH"):
        steps_of(design_of(recipe, lock))


@pytest.mark.parametrize("card", ["1080", "4090", "H100", "5090"])
def test_it_is_compiled_for_todays_cards(card):
    plan = make_plan(load_recipe("caffe-cuda12"))
    assert (plan.cudnn, judge(plan, find_gpu(card)).verdict) == (None, Outcome.RUNS)


def test_the_installed_package_wins_over_an_uncompiled_tree(tmp_path):
    hook = framework("caffe").folder / "build_files/python/_installed_caffe.py.in"
    files = {
        "site/_installed_caffe.py": hook.read_text(),
        "site/installed_caffe.pth": hook.with_name("installed_caffe.pth.in").read_text(),
        "site/caffe/__init__.py": "",
        "fork/caffe/__init__.py": "raise ImportError('No module named _caffe')",
    }
    code = (
        "import site, sys; site.addsitedir('site'); sys.path.insert(0, 'fork');"
        "import caffe; print(caffe.__file__)"
    )
    folder = write_project(tmp_path, files)
    found = subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True)
    assert Path(found.strip()) == tmp_path / "site/caffe/__init__.py"


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": "You need a working [Caffe](https://example.org) build."},
        {"requirements.txt": "numpy", "net.py": "import caffe"},
        {"models/net.prototxt": 'name: "net"\nlayer {\n  type: "ReLU"\n}\n'},
        {"solver.prototxt": "base_lr: 0.01\n", "README.md": "There is also a PyTorch port."},
        {"train.sh": "$CAFFE_ROOT/build/tools/caffe train --solver=$1\n"},
    ],
)
def test_init_recognises_it(tmp_path, files):
    found = infer(tmp_path, files)
    assert found.recipe["frameworks"] == {"caffe": "1.0"}
    assert "sources" not in found.recipe


@pytest.mark.parametrize(
    "files", [{"labels.prototxt": "item {\n  id: 1\n}\n"}, {"run.sh": "# caffe train was slow\n"}]
)
def test_other_files_of_those_kinds_are_no_sign(tmp_path, files):
    with pytest.raises(BadInput, match="Found no deep-learning framework"):
        infer(tmp_path, files)


def test_init_builds_a_vendored_fork_and_does_not_read_its_examples(tmp_path):
    found = infer(tmp_path, {**FORK, "train.py": "import caffe\nprint(f'{caffe}')\n"})
    assert found.recipe["sources"] == {"caffe": {"path": "caffe-ssd"}}
    assert (found.stack, found.pip) == (("caffe", "1.0", "12.8", "3.7"), [])


def test_a_project_may_itself_be_the_fork(tmp_path):
    files = {name.removeprefix("caffe-ssd/"): text for name, text in FORK.items()}
    assert infer(tmp_path, files).recipe["sources"] == {"caffe": {"path": "."}}


def test_an_empty_submodule_is_named_with_a_warning(tmp_path):
    files = {".gitmodules": SUBMODULE.format("caffe-fast-rcnn"), "demo.py": "import caffe"}
    found = infer(tmp_path, files)
    assert found.recipe["sources"] == {"caffe": {"path": "caffe-fast-rcnn"}}
    assert found.warned(".gitmodules:2", "git submodule update")


@pytest.mark.parametrize("path", ["../caffe", "/opt/caffe", "caffe2", "data"])
def test_other_submodules_are_no_fork(tmp_path, path):
    files = {".gitmodules": SUBMODULE.format(path), "demo.py": "import caffe"}
    assert "sources" not in infer(tmp_path, files).recipe


def test_beside_another_framework_it_is_left_out(tmp_path):
    files = {"requirements.txt": "torch==1.7.1", "train.py": "import torch", **FORK}
    found = infer(tmp_path, {**files, "convert.py": "import torch\nimport caffe"})
    assert (list(found.recipe["frameworks"]), found.pip) == (["pytorch"], [])
    assert "sources" not in found.recipe
    assert found.warned("Caffe", "add caffe to `frameworks`")
