"""The second pass of planning, on the catalog's locks with one more package."""

from dataclasses import replace

import pytest

from cudakiln.compat.planner import make_plan
from cudakiln.compat.refine import refined_plan
from cudakiln.model.lock import LockedProject, Package
from cudakiln.model.plan import Flavour
from cudakiln.model.recipe import Recipe
from cudakiln.recipe.catalog import catalog_names
from cudakiln.recipe.load import load_recipe
from cudakiln.recipe.lockfile import current_lock
from support.cli import cudakiln
from support.recipes import discard


def lock_of(recipe, *files, flavour=Flavour.CUDA):
    extras = (Package(f.rpartition("-")[0], "1", "pypi", f, "0" * 64) for f in files)
    lock = current_lock(load_recipe(str(recipe)), flavour)
    return replace(lock, extras=(*lock.extras, *extras))


@pytest.mark.parametrize("name", catalog_names())
def test_the_catalog_has_nothing_to_refine(name):
    assert refined_plan(lock_of(name)) == lock_of(name).plan


@pytest.mark.parametrize("name", ["pytorch", "pytorch113-cuda11", "theano-cuda11"])
def test_a_package_that_requires_nvcc_gets_the_one_that_a_recipe_could_ask_for(name):
    plan = refined_plan(lock_of(name, "flash-attn-1.tar.gz"))
    asked = make_plan(replace(load_recipe(name), nvcc=True))
    assert replace(plan, reasons=()) == replace(asked, reasons=())
    assert "flash-attn cannot be built without it" in plan.reasons[-1]


def test_a_repository_counts_and_its_code_is_for_the_locks_gpus():
    lock = lock_of("pytorch113-cuda11")
    project = LockedProject("mamba-ssm", "git+https://example.org/mamba")
    lock = replace(lock, plan=replace(lock.plan, gpus=("Tesla T4",)), projects=(project,))
    assert refined_plan(lock).architectures == ("7.5",)


def test_a_wheel_and_the_cpu_flavour_need_no_nvcc():
    wheel = lock_of("pytorch", "flash-attn-1.whl")
    on_cpu = lock_of("pytorch", "flash-attn-1.tar.gz", flavour=Flavour.CPU)
    assert [refined_plan(each) for each in (wheel, on_cpu)] == [wheel.plan, on_cpu.plan]


def test_the_user_decides_where_nvcc_would_change_the_base():
    plan = refined_plan(lock_of("theano-cuda10", "pycuda-1.tar.gz"))
    assert (plan.nvcc, plan.base) == (None, lock_of("theano-cuda10").plan.base)
    assert "Set `nvcc: true`" in plan.warnings[-1]


def test_a_package_that_may_do_without_kernels_gets_them():
    plan = refined_plan(lock_of("pytorch", "inplace-abn-1.tar.gz"))
    assert plan.nvcc and "inplace-abn would have no GPU code" in plan.reasons[-1]


def test_an_extension_on_an_old_cuda_gets_the_base_that_has_nvcc():
    recipe = Recipe("old", {"pytorch": "1.7.1"})
    lock = replace(lock_of("pytorch", "ops-1.tar.gz"), plan=make_plan(recipe))
    plan, asked = refined_plan(lock, ["ops"]), make_plan(replace(recipe, nvcc=True))
    assert replace(plan, reasons=()) == replace(asked, reasons=())
    assert "no other copy" not in " ".join(plan.reasons)


@pytest.mark.catalog
def test_nvcc_comes_and_goes_with_an_indirect_dependency(engine, tmp_path):
    recipe, stack = tmp_path / "with-skcuda.yaml", 'frameworks: {cupy: 13.6}\ncuda: "12.8"\n'
    recipe.write_text(stack + "pip: [scikit-cuda]\n")
    assert "pycuda cannot be built without it" in cudakiln("lock", recipe).ok().stderr
    first = lock_of(recipe)
    cudakiln("lock", recipe).ok()
    assert lock_of(recipe) == first
    try:
        image = cudakiln("build", recipe, "--gpu", "T4", "--json").ok().json[0]["image"]
        checks = cudakiln("verify", image, "--json").ok().json["checks"]
    finally:
        discard(engine, "cudakiln/with-skcuda")
    assert {check["name"]: check["status"] for check in checks}["nvcc-compiles"] == "passed"
    recipe.write_text(stack)
    cudakiln("lock", recipe).ok()
    assert (lock_of(recipe).plan.nvcc, lock_of(recipe).cuda_addons) == (None, ())
