import os

import pytest

from cudakiln.compare import copies
from cudakiln.compare.written import pair_up
from cudakiln.model.command import Mount


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    (folder / "train.py").write_text("code")
    (folder / "result.txt").write_text("earlier")
    return folder


def copy_of(folder, **options):
    return copies.make_copy(
        Mount(str(folder), "/p"), folder.with_name("copy"), "/original", **options
    )


def test_writes_are_found_and_leave_the_original_alone(project):
    copy = copy_of(project)
    (copy.folder / "result.txt").write_text("changed")
    (copy.folder / "new.npy").write_text("new")
    (copy.folder / "link").symlink_to(project / "train.py")
    assert set(copy.written()) == {"/p/result.txt", "/p/new.npy"}
    assert (project / "result.txt").read_text() == "earlier"


def test_the_largest_files_are_linked_to_a_read_only_mount(project, monkeypatch):
    monkeypatch.setattr(copies, "COPIED_BYTES", 100)
    (project / "data.bin").write_bytes(bytes(200))
    copy = copy_of(project)
    assert str((copy.folder / "data.bin").readlink()) == "/original/data.bin"
    assert Mount(str(project), "/original", read_only=True) in copy.mounts
    assert (copy.folder / "train.py").read_text() == "code"
    assert copy.read_only == ["/p/data.bin"]


def test_only_the_folder_with_many_files_is_read_only(project, monkeypatch):
    monkeypatch.setattr(copies, "MANY_FILES", 5)
    (images := project / "data" / "images").mkdir(parents=True)
    for number in range(6):
        (images / f"{number}.png").touch()
    copy = copy_of(project)
    assert copy.mounts[1:] == [Mount(str(images), "/p/data/images", read_only=True)]
    assert not list((copy.folder / "data" / "images").iterdir())


def test_pipes_and_the_comparisons_own_folder_are_not_copied(project):
    os.mkfifo(project / "pipe")
    (project / "own").mkdir()
    names = {path.name for path in copy_of(project, hidden=project / "own").folder.iterdir()}
    assert names == {"train.py", "result.txt"}


def test_files_whose_names_hold_the_time_are_paired():
    old = dict.fromkeys(["a.npy", "run-99/w.pt", "run-100/w.pt", "gone.npy"])
    new = dict.fromkeys(["a.npy", "run-205/w.pt", "run-204/w.pt", "extra.npy"])
    assert set(pair_up(old, new)) == {
        ("a.npy", "a.npy"),
        ("run-99/w.pt", "run-204/w.pt"),
        ("run-100/w.pt", "run-205/w.pt"),
        ("gone.npy", None),
        (None, "extra.npy"),
    }
