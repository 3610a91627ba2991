"""The command: what it writes, prints and refuses."""

import json

import pytest

from cudakiln.cli.app import execute
from support.cli import cudakiln
from support.repositories import write_project

FILES = {"requirements.txt": "tensorflow-gpu==1.13.1\npkg-resources==0.0.0\n"}


@pytest.fixture
def paper(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_project(tmp_path / "My Paper", FILES)


def test_it_writes_a_recipe_that_plans_as_it_said(paper, capsys):
    result = cudakiln("init", paper, "--json").ok().json
    assert (result["recipe"], result["frameworks"]) == ("my-paper.yaml", {"tensorflow": "1.13.1"})
    assert "pkg-resources" in result["warnings"][0]
    assert execute(["plan", "my-paper.yaml", "--json"]) == 0
    plan = json.loads(capsys.readouterr().out)
    assert all(plan[key] == result[key] for key in ("name", "frameworks", "python", "cuda"))
    assert [file.name for file in paper.iterdir()] == ["requirements.txt"]


def test_it_says_what_it_took_from_which_line(paper, capsys):
    assert execute(["init", str(paper), "--output", "new/tf.yaml"]) == 0
    printed = capsys.readouterr()
    assert "requirements.txt:1 (tensorflow-gpu==1.13.1)" in printed.out
    assert "cudakiln build new/tf.yaml" in printed.out
    assert "warning: requirements.txt:2: Left out pkg-resources" in printed.err


def test_it_overwrites_only_when_asked(paper, capsys):
    mine = paper / "mine.yaml"
    mine.write_text("mine")
    assert execute(["init", str(paper), "--output", str(mine)]) == 2
    assert "--force" in capsys.readouterr().err
    assert mine.read_text() == "mine"
    assert execute(["init", str(paper), "--output", str(mine), "--force"]) == 0
    assert "tensorflow: 1.13.1" in mine.read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["No Such Paper"], "Clone"),
        (["My Paper", "--gpu", "Voodoo"], "Voodoo"),
        (["My Paper", "--output", ".", "--force"], "is a folder"),
        (["weights.bin"], "no deep-learning framework"),
    ],
)
def test_bad_input_writes_nothing(paper, tmp_path, capsys, arguments, cause):
    (tmp_path / "weights.bin").write_bytes(bytes(range(256)) * 8)
    assert execute(["init", *arguments, "--json"]) == 2
    assert cause in json.loads(capsys.readouterr().out)["error"]
    assert not list(tmp_path.rglob("*.yaml"))


def test_a_gpu_that_nothing_runs_on_fails_and_keeps_the_projects_stack(paper, capsys):
    write_project(paper, {"requirements.txt": "Theano==0.9.0"})
    assert execute(["init", str(paper), "--gpu", "5090", "--json"]) == 1
    result = json.loads(capsys.readouterr().out)
    assert (result["gpus"][0]["verdict"], result["frameworks"]) == ("fails", {"theano": "0.9.0"})
    assert (paper.parent / result["recipe"]).exists()
