import subprocess
import sys
from dataclasses import replace

import pytest

from cudakiln.compat.planner import make_plan
from cudakiln.errors import BadInput
from cudakiln.lock import drift
from cudakiln.model.plan import Flavour
from cudakiln.recipe.catalog import catalog_names
from cudakiln.recipe.evidence import read_evidence
from cudakiln.recipe.load import load_recipe
from cudakiln.recipe.lockfile import current_lock, lock_path, recipe_digest, write_locks
from support.cli import cudakiln


def test_a_spec():
    plan = cudakiln("plan", "tensorflow==1.8", "--json").ok().json
    assert plan["frameworks"] == {"tensorflow": "1.8.0"}
    assert (plan["python"], plan["cuda"], plan["min_driver"]) == ("3.6", "9.0", "384.81")
    assert plan["cudnn"].startswith("7") and plan["reasons"] and plan["gpus"] == []


@pytest.mark.parametrize("words", ["tensorflow 1.8", "tensorflow == 1.8", "TensorFlow-GPU=1.8"])
def test_a_spec_as_people_type_it(words):
    assert cudakiln("plan", *words.split(), "--json").ok().json["frameworks"] == {
        "tensorflow": "1.8.0"
    }


def test_several_specs_and_a_python():
    plan = (
        cudakiln("plan", "tensorflow==2.0", "torch==1.3.1", "--python", "3.6", "--json").ok().json
    )
    assert list(plan["frameworks"]) == ["tensorflow", "pytorch"]
    assert (plan["python"], plan["cuda"], plan["min_driver"]) == ("3.6", "10.0", "418.39")


def test_a_recipe_file_and_its_cpu_flavour(tmp_path):
    (recipe := tmp_path / "theano-cuda10.yaml").write_text("frameworks: {tensorflow: 1.14}")
    plan = cudakiln("plan", recipe, "--json").ok().json
    assert plan["cuda"] == "10.0" and "seen" not in plan  # it only shares the catalog's name
    assert cudakiln("plan", recipe, "--cpu", "--json").ok().json["cuda"] is None


def test_cuda_overrides_a_recipes_own():
    plan = cudakiln("plan", "theano-cuda10", "--cuda", "11.8", "--json").ok().json
    assert plan["cuda"] == "11.8" and plan["untested"] and "seen" not in plan


def test_a_frameworks_name_with_a_cuda_asks_for_its_release():
    plan = cudakiln("plan", "tensorflow", "--cuda", "10.0", "--json").ok().json
    assert plan["frameworks"]["tensorflow"].startswith("2.0")


def test_what_a_cuda_can_run():
    assert "1.13 to 2.0" in cudakiln("plan", "--cuda", "10.0").ok().stdout
    found = cudakiln("plan", "--cuda", "10.0", "--json").ok().json
    assert found["frameworks"]["tensorflow"] == ["1.13", "1.14", "1.15", "2.0"]


def test_fails_exits_1_and_still_prints_the_plan():
    result = cudakiln("plan", "theano-cuda10", "--gpu", "T4", "--gpu", "rtx3090", "--json")
    assert result.status == 1
    assert [(g["name"], g["compute_capability"], g["verdict"]) for g in result.json["gpus"]] == [
        ("Tesla T4", "7.5", "runs"),
        ("GeForce RTX 3090", "8.6", "fails"),
    ]
    assert "nearest stack" in result.json["gpus"][1]["reasons"][-1]


@pytest.mark.parametrize(
    ("words", "told"),
    [("torch==1.9.1+cpu", "--cpu"), ("tensorflow-cpu", "--cpu"), ("--cuda 11.4", "under base")],
)
def test_what_cannot_be_had_as_typed_gets_a_warning(words, told):
    assert told in cudakiln("plan", *words.split()).ok().stderr


def test_versions_as_wheels_write_them():
    plan = cudakiln("plan", "torch", "--cuda", "cu118", "--python", "py38", "--json").ok().json
    assert (plan["cuda"], plan["python"]) == ("11.8", "3.8")


def test_unsafe_exits_0():
    assert "8.6): unsafe" in cudakiln("plan", "tensorflow==1.15", "--gpu", "3090").ok().stdout


def test_a_driver_alone_is_judged():
    result = cudakiln("plan", "tensorflow==1.15", "--driver", "390.48")
    assert result.status == 1 and "410.48" in result.stderr


def test_untested_is_shown_in_plan_and_list():
    assert (
        "runs (untested on a GPU)" in cudakiln("plan", "theano-cuda11", "--gpu", "H100").ok().stdout
    )
    marked = [
        line.split()[0] for line in cudakiln("list").stdout.splitlines() if "untested" in line
    ]
    assert marked == [
        "chainer4-cuda11",
        "lasagne-cuda11",
        "pytorch11-cuda12",
        "tensorflow1-cuda12",
        "theano-cuda11",
    ]


@pytest.mark.parametrize(
    ("spec", "cuda"),
    [("pytorch==1.11", "11.1"), ("tensorflow==2.4", "11.2"), ("jax==0.4.13", "11.8")],
)
def test_a_build_that_the_tables_lack_is_judged_with_a_warning(spec, cuda):
    result = cudakiln("plan", spec, "--cuda", cuda, "--gpu", "A100", "--gpu", "5090", "--json")
    on_5090 = "unsafe" if "tensorflow" in spec else "fails"  # it alone has PTX
    assert [gpu["verdict"] for gpu in result.json["gpus"]] == ["runs", on_5090]
    assert result.json["cuda"] == cuda and result.json["warnings"]


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("", "Name a recipe"),
        ("--gpu 3090", "Name a recipe"),
        ("--cuda 6.5", "6.5"),
        ("tensorflow==1.8 --cuda 10.0", "1.13 to 2.0"),
        ("tensorflow==1.8 --cuda 10.0 --gpu T4", "1.13 to 2.0"),
        ("tensorflow==2.4 --cuda 11.2", "11.0"),
        ("tensorflw", "tensorflow"),
        ("theano-cuda1", "Did you mean"),
        ("missing.yaml", "neither a recipe file"),
        ("theano-cuda10 keras", "Name it alone"),
        ("theano --gpu titan", "TITAN V"),
        ("theano --gpu T4 --driver 12.2", "Driver Version"),
        ("theano --gpu T4 --cpu", "uses no GPU"),
    ],
)
def test_bad_input(words, told):
    result = cudakiln("plan", *words.split(), "--json")
    assert result.status == 2 and told in result.json["error"]


def test_list_is_the_catalog_wherever_it_is_run(tmp_path):
    (tmp_path / "jax").write_text("not a recipe")
    plans = cudakiln("list", "--json", cwd=tmp_path).ok().json
    assert [plan["name"] for plan in plans] == catalog_names()
    assert all(plan["seen"] and plan["description"] and plan["python"] for plan in plans)


def test_evidence(tmp_path):
    file = tmp_path / "evidence.csv"
    assert read_evidence(file) == {}
    file.write_text(
        "\ufeffrecipe,seen,gpu\r\na,gpu,T4\r\na,built,\r\na,gpu,A100\r\nb,cpu\r\n", "utf-8"
    )
    assert {name: str(seen) for name, seen in read_evidence(file).items()} == {
        "a": "verified on T4, A100",
        "b": "CPU flavour only",
    }
    file.write_text("recipe,seen,gpu\na,gpu,\n")
    with pytest.raises(BadInput, match=r"evidence\.csv:2"):
        read_evidence(file)


def test_the_catalogs_evidence_fits_the_catalog():
    untested = {plan["name"] for plan in cudakiln("list", "--json").json if plan["untested"]}
    assert set(read_evidence()) <= set(catalog_names())
    # Once a patched stack has been seen on a GPU, its row in quirks.csv must go.
    assert not untested & {name for name, seen in read_evidence().items() if seen.gpus}


@pytest.mark.parametrize("words", [["list"], ["plan", "theano-cuda10", "--gpu", "A100"]])
def test_nothing_heavy_is_imported(words):
    command = [sys.executable, "-X", "importtime", "-m", "cudakiln", *words]
    log = subprocess.run(command, capture_output=True, text=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "yaml" in imported
    assert not imported & {"rich", "docker", "jinja2", "requests", "rattler"}


def test_a_plan_that_its_lock_does_not_hold_says_so(tmp_path):
    (path := tmp_path / "paper.yaml").write_text("frameworks: {pytorch: 1.8.1}")
    recipe = load_recipe(str(path))
    older = make_plan(replace(recipe, cuda="10.2"))
    borrowed = current_lock(load_recipe("theano-cuda10"), Flavour.CUDA)
    lock = replace(borrowed, plan=older, recipe_digest=recipe_digest(recipe))
    write_locks(lock_path(recipe), {Flavour.CUDA: lock})

    plan = cudakiln("plan", path, "--gpu", "3090", "--json").ok().json
    assert plan["cuda"] == "11.1"
    assert any("the lock holds pytorch 1.8.1 on CUDA 10.2" in each for each in plan["warnings"])
    assert drift.of_plan(recipe, older) is None

    newer = make_plan(replace(recipe, cuda="11.1"))
    assert "set `cuda: 11.1`" in drift.of_relocking(recipe, newer, older)
    assert drift.of_relocking(replace(recipe, cuda="10.2"), newer, older) is None
