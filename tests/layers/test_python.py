"""The layer's part for Python itself. NumPy's is compared by programs/tensorflow/old_numpy_*."""

import subprocess
import sys
from pathlib import Path

import pytest

from cudakiln.guest.layer import old_numpy
from cudakiln.tables import read_table

LAYER = Path(old_numpy.__file__).parent
NAMES = [row["name"] for row in read_table(LAYER / "names.csv")]
START = f"""import sys; sys.path.insert(0, {str(LAYER.parents[2])!r})
from cudakiln.guest.layer import start; start.start({{"pytorch": (1, 1, 0)}}, [], [])
"""


def printed(code, **env):
    command = [sys.executable, "-S", "-c", START + code]
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    return (done.stdout + done.stderr).strip()


def test_each_listed_name_of_python_is_given():
    gone = {"numpy"} | ({"cgi"} if sys.version_info >= (3, 13) else set())
    names = [name for name in NAMES if name.partition(".")[0] not in gone]
    code = "".join(f"import {name.partition('.')[0]}; {name}\n" for name in names)
    assert printed(code + "print('all')", PYTHONWARNINGS="ignore") == "all"


def test_each_renamed_name_of_numpy_is_listed():
    assert {f"numpy.{name}" for name in (*old_numpy.BUILTINS, *old_numpy.RENAMED)} <= set(NAMES)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("from collections import Mapping; print(isinstance({}, Mapping))", "True"),
        ("from fractions import gcd; print(gcd(12, -8), gcd(1.5, 1.0))", "-4 0.5"),
        ("import inspect; print(inspect.getargspec(lambda a, **b: 0).keywords)", "b"),
        ("import json, io; print(json.load(io.StringIO('[1]'), encoding='utf-8'))", "[1]"),
        ("import random; print(sorted(random.sample({1, 2}, 2)))", "[1, 2]"),
    ],
)
def test_old_code_gets_the_old_meaning(code, expected):
    assert printed(code) == expected


def test_a_library_still_misses_the_names():
    library = "{'__file__': collections.__file__, 'collections': collections}"
    code = f"import collections; print(eval('hasattr(collections, \"Mapping\")', {library}))"
    assert printed(code) == "False"


def test_the_switch_turns_it_off():
    assert printed("import time; print(hasattr(time, 'clock'))", CUDAKILN_LAYER="off") == "False"


def test_starting_imports_none_of_the_modules_that_it_mends():
    watched = "{'inspect', 'json', 'random', 'fractions', 'cudakiln.guest.layer.old_numpy'}"
    assert printed(f"print(sorted({watched} & set(sys.modules)))") == "[]"
