"""Builds and verifies the whole catalog, and stacks outside it: `make test-catalog`."""

import re

import pytest

from cudakiln.frameworks import needs_of
from cudakiln.model.plan import Base, Flavour
from cudakiln.recipe.catalog import catalog_names
from cudakiln.recipe.load import load_recipe
from cudakiln.recipe.lockfile import current_lock
from support.cli import cudakiln
from support.code_targets import assert_tables_match
from support.plain_docker import build_with_plain_docker

pytestmark = pytest.mark.catalog


@pytest.mark.parametrize("name", catalog_names())
def test_a_catalog_recipe_builds_and_verifies(name, build_and_verify):
    plan = current_lock(load_recipe(name), Flavour.CUDA).plan
    # Tests leave NVIDIA's servers and GitHub alone.
    if plan.base is Base.NVIDIA or any(not s.prebuilt for s in needs_of(plan).sources):
        build_and_verify(name, "--cpu")
        return
    image = build_and_verify(name)
    assert_tables_match(plan, cudakiln("inspect", image, "--json").ok().json["libraries"])


@pytest.mark.parametrize(
    ("framework", "version", "flags"),
    [
        ("tensorflow", "1.14", ()),
        ("pytorch", "1.1", ()),
        ("mxnet", "1.5", ()),
        ("jax", "0.4.13", ("--cpu",)),
    ],
)
def test_two_lines_make_a_working_image(framework, version, flags, tmp_path, build_and_verify):
    recipe = tmp_path / f"{framework}-{version}.yaml"
    recipe.write_text(f"frameworks:\n  {framework}: {version}\n")
    image = build_and_verify(recipe, *flags)
    assert re.fullmatch(rf"cudakiln/{framework}-{version}:[0-9a-f]+", image)


def test_plain_docker_builds_the_headline_dockerfile(engine, tmp_path):
    with build_with_plain_docker(engine, tmp_path, "theano-cuda10") as image:
        assert cudakiln("verify", image, "--json").ok().json["passed"]
