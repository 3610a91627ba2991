"""Lasagne 0.2.dev1. A local git server stands in for GitHub, and a small package for Lasagne."""

from dataclasses import replace

import pytest

from cudakiln.build.fallbacks import settle_archives
from cudakiln.compat.planner import make_plan
from cudakiln.compat.spec import recipe_from_specs
from cudakiln.errors import Unreachable
from cudakiln.fetch.cache import Cache
from cudakiln.frameworks import lasagne, needs_of
from cudakiln.images.wanted import with_any_fallback
from cudakiln.model.lock import LockedSource
from cudakiln.model.plan import Flavour
from cudakiln.progress import Progress
from cudakiln.recipe.load import load_recipe
from cudakiln.recipe.lockfile import current_lock
from cudakiln.render.local import design_of
from cudakiln.settings import load_settings
from support.cli import cudakiln, in_process
from support.git_server import serve_git
from support.projects import commit_all
from support.repositories import write_project

STAND_IN = {
    "setup.py": "import setuptools\n"
    "setuptools.setup(name='Lasagne', version='0.2.dev1', packages=['lasagne'])\n",
    "lasagne/__init__.py": "__version__ = '0.2.dev1'\n",
}


class Warnings(Progress):
    said = ""

    def warn(self, message):
        self.said += message


@pytest.fixture
def github(tmp_path, monkeypatch):
    commit = commit_all(write_project(tmp_path / "server/Lasagne/Lasagne", STAND_IN))
    monkeypatch.setattr(lasagne, "MASTER", replace(lasagne.MASTER, commit=commit))
    with serve_git(tmp_path / "server") as address:
        yield address


def design():
    """The catalog's Lasagne 0.1, as `lock` would have it for 0.2."""
    recipe = load_recipe("lasagne-cuda11")
    lock = current_lock(recipe, Flavour.CPU)
    first, *others = lock.plan.frameworks
    plan = replace(lock.plan, frameworks=(replace(first, version="0.2.dev1"), *others))
    source = LockedSource("lasagne", lasagne.MASTER.url, commit=lasagne.MASTER.commit)
    return design_of(recipe, replace(lock, plan=plan, sources=(source,)))


def cache(folder, **mirrors):
    return Cache(replace(load_settings(), cache_dir=folder, packages_only=True, mirrors=mirrors))


@pytest.mark.parametrize(
    ("spec", "version"),
    [("lasagne", "0.1"), ("lasagne==0.2", "0.2.dev1"), ("lasagne==0.2.dev1", "0.2.dev1")],
)
def test_only_a_recipe_that_asks_for_it_gets_the_commit(spec, version):
    plan = make_plan(recipe_from_specs([spec]), Flavour.CPU)
    is_git = version != "0.1"
    assert plan.frameworks[0].version == version
    assert needs_of(plan).sources == (lasagne.MASTER,) * is_git
    assert "Lasagne==0.1" in needs_of(plan).pip
    assert ("only in git" in " ".join(plan.warnings)) == is_git


def test_the_commit_is_checked_out_and_installed(github, tmp_path):
    settled = settle_archives(design(), cache(tmp_path, github=github), Progress(), strict=True)
    assert settled.fallbacks == ()
    assert lasagne.MASTER.commit in settled.dockerfile


def test_without_github_the_release_stays_under_another_name(tmp_path):
    wanted, progress = design(), Warnings()
    settled = settle_archives(wanted, cache(tmp_path), progress, strict=False)
    assert "The image gets Lasagne 0.1" in progress.said
    assert lasagne.MASTER.commit not in settled.dockerfile
    assert settled.hash != wanted.hash
    assert frozenset(settled.fallbacks) in with_any_fallback(wanted).fallbacks
    with pytest.raises(Unreachable, match="--strict refuses"):
        settle_archives(wanted, cache(tmp_path), progress, strict=True)


@pytest.mark.catalog
def test_the_image_holds_the_commit(engine, github, tmp_path):
    recipe = tmp_path / "lasagne-git.yaml"
    recipe.write_text("frameworks: {theano: 1.0.5, lasagne: 0.2}\npython: 2.7\n")
    env = {"CUDAKILN_MIRROR_GITHUB": github}
    image = in_process("build", recipe, "--cpu", "--json", env=env).ok().json[0]["image"]
    code = "import lasagne; print(lasagne.__version__, hasattr(lasagne, 'layers'))"
    done = cudakiln("run", image, "--", "python", "-c", code, cwd=tmp_path).ok()
    assert done.stdout.strip() == "('0.2.dev1', False)"
