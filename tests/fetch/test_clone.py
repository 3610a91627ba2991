"""A git URL as RECIPE, against a real git server on loopback."""

import pytest

from cudakiln.fetch.git_urls import is_git_url, parse_git_url
from support.cli import cudakiln, in_process
from support.git_server import serve_git
from support.repositories import commit, git, write_project

RECIPE = {"paper.yaml": "frameworks: {pytorch: 1.7.1}\n"}
LOGIN = "alice:open-sesame"


def add_submodule(folder, library, url):
    git(folder, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "lib")
    git(folder, "config", "--file=.gitmodules", "submodule.lib.url", url)
    commit(folder, {}, "2020-02-02")


@pytest.fixture
def origin(tmp_path):
    commit(tmp_path / "origin" / "net", RECIPE, "2020-01-01")
    return tmp_path / "origin" / "net"


@pytest.fixture
def here(tmp_path):
    (tmp_path / "here").mkdir()
    return tmp_path / "here"


def plan(url, here):
    return in_process("plan", url, "--cpu", "--json", cwd=here)


def logged_plan(url, here):
    return cudakiln("plan", url, "--cpu", "--json", "--debug", cwd=here)


@pytest.mark.parametrize(
    "text",
    [
        "https://example.org/lab/net",
        "https://me:word@Example.org/lab/net.git/",
        "git+https://example.org/lab/net?tab=readme#use",
        "ssh://git@example.org/lab/net.git",
        "git@example.org:lab/net.git",
    ],
)
def test_the_ways_to_write_one_repository(text):
    url = parse_git_url(text)
    assert (url.repository, url.name) == (("example.org", "lab/net"), "net")
    assert "word" not in str(url)


@pytest.mark.parametrize(
    "text", ["debian@sha256:" + "0" * 64, "localhost:5000/net", "lab/net.git", "-u@host:net"]
)
def test_images_folders_and_options_are_no_urls(text):
    assert not is_git_url(text)


def test_it_is_cloned_with_its_submodules_and_the_login_is_kept_nowhere(origin, here, tmp_path):
    commit(tmp_path / "library", {"ops.py": ""}, "2019-01-01")
    add_submodule(origin, tmp_path / "library", "../../library")
    with serve_git(tmp_path, LOGIN) as server:
        url = f"{server}/origin/net"
        done = logged_plan(url.replace("://", f"://{LOGIN}@"), here).ok()
    assert done.json["name"] == "paper"
    assert [each.name for each in here.iterdir()] == ["net"]
    assert (here / "net/lib/ops.py").exists()
    git(here / "net", "status")
    git(here / "net", "rev-parse", "HEAD~1")
    kept = b"".join(file.read_bytes() for file in here.rglob("*") if file.is_file())
    assert url.encode() in kept
    for part in LOGIN.split(":"):
        assert part not in done.stdout + done.stderr + kept.decode(errors="replace")


@pytest.mark.parametrize("login", ["alice:sesame", "sesame", "alice:se/sesame", "a:b@c/sesame"])
def test_a_wrong_login_is_not_shown_and_leaves_nothing(origin, here, login):
    with serve_git(origin.parent, LOGIN) as server:
        done = plan(f"{server}/net".replace("://", f"://{login}@"), here)
    assert done.status in (2, 3)
    assert "sesame" not in done.stdout + done.stderr
    assert list(here.iterdir()) == []


def test_a_clone_that_is_there_is_used_as_it_is(origin, here):
    plan(origin.as_uri(), here).ok()
    (here / "net/paper.yaml").write_text("frameworks: {pytorch: 1.8.1}\n")
    assert plan(f"{origin.as_uri()}/.git", here).ok().json["frameworks"] == {"pytorch": "1.8.1"}


@pytest.mark.parametrize("there", ["file", "folder", "repository", "other clone"])
def test_anything_else_of_that_name_is_left_alone(origin, here, there):
    mine = write_project(here, {"net" if there == "file" else "net/notes": "mine"}) / "net"
    if there in ("repository", "other clone"):
        git(mine, "init")
    if there == "other clone":
        git(mine, "remote", "add", "origin", "https://example.org/net")
    before = sorted(here.rglob("*"))
    done = plan(origin.as_uri(), here)
    assert done.status == 2
    assert "is not a clone of" in done.stderr
    assert sorted(here.rglob("*")) == before


def test_a_lost_submodule_is_a_warning(origin, here, tmp_path):
    commit(tmp_path / "library", {"ops.py": ""}, "2019-01-01")
    add_submodule(origin, tmp_path / "library", "../gone.git")
    with serve_git(origin.parent) as server:
        assert "lacks submodules" in plan(f"{server}/net", here).ok().stderr


def test_an_empty_repository_leaves_nothing(here, tmp_path):
    git(tmp_path, "init", "empty")
    assert "no default branch" in plan((tmp_path / "empty").as_uri(), here).stderr
    assert list(here.iterdir()) == []


def test_init_dates_the_clone_by_its_history_and_writes_into_it(here, tmp_path):
    commit(tmp_path / "old", {"train.py": "import torch\n"}, "2019-06-01")
    commit(tmp_path / "old", {"README.md": "A paper.\n"}, "2024-06-01")
    done = in_process("init", (tmp_path / "old").as_uri(), "--json", cwd=here).ok()
    assert (done.json["recipe"], done.json["frameworks"]) == ("old/old.yaml", {"pytorch": "1.1.0"})
