"""`-e` entries: how they are read, what names their image, and what is mounted for them."""

from dataclasses import replace

import pytest

from cudakiln.errors import BadInput
from cudakiln.launch.editable import editable_access
from cudakiln.lock.editable import read_editables
from cudakiln.model.command import Mount
from cudakiln.model.plan import Flavour
from cudakiln.recipe.load import load_recipe, parse_recipe
from cudakiln.recipe.lockfile import current_lock, read_locks, write_locks
from cudakiln.render.local import design_of
from support.repositories import write_project

PURE = {"setup.py": "setup(name='nets', version='1.0')", "nets/__init__.py": ""}
COMPILED = PURE | {"setup.py": "setup(name='nets', ext_modules=e)", "nets/ops/nms.pyx": ""}


def recipe_in(folder, *entries):
    text = "frameworks: {chainer: 7.8.1}\npip:\n" + "".join(f"  - {each}\n" for each in entries)
    return parse_recipe(text, "paper", folder / "paper.yaml")


def lock_of(recipe):
    """A catalog lock stands in for the packages."""
    editables = tuple(each for each, _ in read_editables(recipe).entries)
    return replace(current_lock(load_recipe("chainer1-cuda7"), Flavour.CPU), editables=editables)


@pytest.mark.parametrize("entry", ["-e lib", "-e./lib/", "--editable=lib", r"-e .\lib"])
def test_spellings(tmp_path, entry):
    recipe = recipe_in(tmp_path, "tqdm", entry, "-e ./lib")
    assert (recipe.pip, recipe.editable) == (("tqdm",), ("./lib",))


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("-e", "needs a folder"),
        ("-e .[dev]", "installs no requirements"),
        ("-e git+https://example.org/lab/tool", "Only a folder"),
        ("-e absent", "is not a folder"),
    ],
)
def test_refusals(tmp_path, entry, words):
    with pytest.raises(BadInput, match=words):
        read_editables(recipe_in(tmp_path, entry))


@pytest.mark.parametrize(
    ("files", "change", "renames"),
    [
        (PURE, {"nets/__init__.py": "x = 1", "setup.py": "", "nets/new.c": ""}, False),
        (COMPILED, {"nets/__init__.py": "x = 1", "nets/w.pth": "", "out/1/nms.pyx": ""}, False),
        (COMPILED, {"nets/ops/nms.c": "", "nets/ops/nms.so": "", "nets/build/a.c": ""}, False),
        (COMPILED, {"nets/ops/nms.pyx": "x = 1"}, True),
        (COMPILED, {"nets/more/new.cuh": ""}, True),
        (COMPILED, {"setup.py": "setup(name='nets', ext_modules=f)"}, True),
    ],
)
def test_what_renames_the_image(tmp_path, files, change, renames):
    recipe = recipe_in(write_project(tmp_path, files), "-e .")
    lock = lock_of(recipe)
    before = design_of(recipe, lock).hash
    write_project(tmp_path, change)
    assert (design_of(recipe, lock).hash != before) == renames


@pytest.mark.parametrize("files", [PURE, COMPILED])
def test_the_image_is_the_same_wherever_the_project_lies(tmp_path, files):
    inside = recipe_in(write_project(tmp_path / "one", files), "-e .")
    outside = recipe_in(write_project(tmp_path / "two", files).parent, "-e two")
    assert design_of(inside, lock_of(inside)).hash == design_of(outside, lock_of(outside)).hash


def test_a_lock_keeps_its_editables(tmp_path):
    lock = lock_of(recipe_in(write_project(tmp_path, COMPILED), "-e ."))
    write_locks(tmp_path / "paper.lock", {Flavour.CPU: lock})
    assert read_locks(tmp_path / "paper.lock")[Flavour.CPU].editables == lock.editables


def test_a_folder_that_is_mounted_is_found_there(tmp_path):
    recipe = recipe_in(write_project(tmp_path, {"lib/a.py": ""}), "-e lib")
    access = editable_access(recipe, {}, "/code", [Mount(str(tmp_path), "/code")])
    assert (access.mounts, access.env) == ([], {"CUDAKILN_EDITABLE_1": "/code/lib"})


def test_only_the_recipes_own_folder_is_mounted_for_writing(tmp_path):
    write_project(tmp_path, {"paper/lib/a.py": "", "other/b.py": ""})
    recipe = recipe_in(tmp_path / "paper", "-e lib", "-e .", "-e ../other")
    mounts = editable_access(recipe, {}, "/", []).mounts
    expected = {str(tmp_path / "paper"): False, str(tmp_path / "other"): True}
    assert {mount.source: mount.read_only for mount in mounts} == expected


@pytest.mark.parametrize(("entry", "words"), [("..", "with your home"), ("../keys", "no Python")])
def test_a_recipe_mounts_only_code(tmp_path, monkeypatch, entry, words):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_project(tmp_path, {"paper/a.py": "", "keys/token": ""})
    with pytest.raises(BadInput, match=words):
        editable_access(recipe_in(tmp_path / "paper", f"-e {entry}"), {}, "/", [])
