"""A copy of cudakiln gains the folders under folders/, and nothing else.

They are a framework from conda-forge, one that is built from source, and a variant.
"""

import shutil
from functools import partial
from pathlib import Path
from uuid import uuid4

import pytest

from support.cli import cudakiln
from support.later_cudakiln import later_cudakiln
from support.projects import archive_of
from support.recipes import discard, output_in
from support.server import serve, sha256

HERE = Path(__file__).parent
SOURCE = HERE / "tinynet"
ARCHIVE = archive_of(
    {p.relative_to(SOURCE).as_posix(): p.read_text() for p in SOURCE.rglob("*.*")}, "tinynet-1.2"
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    package = later_cudakiln(tmp_path_factory.mktemp("extended"))
    shutil.copytree(HERE / "folders", package / "frameworks", dirs_exist_ok=True)
    with serve() as site:
        site.files["/tinynet.tar.gz"] = ARCHIVE
        source = {"TINYNET_URL": f"{site.url}/tinynet.tar.gz", "TINYNET_SHA256": sha256(ARCHIVE)}
        yield partial(cudakiln, env={"PYTHONPATH": package.parent, **source})


@pytest.fixture
def verified(run, engine, tmp_path):
    """Builds a recipe. Gives its image, and the checks that it passed."""
    recipe = tmp_path / f"folder-{uuid4().hex[:8]}.yaml"

    def build(text, *flags):
        recipe.write_text(text)
        image = run("build", recipe, *flags, "--json").ok().json[0]["image"]
        checks = run("verify", image, "--json").ok().json["checks"]
        return image, {check["name"] for check in checks if check["status"] == "passed"}

    yield build
    discard(engine, f"cudakiln/{recipe.stem}")


def verdicts(plan):
    return [each["verdict"] for each in plan["gpus"]]


def test_init_and_explain_know_a_new_folder(run, tmp_path):
    (tmp_path / "train.py").write_text("import tinynet\n")
    plan = run("init", tmp_path, "--gpu", "T4", "--json", cwd=tmp_path).ok().json
    assert (plan["frameworks"], verdicts(plan)) == ({"tinynet": "1.2"}, ["runs"])
    assert plan["architectures"]  # a build from source gets nvcc
    log = "TinyNetError: the exponent is too large\n"
    assert run("explain", "--json", input=log).ok().json["findings"][0]["id"] == "tinynet-overflow"


def test_shared_signatures_know_a_new_folders_library(run):
    log = "OSError: libtinynet.so: cannot open shared object file: No such file or directory\n"
    (finding,) = run("explain", "--json", input=log).ok().json["findings"]
    assert finding["id"] == "framework-library-missing"
    assert "part of TinyNet" in finding["cause"]


def test_a_folder_takes_the_place_of_an_uncovered_framework(tmp_path, tmp_path_factory):
    package = later_cudakiln(tmp_path_factory.mktemp("covered"))
    for file in shutil.copytree(HERE / "folders/autograd", package / "frameworks/dynet").glob(
        "*.*"
    ):
        file.write_text(file.read_text().replace("autograd", "dynet").replace("Autograd", "DyNet"))
    run = partial(cudakiln, env={"PYTHONPATH": package.parent})
    (tmp_path / "train.py").write_text("import dynet\n")
    planned = "No release of DyNet can be installed"  # its folder has no build for CUDA
    assert planned in run("init", tmp_path, cwd=tmp_path).stderr
    only_named = cudakiln("init", tmp_path, cwd=tmp_path).stderr
    assert "DyNet" in only_named and planned not in only_named


def test_a_new_folders_index_takes_a_mirror(run):
    env = run.keywords["env"] | {"CUDAKILN_MIRROR_TINYNET": "no address"}
    done = run("lock", "theano-cuda10", env=env)
    assert (done.status, "CUDAKILN_MIRROR_TINYNET must be an address" in done.stderr) == (2, True)


def test_a_framework_from_conda_with_no_cuda_build_is_planned_for_the_cpu(run):
    assert "autograd==1.6.2 from conda-forge" in run("plan", "autograd", "--cpu").ok().stdout
    assert "Autograd has no build for CUDA" in run("plan", "autograd").stderr


@pytest.mark.catalog
def test_a_framework_from_conda_builds_and_verifies(verified):
    _, passed = verified("frameworks: {autograd: 1.6.2}\npip: [easydict, autograd]\n", "--cpu")
    assert {"autograd-version", "autograd-cpu-exp"} <= passed


@pytest.mark.catalog
def test_a_framework_from_source_holds_code_for_the_planned_gpus(verified, run):
    image, passed = verified("frameworks: [tinynet]\n", "--gpu", "A100")
    assert {"tinynet-version", "tinynet-cpu-exp"} <= passed
    libraries = run("inspect", image, "--json").ok().json["libraries"]
    (own,) = (each for each in libraries if each["path"].endswith("/libtinynet.so"))
    assert (own["native"], own["ptx"]) == (["8.0"], ["8.0"])


@pytest.mark.catalog
def test_a_vendors_build_is_not_overwritten_by_the_stock_one(verified, engine):
    text = "frameworks: {tensorflow: 2.3.0+intel}\npip: [tensorflow-text==2.3.0]\n"
    image, passed = verified(text, "--cpu")
    assert "tensorflow-cpu-training" in passed
    installed = output_in(engine, image, "pip", "freeze").split()
    names = {line.partition("==")[0] for line in installed}
    assert names & {"tensorflow", "tensorflow-cpu", "intel-tensorflow"} == {"intel-tensorflow"}
