"""Pooling before 0.9, whose ops took their window when they were made."""

import importlib
from types import ModuleType

from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.patching import restore

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_OPS = ("Pool", "MaxPoolGrad", "AveragePoolGrad", "DownsampleFactorMaxGradGrad")


def make_module(written_for, name):
    # type: (tuple[int, ...], str) -> ModuleType
    """theano.tensor.signal.downsample."""
    pool = importlib.import_module("theano.tensor.signal.pool")

    def max_pool_2d(input, ds, ignore_border=False, st=None, padding=(0, 0), mode="max"):
        # type: (Any, Any, bool | None, Any, Any, str) -> Any
        return pool.pool_2d(input, ds, bool(ignore_border), st, padding, mode)

    def gradient(ds, ignore_border, st=None, padding=(0, 0), mode="max"):
        # type: (Any, bool, Any, Any, str) -> Any
        if mode == "max":
            op = pool.MaxPoolGrad(ignore_border)
        else:
            op = pool.AveragePoolGrad(ignore_border, mode)
        return lambda *inputs: op(*inputs, ws=ds, stride=st, pad=padding)

    module = ModuleType(name)
    vars(module).update({each: getattr(pool, each) for each in _OPS})
    vars(module).update(
        max_pool_2d=max_pool_2d,
        max_pool_2d_same_size=pool.max_pool_2d_same_size,
        DownsampleFactorMax=pool.Pool,
        DownsampleFactorMaxGrad=gradient,
    )
    return module


def restore_all(written_for, pool):
    # type: (tuple[int, ...], Any) -> None
    for name in _OPS:
        _take_window(getattr(pool, name), has_mode=name != "MaxPoolGrad")


def _take_window(kind, has_mode):
    # type: (Any, bool) -> None
    def as_before(new, op, ds, ignore_border=False, st=None, padding=(0, 0), mode=None):
        # type: (Any, Any, Any, bool, Any, Any, str | None) -> None
        new(op, ignore_border, **({"mode": mode} if mode and has_mode else {}))
        op.ds, op.st, op.padding = tuple(ds), tuple(st or ds), tuple(padding)

    @restore(kind, "__init__")
    def initialise(new, op, *arguments, **options):
        # type: (Any, Any, *Any, **Any) -> None
        # A front end may try the new interface first.
        if "ds" in options or (arguments and isinstance(arguments[0], (tuple, list))):
            as_before(new, op, *arguments, **options)
        else:
            new(op, *arguments, **options)

    @restore(kind, "__call__")
    def call(new, op, *inputs, **options):
        # type: (Any, Any, *Any, **Any) -> Any
        window = (op.ds, op.st, op.padding) if hasattr(op, "ds") else ()
        return new(op, *(inputs + window), **options)
