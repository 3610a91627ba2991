"""A folder as RECIPE, on the commands that need no engine. The host's cards are stand-ins."""

import shutil

import pytest

from cudakiln.build.project import Aim, plan_to_lock
from cudakiln.host import system
from cudakiln.host.gpus import HostGpu
from cudakiln.model.plan import Flavour
from cudakiln.recipe.catalog import catalog_folder
from cudakiln.recipe.load import load_recipe
from support.cardless import no_cards  # noqa: F401
from support.cli import in_process
from support.nvidia_stand_ins import card, stand_in_smi
from support.repositories import write_project

pytestmark = pytest.mark.usefixtures("no_cards")
RECIPE = "frameworks: {pytorch: 1.7.1}\n"


@pytest.fixture
def plan(tmp_path):
    write_project(tmp_path, {"clone/paper.yaml": RECIPE})
    return lambda *words, env=None: in_process("plan", *words, "--json", env=env, cwd=tmp_path)


def test_with_no_card_a_folder_takes_the_cpu_flavour_and_says_so_once(plan):
    done = plan("clone").ok()
    assert (done.json["name"], done.json["cuda"]) == ("paper", None)
    assert done.stderr.count("no NVIDIA card") == 1


@pytest.mark.parametrize(
    "words", [["clone/paper.yaml"], ["clone", "--gpu", "V100"], ["clone", "--cuda", "10.2"]]
)
def test_the_file_or_a_named_gpu_asks_for_cuda(plan, words):
    done = plan(*words).ok()
    assert done.json["cuda"]
    assert "no NVIDIA card" not in done.stderr


def test_with_a_card_it_takes_cuda_unless_told(plan, tmp_path):
    env = {"PATH": stand_in_smi(tmp_path / "bin", [card(0)])}
    assert plan("clone", env=env).ok().json["cuda"]
    assert plan("clone", "--cpu", env=env).ok().json["cuda"] is None


@pytest.mark.parametrize("command", ["plan", "lock", "render", "fetch", "build"])
def test_a_broken_driver_is_never_taken_for_no_card(plan, tmp_path, command):
    env = {"PATH": stand_in_smi(tmp_path / "bin", [], failure="Driver/library version mismatch")}
    done = in_process(command, "clone", env=env, cwd=tmp_path)
    assert done.status == 3
    assert "version mismatch" in done.stderr
    assert plan("clone", "--cpu", env=env).ok().json["cuda"] is None


def test_nor_is_a_card_with_no_driver(plan, monkeypatch):
    monkeypatch.setattr(system, "has_nvidia_card", lambda: True)
    done = plan("clone")
    assert done.status == 3
    assert "no driver" in done.stderr


def test_a_framework_with_no_cpu_flavour_keeps_cuda(plan, tmp_path):
    write_project(tmp_path, {"clone/paper.yaml": "frameworks: {cupy: 7.8.0}"})
    done = plan("clone").ok()
    assert done.json["cuda"]
    assert "has no CPU flavour" in done.stderr


@pytest.mark.parametrize(
    ("word", "name"),
    [
        ("pytorch", "pytorch"),
        ("./pytorch", "mine"),
        ("pytorch/", "mine"),
        ("theano-cuda10", "theano-cuda10"),
        ("torch", "pytorch"),
        ("~/torch", "mine"),
    ],
)
def test_a_name_outranks_a_folder_that_is_not_written_as_a_path(plan, tmp_path, word, name):
    for folder in ("pytorch", "theano-cuda10", "torch"):
        write_project(tmp_path / folder, {"mine.yaml": RECIPE})
    assert plan(word, env={"HOME": tmp_path}).ok().json["name"] == name


def test_a_broken_recipe_gives_its_own_error(plan, tmp_path):
    write_project(tmp_path, {"clone/paper.yaml": RECIPE + "pipp: [tqdm]\n"})
    done = plan("clone")
    assert done.status == 2
    assert "clone/paper.yaml:2: `pipp` is not a key" in done.stderr


@pytest.mark.parametrize("command", ["plan", "lock", "render", "fetch", "build"])
def test_with_no_recipe_a_command_says_what_to_type(tmp_path, command):
    write_project(tmp_path, {"my clone/requirements.txt": "torch==1.7.1"})
    done = in_process(command, "my clone", cwd=tmp_path)
    assert done.status == 2
    assert "`cudakiln run './my clone' --build -- COMMAND`" in done.stderr
    assert [each.name for each in (tmp_path / "my clone").iterdir()] == ["requirements.txt"]


def test_a_clone_under_another_name_renders_the_same(tmp_path):
    rendered = set()
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        for file in catalog_folder().glob("chainer1-cuda7.*"):
            shutil.copy(file, tmp_path / name)
        in_process("render", ".", cwd=tmp_path / name).ok()
        rendered.add((tmp_path / name / "dockerfiles/chainer1-cuda7-cpu/Dockerfile").read_text())
    assert len(rendered) == 1


def test_a_new_lock_is_for_the_cards_and_their_driver(tmp_path):
    recipe = load_recipe(str(write_project(tmp_path, {"a.yaml": RECIPE}) / "a.yaml"))
    ampere = HostGpu("0", "NVIDIA Graphics Device", driver="535.104.05", compute_capability="8.6")
    plan = plan_to_lock(recipe, Flavour.CUDA, Aim.at([ampere, ampere]))
    assert (plan.cuda, plan.gpus) == ("11.0", ("sm_86",))
    volta = HostGpu("0", "Tesla V100-SXM2-16GB", driver="418.87", compute_capability="7.0")
    assert plan_to_lock(recipe, Flavour.CUDA, Aim.at([volta])).cuda == "10.1"
