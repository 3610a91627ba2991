"""The steps that build an add-on, with their script run by a real shell."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from cudakiln.model.addon import AddonBuild
from cudakiln.model.lock import Package
from cudakiln.model.plan import Flavour
from cudakiln.recipe.load import load_recipe
from cudakiln.recipe.lockfile import current_lock
from cudakiln.render.local import design_of
from support.projects import archive_of

SDIST = Package("ops", "1", "pypi", "ops-1.tar.gz", "0" * 64, compiles=True)
FLAVOURS = Flavour.CPU, Flavour.CUDA


def builder(addon, flavour=Flavour.CPU, **env):
    recipe = load_recipe("pytorch")
    lock = replace(current_lock(recipe, flavour), extras=(SDIST,), addons=(addon,))
    steps = design_of(replace(recipe, env=env), lock).last_step.lineage()
    return next(step for step in steps if step.name == "addon-ops").takes


def test_the_recipes_variables_outrank_the_tables_but_ask_for_no_kernels_on_the_cpu():
    addon = AddonBuild("ops", env={"WITH_OPS": "1", "MODE": "a"})
    on_cpu, on_gpu = (builder(addon, f, MODE="b", FORCE_CUDA="1").env for f in FLAVOURS)
    assert (on_cpu["WITH_OPS"], on_cpu["MODE"]) == ("1", "b")
    assert "FORCE_CUDA" not in on_cpu and on_gpu["FORCE_CUDA"] == "1"


def test_edits_options_and_jobs_reach_setup_py(tmp_path):
    setup = "import os, sys\nword = 'old'\nprint(word, os.environ['MAX_JOBS'], *sys.argv[1:3])\n"
    (tmp_path / "fetched").mkdir()
    (tmp_path / "fetched" / SDIST.file).write_bytes(archive_of({"setup.py": setup}, "ops-1"))
    # This Python may lack setuptools, and the build only imports it.
    (tmp_path / "setuptools.py").touch()
    edits = (("setup.py", "'old'", "'$(new)'\nword += \"!\""), ("absent.py", "a", "b"))
    addon = AddonBuild("ops", options=("--cuda_ext",), edits=edits, gigabytes_per_job=10**6)
    env = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "PYTHONPATH": str(tmp_path)}
    command = ["sh", "-ec", builder(addon).script]
    printed = subprocess.check_output(command, cwd=tmp_path, env=env, text=True)
    assert printed == "$(new)! 1 bdist_wheel --cuda_ext\n"
