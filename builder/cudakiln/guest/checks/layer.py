"""Checks the compatibility layer: old programs must print what their own release printed."""

import glob
import os
import re
import shutil
import subprocess
import sys
import tempfile

from cudakiln.guest.checks.model import require
from cudakiln.guest.checks.tools import read, text

PROOFS = "/opt/conda/lib/cudakiln-layer/cudakiln/frameworks/%s/layer/proofs/*.py"
TOLERANCE = 1e-4  # relative, and a tenth of it absolute: float32 sums differ between releases
_NUMBER = re.compile(r"(-?\d+\.?\d*(?:e[-+]?\d+)?)")


def proofs_of(framework):
    # type: (str) -> list[str]
    return sorted(glob.glob(PROOFS % framework))


def check_proof(program):
    # type: (str) -> str
    folder = tempfile.mkdtemp()
    try:
        process = subprocess.Popen(
            [sys.executable, program], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        output, errors = map(text, process.communicate())
    finally:
        shutil.rmtree(folder)
    require(process.returncode == 0, "\n".join(errors.strip().splitlines()[-4:]) or "it crashed")
    stored = read(os.path.splitext(program)[0] + ".out")
    difference = first_difference(stored, output)
    require(not difference, difference)
    return "it prints what the old release did"


def first_difference(old, new):
    # type: (str, str) -> str
    """The first line that differs in its words, or in a number by more than the tolerance."""
    for before, now in zip(old.splitlines() + [""], new.splitlines() + [""]):  # noqa: RUF005
        if not _agree(_NUMBER.split(before), _NUMBER.split(now)):
            return "the old release printed %r, and this one %r" % (str(before), str(now))
    return ""


def _agree(old, new):
    # type: (list[str], list[str]) -> bool
    """Both alternate between words and numbers."""
    pairs = zip(map(float, old[1::2]), map(float, new[1::2]))
    return old[::2] == new[::2] and all(abs(a - b) <= TOLERANCE * (abs(a) + 0.1) for a, b in pairs)
