"""`run FOLDER` and `run --build`, on a real engine. Any cards are stand-ins."""

import json
import os
import shutil
import subprocess

import pytest

from cudakiln.errors import KilnError
from cudakiln.recipe.catalog import catalog_folder
from support.cardless import no_cards  # noqa: F401
from support.cli import cudakiln, in_process
from support.nvidia_stand_ins import card, stand_in_smi
from support.repositories import commit, write_project

pytestmark = pytest.mark.usefixtures("no_cards")
BARE = {"requirements.txt": "torch==1.7.1\n", "train.py": "import torch\n"}
CARDS = [card(0), card(1, "NVIDIA GeForce RTX 3090", "8.6")]


def files_in(folder):
    return sorted(each.name for each in folder.iterdir())


@pytest.fixture
def clone(small_image, tmp_path):
    """A project whose recipe's image is built already."""
    folder = write_project(tmp_path / "my clone", {"data/top": "", "src/deep/file": ""})
    for file in catalog_folder().glob("chainer1-cuda7.*"):
        shutil.copy(file, folder)
    return folder


@pytest.fixture
def on_cards(lab, tmp_path):
    """Runs a bare project on a host with these cards, up to the lock, whose plan it gives."""

    def run(*flags, cards=CARDS, files=BARE, **smi):
        path = stand_in_smi(tmp_path / "bin", cards, **smi)
        env = lab.env | {"PATH": f"{lab.toolkit.hook.parent}{os.pathsep}{path}"}
        project, plans = write_project(tmp_path / "net", files), []

        def stand_in_for_locking(_recipe, plan, *_):
            plans.append(plan)
            raise KilnError("as far as the lock")

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("cudakiln.lock.update.update_lock", stand_in_for_locking)
            done = in_process("run", ".", "--build", *flags, "--", "true", env=env, cwd=project)
        return done, next(iter(plans), None)

    return run


def test_the_command_starts_in_the_project_or_where_you_are_in_it(clone, tmp_path):
    run = ("--build", "--", "sh", "-c")
    done = cudakiln("run", clone.name, *run, "pwd; ls data", cwd=tmp_path).ok()
    assert done.stdout == f"{clone}\ntop\n"
    assert len(done.stderr.splitlines()) == 1  # the flavour, and no step of a build
    done = cudakiln("run", "../..", *run, "pwd; touch ../../data/new", cwd=clone / "src/deep").ok()
    assert done.stdout == f"{clone}/src/deep\n"
    assert (clone / "data/new").exists()


def test_other_commands_find_the_same_image(clone, small_image):
    assert in_process("build", clone, "--json").ok().json[0]["image"] == small_image
    assert in_process("inspect", clone, "--json").ok().json["image"] == small_image


def test_attach_takes_the_folder_and_not_another_clones_job(clone, tmp_path):
    other = shutil.copytree(clone, tmp_path / "other")
    cudakiln("run", clone, "--detach", "--", "sh", "-c", "echo mine; exit 4").ok()
    assert "no job" in cudakiln("attach", other, "--stop").stderr
    done = cudakiln("attach", clone)
    assert (done.status, done.stdout) == (4, "mine\n")


def test_a_folder_with_no_recipe_yields_to_an_image_of_its_name(lab, tmp_path):
    write_project(tmp_path, {f"{lab.image}/train.py": "", "absent/train.py": ""})
    done = in_process("run", lab.image, "--dry-run", env=lab.env, cwd=tmp_path).ok()
    assert lab.image in done.stdout
    for name in (f"./{lab.image}", "absent"):
        done = in_process("run", name, env=lab.env, cwd=tmp_path)
        assert done.status == 2
        assert "--build -- COMMAND" in done.stderr


def test_a_dry_run_writes_and_clones_nothing(lab, tmp_path):
    commit(tmp_path / "net", BARE, "2021-01-01")
    dry = ("--build", "--dry-run", "--", "python", "train.py")
    done = in_process("run", "net", *dry, env=lab.env, cwd=tmp_path).ok()
    assert done.stdout.endswith("cudakiln/net python train.py\n")
    assert "A real run first writes net/net.yaml" in done.stderr
    assert files_in(tmp_path / "net") == [".git", *BARE]
    (tmp_path / "empty").mkdir()
    url = (tmp_path / "net").as_uri()
    assert in_process("run", url, *dry, env=lab.env, cwd=tmp_path / "empty").status == 2
    assert files_in(tmp_path / "empty") == []


@pytest.mark.parametrize(
    ("flags", "kinds"),
    [((), 2), (("--gpus", "auto"), 2), (("--gpus", "1"), 1), (("--gpus", "none"), 0)],
)
def test_the_recipe_and_the_lock_are_for_the_cards_of_the_run(on_cards, tmp_path, flags, kinds):
    done, plan = on_cards(*flags)
    assert (tmp_path / "net/net.yaml").exists(), done.stderr
    assert done.stdout == ""
    assert len(plan.gpus) == kinds
    assert plan.cuda == ("11.0" if kinds else "10.2")


def test_a_broken_driver_stops_it_before_anything_is_written(on_cards, tmp_path):
    broken = {"cards": [], "failure": "Driver/library version mismatch"}
    assert on_cards(**broken)[0].status == 3
    assert files_in(tmp_path / "net") == [*BARE]
    assert on_cards("--cpu", **broken)[1].cuda is None


def test_a_stack_that_goes_wrong_on_the_card_is_not_locked(on_cards):
    done, plan = on_cards(files={"old.yaml": "frameworks: {pytorch: 1.3.1}"})
    assert (done.status, plan) == (1, None)
    assert "old is unsafe on the GeForce RTX 3090" in done.stderr


@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
def test_code_that_needs_a_gpu_is_not_built_on_a_host_with_none(lab, tmp_path, flags):
    project = write_project(tmp_path / "net", {"requirements.txt": "cupy-cuda101==7.8.0\n"})
    done = in_process("run", project, "--build", *flags, env=lab.env)
    assert done.status == 3
    assert "has no CPU flavour, and this host has no NVIDIA card" in done.stderr


def test_a_folder_that_cannot_be_written_is_a_clear_error(lab, tmp_path, monkeypatch):
    project, access = write_project(tmp_path / "net", BARE), os.access
    # A stand-in for the folder's mode, which would not bind root.
    monkeypatch.setattr(os, "access", lambda path, mode: path != project and access(path, mode))
    done = in_process("run", project, "--build", env=lab.env)
    assert done.status == 2
    assert "you cannot write one there" in done.stderr


@pytest.mark.catalog
def test_from_a_git_url_to_the_projects_own_script(engine, tmp_path):
    files = {
        "requirements.txt": "chainer==1.8.1\n",
        "one-command.yaml": "lr: 0.1\n",
        "train.py": "import chainer\nprint(open('one-command.yaml').read().strip())\n",
    }
    commit(tmp_path / "origin/one-command", files, "2016-06-01")
    url, project = (tmp_path / "origin/one-command").as_uri(), tmp_path / "one-command"
    run = ("--build", "--", "python")
    options = {"cwd": tmp_path, "stdin": subprocess.DEVNULL}
    assert cudakiln("run", url, *run, "train.py", **options).ok().stdout == "lr: 0.1\n"
    assert "==>" not in cudakiln("run", url, *run, "train.py", **options).ok().stderr

    recipe = project / "one-command-recipe.yaml"
    recipe.write_text(recipe.read_text() + "pip: [toml]\ncheck: test -f train.py\n")
    cudakiln("run", project, *run, "-c", "import toml", **options).ok()
    assert list(json.loads(recipe.with_suffix(".lock").read_text())["flavours"]) == ["cpu"]
    checks = cudakiln("verify", project, "--json", **options).ok().json["checks"]
    assert {each["name"]: each["status"] for each in checks}["recipe-check"] == "passed"
