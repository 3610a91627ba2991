"""Which of a project's YAML files is its recipe, and what a new one is called."""

import shutil

import pytest

from cudakiln.errors import BadInput
from cudakiln.recipe.catalog import catalog_folder
from cudakiln.recipe.folder import new_recipe_in, recipe_in
from support.repositories import write_project

RECIPE = "frameworks:\n  pytorch: 1.7.1\npip: [tqdm]\n"
OTHERS = {
    "environment.yml": "name: paper\nchannels: [pytorch]\ndependencies:\n- pip:\n  - tqdm\n",
    ".travis.yml": "language: python\npython: ['3.6']\nenv: [A=1]\nscript: pytest\n",
    ".readthedocs.yml": "conda: {file: environment.yml}\npython: {version: 3}\n",
    "train.yaml": "framework: pytorch\ncuda: true\nlr: 0.1\n",
    "device.yaml": "cuda: true\ncudnn: {benchmark: true}\n",
    "cog.yaml": "build:\n  cuda: '11.1'\n  run: [make]\npredict: predict.py:Predictor\n",
    "card.yaml": "title: Net\nauthors: [A]\nlicense: MIT\nframeworks: [pytorch]\n",
    "web.yaml": "name: site\nframeworks: [react]\n",
    "models.yaml": "- name: net\n  frameworks: {pytorch: 1.7}\n",
    "tagged.yaml": "model: !!python/object:net.Net {}\nsteps: [\n",
    "empty.yaml": "",
    "._paper.yaml": b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X\xff",
    "large.yaml": "names:\n" + "- a class of the data set\n" * 20_000,
    "configs/below.yaml": RECIPE,
    "folder.yaml/file": "",
}


@pytest.mark.parametrize("name", OTHERS)
def test_another_tools_file_is_no_recipe(tmp_path, name):
    assert recipe_in(write_project(tmp_path, {name: OTHERS[name]})) is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("any name.yml", RECIPE),
        (".hidden.YAML", RECIPE),
        ("windows.yaml", RECIPE.replace("\n", "\r\n").encode("utf-16")),
        ("flow.yaml", '{"python": "3.7", "frameworks": {"pytorch": "1.7"}}'),
        ("unclosed.yaml", "frameworks: {pytorch: 1.7\npip: [tqdm\n"),
        ("glued.yaml", "frameworks:{pytorch:1.7}"),
        ("misspelt.yaml", "Framework:\n  pytorch: 1.7\n"),
        ("no-framework.yaml", "python: 3.7\npip: [tqdm]\n"),
        ("unknown-keys.yaml", "name: a\nauthor: b\nlicence: c\nframeworks: {tensorflw: 1.14}\n"),
        ("merged.yaml", f"<<<<<<< HEAD\n{RECIPE}=======\n{RECIPE}>>>>>>> theirs\n"),
        ("latin.yaml", b"# caf\xe9\n" + RECIPE.encode()),
        ("cut-short.yaml", "# Written by `cudakiln init`. Each comment"),
    ],
)
def test_a_recipe_is_found_among_them_even_if_broken(tmp_path, name, text):
    write_project(tmp_path, {"environment.yml": OTHERS["environment.yml"], name: text})
    assert recipe_in(tmp_path) == tmp_path / name


def test_an_emptied_recipe_is_known_by_its_lock(tmp_path):
    write_project(tmp_path, {"paper.yaml": "", "paper.yml": OTHERS["environment.yml"]})
    shutil.copy(catalog_folder() / "theano-cuda10.lock", tmp_path / "paper.lock")
    assert recipe_in(tmp_path) == tmp_path / "paper.yaml"


def test_several_are_listed(tmp_path):
    write_project(tmp_path, {"a.yaml": RECIPE, "b.yml": "frameworks: [", "c.yaml": "lr: 1"})
    with pytest.raises(BadInput, match=r"(?s)2 recipes.*a\.yaml\n.*b\.yml$"):
        recipe_in(tmp_path)


@pytest.mark.parametrize(
    ("there", "chosen"),
    [
        ({}, "uv.yaml"),
        ({"uv.yaml": "lr: 1"}, "uv-recipe.yaml"),
        ({"uv.lock": "version = 1\n"}, "uv-recipe.yaml"),
        ({"uv.lock": "", "uv-recipe.yaml/file": ""}, "uv-recipe2.yaml"),
        ({"uv.lock": (catalog_folder() / "theano-cuda10.lock").read_bytes()}, "uv.yaml"),
    ],
)
def test_a_new_recipe_takes_no_other_files_name(tmp_path, there, chosen):
    folder = tmp_path / "UV"
    folder.mkdir()
    assert new_recipe_in(write_project(folder, there)) == folder / chosen
