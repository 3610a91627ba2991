"""Fixes the seeds and starts the tape. A .pth file calls this as Python starts."""

import atexit
import importlib
import os
import random
import sys
import warnings
import zlib

from cudakiln.guest.layer.callers import TYPE_CHECKING, is_old
from cudakiln.guest.layer.imports import after_import
from cudakiln.guest.replay.hooks import wrap
from cudakiln.guest.replay.tape import Tape

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

SEED = 0
STATES = "states"  # a line for each process and generator that is seeded, and not replayed

_for_libraries = random.Random(SEED)
_started = []  # type: list[Tape]


def start(frameworks, folder, recorded, tolerance):
    # type: (list[str], str, str | None, float) -> None
    """`frameworks` are those with a replay.py. The rest is as for `Tape`."""
    if _started:  # Python may read a .pth file twice
        return
    _started.append(Tape(folder, recorded, tolerance))
    warnings.showwarning = lambda *_, **__: None  # they run over several lines, with numbers
    _seed(random)
    wrap(random, "getrandbits", _bits)
    after_import("numpy", lambda numpy: _seed(numpy.random))
    for name in frameworks:
        framework_module(name).install(_started[0])
    atexit.register(_note_states, folder)


def framework_module(name):
    # type: (str) -> Any
    """A framework's replay.py, which `compare` copies into this package."""
    return importlib.import_module("cudakiln.guest.replay.for_" + name)


def _seed(module):
    # type: (Any) -> None
    """Seeds a global generator, now and whenever the code asks for a seed from the clock."""

    def seed(call, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        is_given = any(each is not None for each in arguments + tuple(options.values()))
        return call(*arguments, **options) if is_given else call(SEED)

    module.seed(SEED)
    wrap(module, "seed", seed)


def _bits(call, count):
    # type: (Any, int) -> Any
    """Libraries take ids and seeds this way, which would put one side's `random` out of step."""
    return call(count) if is_old(call.scope) else _for_libraries.getrandbits(count)


def _note_states(folder):
    # type: (str) -> None
    """Notes where the seeded generators have got to, which tells if the sides drew alike."""
    found = [("Python's `random`", random.random(), random.Random(SEED).random())]
    if "numpy.random" in sys.modules:
        module = sys.modules["numpy.random"]
        found.append(("NumPy's generator", module.rand(), module.RandomState(SEED).rand()))
    with open(os.path.join(folder, STATES), "a") as file:
        for name, following, first in found:
            if following != first:
                file.write("%s\t%d\n" % (name, zlib.crc32(repr(following).encode()) & 0xFFFFFFFF))
