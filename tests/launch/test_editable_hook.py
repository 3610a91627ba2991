"""The hook that an image holds, on this Python. A .py file stands in for what a build makes."""

import subprocess
import sys

import pytest

from cudakiln.guest import editable
from support.repositories import write_project

FILES = {
    "repo/lib/nets/__init__.py": "",
    "repo/lib/nets/mine.py": "WHOSE = 'folder'",
    "repo/lib/json.py": "raise SystemExit('the standard library is hidden')",
    "repo/lib/v2/__init__.py": "WHOSE = 'renamed'",
    "built/nets/mine.py": "WHOSE = 'build'",
    "built/nets/version.py": "WHOSE = 'build'",
    "built/nets/_ext/nms/__init__.py": "WHOSE = 'build'",
}


def whose(top, module, start, **env):
    write_project(top, FILES)
    arguments = (1, "./repo/lib", "nets/__init__.py", [], {"zoo": "v2"}, str(top / "built"))
    code = (
        f"exec(open({editable.__file__!r}).read()); install{arguments}\n"
        f"import json, importlib; print(importlib.import_module({module!r}).WHOSE)"
    )
    command = [sys.executable, "-I", "-B", "-c", code]
    done = subprocess.run(command, cwd=top / start, env=env, capture_output=True, text=True)
    return done.stdout.strip() or done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("nets.mine", "folder"),
        ("nets.version", "build"),
        ("nets._ext.nms", "build"),
        ("zoo", "renamed"),
        ("nets.absent", "ModuleNotFoundError: No module named 'nets.absent'"),
    ],
)
def test_where_a_module_comes_from(tmp_path, module, expected):
    assert whose(tmp_path, module, "built", CUDAKILN_EDITABLE_1=f"{tmp_path}/repo/lib") == expected


@pytest.mark.parametrize("start", [".", "repo", "repo/lib"])
def test_a_folder_that_nobody_names_is_found_from_the_start(tmp_path, start):
    assert whose(tmp_path, "nets.mine", start) == "folder"


def test_another_folder_is_not_taken_for_the_project(tmp_path):
    assert "No module named 'nets'" in whose(tmp_path, "nets.mine", "built")
