"""Theano 0.7 to 0.9 on 1.0: its flags, its old GPU back end's names, and its old meanings."""

import importlib

from cudakiln.guest.layer import callers
from cudakiln.guest.layer.imports import add_module, after_import

if callers.TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

_OLD_BACK_END = "theano.sandbox.cuda"
_ITS_MODULES = ("basic_ops", "blas", "dnn", "nvcc_compiler", "opt", "rng_curand", "type", "var")


def install(written_for):
    # type: (tuple[int, ...]) -> None
    def later(sibling, function):
        # type: (str, str) -> Callable[..., Any]
        def call(*arguments):
            # type: (*Any) -> Any
            module = importlib.import_module("%s.%s" % (__name__, sibling))
            return getattr(module, function)(written_for, *arguments)

        return call

    def add(name, sibling):
        # type: (str, str) -> None
        add_module(name, lambda: later(sibling, "make_module")(name))

    # Front ends keep their own release, which was written for the same Theano as the project.
    callers.old_packages.update(("keras", "lasagne"))
    after_import("theano.configparser", later("flags", "translate"))
    after_import("theano", later("flags", "show_old_device"))
    after_import("theano", later("tensor", "restore_all"))
    after_import("theano", later("back_end", "attach"))
    after_import("theano.sandbox.rng_mrg", later("streams", "restore_all"))
    add(_OLD_BACK_END, "back_end")
    for name in _ITS_MODULES:
        add("%s.%s" % (_OLD_BACK_END, name), "back_end")
    for name in ("theano.compat.six", "theano.compat.python2x"):
        add(name, "tensor")
    if written_for < (0, 9):
        add("theano.tensor.signal.downsample", "pooling")
        after_import("theano.tensor.signal.pool", later("pooling", "restore_all"))
