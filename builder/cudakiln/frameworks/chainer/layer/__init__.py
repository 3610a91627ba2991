"""Chainer 1 to 7 on 7.8: the interface of version 1, and what later ones changed."""

import importlib
import sys

from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.imports import add_module, after_import
from cudakiln.guest.layer.patching import bring_back

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

# Each sibling, and the first version that needs nothing of it.
_PARTS = (
    ("variables", 2),
    ("optimizers", 2),
    ("links", 2),
    ("functions", 6),
    ("normalisation", 5),
    ("chains", 6),
    ("training", 6),
)
_STEPS = "n_step_gru n_step_lstm n_step_rnn"
# Old package, new package, and the modules that moved.
_MOVED = (
    ("functions.activation", "functions.rnn", "lstm slstm tree_lstm"),
    ("functions.connection", "functions.rnn", _STEPS),
    ("links.connection", "links.rnn", "gru lstm mgu peephole tree_lstm zoneoutlstm " + _STEPS),
    ("functions", "links", "caffe"),
)


def install(written_for):
    # type: (tuple[int, ...]) -> None
    def restore_all(chainer):
        # type: (Any) -> None
        for part, until in _PARTS:
            if written_for < (until,):
                module = importlib.import_module("%s.%s" % (__name__, part))
                module.restore_all(written_for, chainer)

    after_import("chainer", restore_all)
    after_import("cupy", _cupy)
    for old, new, names in _MOVED:
        for name in names.split():
            _alias("chainer.%s.%s" % (old, name), "chainer.%s.%s" % (new, name))
    _alias("chainer.functions.pooling.max_pooling_2d", "chainer.functions.pooling.max_pooling_nd")
    _alias("chainer.training.triggers.interval", "chainer.training.triggers.interval_trigger")
    if written_for < (2,):
        _alias("chainer.function_set", __name__ + ".chains")
        _alias("chainer.flag", __name__ + ".variables")


def _alias(old, new):
    # type: (str, str) -> None
    add_module(old, lambda: importlib.import_module(new))


def _cupy(cupy):
    # type: (Any) -> None
    """Code with kernels of its own reaches into CuPy, which has since made these private."""
    names = {"scatter_add": importlib.import_module("cupyx").scatter_add}
    for name in ("util", "core"):
        if "cupy._" + name in sys.modules and name not in vars(cupy):
            names[name] = sys.modules["cupy._" + name]
            _alias("cupy." + name, "cupy._" + name)
    bring_back(cupy, names)
