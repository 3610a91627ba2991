"""The layer's machinery, on a toy framework: who gets the old meanings, and who does not."""

import subprocess
import sys
from textwrap import dedent

import pytest

from cudakiln.guest.checks.layer import first_difference
from cudakiln.guest.layer.start import SWITCH
from support.projects import write_files

LIBRARY = (
    "import toy\ndef half(x): return toy.half(x)\ndef has_old(): return hasattr(toy, 'gone')\n"
)
SITE = {
    "toy/__init__.py": "def half(x): return x / 2\ndef own(x): return half(x)\n",
    "toy/part.py": "NAME = 'part'\n",
    "new_library.py": LIBRARY,
    "old_library.py": LIBRARY,
    "Old_Library-1.0.dist-info/RECORD": "old_library.py,,\n",
}
# It does what `start` and a framework's folder do, with a stand-in for Python's own folders.
HOOKS = """
import os
from cudakiln.guest.layer import callers, imports, patching

__name__ = "cudakiln.hooks"
callers._LIBRARY = os.path.abspath("lib") + os.sep
callers._SITE = callers._LIBRARY + "site-packages" + os.sep
callers.old_packages.add("old-library")

def patch(toy):
    patching.restore(toy, "half")(lambda new, x: int(new(x)))
    patching.bring_back(toy, {"gone": 7})

def view():
    import toy
    return imports.View("toy", toy, version=1, extra=imports.View("toy.extra", os, mine=2))

imports.after_import("toy", patch)
imports.add_module("toy.moved", lambda: imports.View("toy.moved", os))
"""


@pytest.fixture
def run(tmp_path):
    write_files(tmp_path / "lib" / "site-packages", SITE)
    write_files(tmp_path, {"hooks.py": HOOKS})

    def run(program):
        start = "import sys; sys.path.append('lib/site-packages'); import hooks\n"
        (tmp_path / "train.py").write_text(start + dedent(program))
        done = subprocess.run(
            [sys.executable, "train.py"], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    return run


def test_only_the_project_and_old_libraries_get_the_old_meaning(run):
    printed = run("""
        import new_library, old_library, toy
        print(toy.half(3), old_library.half(3), new_library.half(3), toy.own(3))
        """)
    assert printed == ["1", "1", "1.5", "1.5"]


def test_a_name_that_came_back_is_still_missing_for_a_newer_library(run):
    printed = run("""
        import new_library, old_library
        from toy import gone
        print(gone, old_library.has_old(), new_library.has_old())
        """)
    assert printed == ["7", "True", "False"]


def test_nothing_is_imported_early_and_asking_for_a_module_does_not_use_up_its_hook(run):
    printed = run("""
        import importlib.util
        print(bool(importlib.util.find_spec("toy")), "toy" in sys.modules)
        import toy, toy.moved
        print(toy.half(3), type(toy.__loader__).__name__, toy.moved.sep)
        """)
    assert printed == ["True", "False", "1", "SourceFileLoader", "/"]


def test_a_view_is_for_old_code_alone_however_it_is_imported(run):
    printed = run("""
        hooks.imports.add_view("toy", hooks.view)
        import importlib, pickle, new_library, toy, toy.extra as extra
        from toy import part
        from toy.extra import mine
        print(toy.version, importlib.import_module("toy").version, extra.mine, mine, part.NAME)
        print(hasattr(new_library.toy, "version"), hasattr(sys.modules["toy"], "version"))
        print(pickle.loads(pickle.dumps(toy.own))(3))
        """)
    assert printed == ["1", "1", "2", "2", "part", "False", "False", "1.5"]


def test_a_changed_module_can_be_sent_to_a_worker(run):
    printed = run("""
        import pickle, toy
        print(pickle.loads(pickle.dumps(toy)).gone)
        hooks.imports.add_view("toy", hooks.view)
        import toy
        print(pickle.loads(pickle.dumps(toy)).version)
        """)
    assert printed == ["7", "1"]


@pytest.mark.parametrize(
    ("value", "is_on"), [("", True), ("on", True), ("off", False), ("0", False)]
)
def test_a_variable_switches_it_off(value, is_on):
    program = (
        "from cudakiln.guest.layer import start; start.start({'toy': (1,)}, [], []); "
        "print(bool(start.written_for))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], env={SWITCH: value}, capture_output=True, text=True
    )
    assert done.stdout.strip() == str(is_on), done.stderr


@pytest.mark.parametrize(
    ("old", "new", "agrees"),
    [
        ("loss 0.500000\n", "loss 0.500001\n", True),
        ("loss 0.5\n", "loss 0.501\n", False),
        ("loss 1e-09\n", "loss 0.0\n", True),
        ("loss 0.5\n", "loss nan\n", False),
        ("torch.uint8\n", "torch.bool\n", False),
        ("1 2\n", "1\n", False),
        ("1\n2\n", "1\n", False),
        ("1\n", "1\n2\n", False),
    ],
)
def test_a_proof_differs_by_a_word_a_number_or_a_line(old, new, agrees):
    assert (not first_difference(old, new)) is agrees
