"""Compiled add-ons, really built from PyPI's sdists, and one from a stand-in for its repository."""

import subprocess

import pytest

from support.cli import cudakiln
from support.projects import commit_all, write_files
from support.recipes import discard, output_in
from support.server import serve

pytestmark = pytest.mark.catalog

NO_MAKERS = {"CUDAKILN_PACKAGES_ONLY": "1"}
SPLINE = """
import torch
from torch_spline_conv import spline_basis
basis, index = spline_basis(torch.tensor([[0.25]]), torch.tensor([3]), torch.ones(1).byte(), 1)
print(basis.tolist(), index.tolist())
"""
SCATTER = """
import torch
from torch_scatter import scatter_max
best, where = scatter_max(torch.tensor([1.0, 5.0, 3.0]), torch.tensor([0, 0, 1]))
print(best.tolist(), where.tolist())
"""
# It asks nvcc unless it is told the GPUs, as the real one does, and records what it was given.
APEX = """
import os, torch
from setuptools import setup
if not torch.cuda.is_available() and "TORCH_CUDA_ARCH_LIST" not in os.environ:
    raise SystemExit("no nvcc")
def check_cuda_torch_binary_vs_bare_metal(cuda_dir):
    raise SystemExit("another minor version")
if "MAX_JOBS" in os.environ:
    check_cuda_torch_binary_vs_bare_metal(None)
    open("apex.py", "w").write("JOBS = " + os.environ["MAX_JOBS"])
setup(name="apex", version="0.1", py_modules=["apex"])
"""


@pytest.fixture
def built(engine, tmp_path):
    def build(text, *options, env=NO_MAKERS):
        recipe = tmp_path / "with-addon.yaml"
        recipe.write_text(text)
        return cudakiln("build", recipe, *options, "--json", env=env, timeout=3600).ok()

    yield build
    discard(engine, "cudakiln/with-addon")


def test_an_sdist_gets_nvcc_and_gpu_code_unasked(engine, built):
    text = "frameworks: {pytorch: 1.13.1}\npip: [torch-spline-conv]\n"
    image = built(text, "--gpu", "T4").json[0]["image"]
    assert output_in(engine, image, "python", "-c", SPLINE) == "[[0.5, 0.5]] [[0, 1]]\n"
    libraries = cudakiln("inspect", image, "--json").ok().json["libraries"]
    own = [each["native"] for each in libraries if "torch_spline_conv/_basis_cuda" in each["path"]]
    assert own == [["7.5"]]


def test_a_recipe_for_nvcc_builds_in_the_cpu_flavour(engine, built):
    done = built(
        "frameworks: {pytorch: 1.5.1}\nnvcc: true\nenv: {FORCE_CUDA: '1'}\n"
        "pip: [torch-scatter, flash-attn]\n",
        "--cpu",
    )
    image = done.json[0]["image"]
    assert "leaves out flash-attn" in done.stderr
    assert output_in(engine, image, "python", "-c", SCATTER) == "[5.0, 3.0] [1, 2]\n"
    cudakiln("verify", image).ok()


def test_a_plain_name_is_built_from_its_repository(engine, built, tmp_path):
    folder = write_files(tmp_path / "apex", {"setup.py": APEX})
    commit_all(folder)
    for command in (["tag", "22.04-dev"], ["update-server-info"]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    with serve() as site:
        files = (file for file in (folder / ".git").rglob("*") if file.is_file())
        site.files = {
            f"/NVIDIA/apex/{f.relative_to(folder / '.git')}": f.read_bytes() for f in files
        }
        site.upstream = lambda path: site.files.get(path.partition("?")[0])
        env = NO_MAKERS | {"CUDAKILN_MIRROR_GITHUB": site.url}
        done = built("frameworks: {pytorch: 1.5.1}\npip: [apex]\n", "--cpu", env=env)
    jobs = output_in(engine, done.json[0]["image"], "python", "-c", "import apex; print(apex.JOBS)")
    assert int(jobs) >= 1
    assert site.url not in (tmp_path / "with-addon.lock").read_text()
