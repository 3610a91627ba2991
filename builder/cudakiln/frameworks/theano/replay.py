"""For `compare`: passes the draws of Theano's MRG streams through the tape.

It runs in the image, on any release. Their other distributions are arithmetic on the uniform one.
The streams in `theano.tensor` are NumPy's, and need only a seed.
"""

import functools
import importlib
import itertools
import random

from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.imports import after_import
from cudakiln.guest.replay.hooks import bound, place, wrap
from cudakiln.guest.replay.start import SEED

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

    from cudakiln.guest.replay.tape import Tape  # noqa: F401

_tapes = []  # type: list[Tape]  # an op is copied and pickled, so it cannot hold the tape
_sites = itertools.count()


def install(tape):
    # type: (Tape) -> None
    _tapes.append(tape)
    after_import("theano.sandbox.rng_mrg", _replay_streams)
    after_import("theano.tensor.shared_randomstreams", _seed_streams)
    # Its lock takes ids from `random`, as often as each release happens to compile.
    after_import("theano.gof.compilelock", lambda lock: setattr(lock, "random", random.Random()))


def _seed_streams(module):
    # type: (Any) -> None
    def start(call, streams, seed=None):
        # type: (Any, Any, Any) -> None
        call(streams, SEED if seed is None else seed)

    wrap(module.RandomStreams, "__init__", start)


def _replay_streams(module):
    # type: (Any) -> None
    uniform = [("low", 0.0), ("high", 1.0)]
    wrap(module.MRG_RandomStreams, "uniform", functools.partial(_draw, "uniform", uniform))
    normal = [("avg", 0.0), ("std", 1.0)]
    wrap(module.MRG_RandomStreams, "normal", functools.partial(_draw, "normal", normal))


def _draw(kind, defaults, call, streams, size, *arguments, **options):
    # type: (str, Any, Any, Any, Any, *Any, **Any) -> Any
    """Replays the standard distribution, and scales that, so that gradients reach the scale."""
    tape, tensor = _tapes[0], importlib.import_module("theano.tensor")
    if tape.is_paused:
        return call(streams, size, *arguments, **options)
    first, second = (tensor.as_tensor_variable(v) for v in bound(defaults, arguments, options))
    rest = {name: value for name, value in options.items() if name not in dict(defaults)}
    with tape.paused():
        kind_of_result = call(streams, size, *arguments, **options).dtype
        standard = call(streams, size, 0.0, 1.0, *arguments[2:], **rest)
    replayed = _op_class()(kind, next(_sites), place())(standard)
    scale = second - first if kind == "uniform" else second
    return tensor.cast(first + scale * replayed, kind_of_result)


def _op_class():
    # type: () -> Any
    if "Replayed" in globals():
        return globals()["Replayed"]
    theano = importlib.import_module("theano")

    class Replayed(theano.Op):  # type: ignore[misc,name-defined]
        __props__ = ("kind", "site", "where")

        def __init__(self, kind, site, where):
            # type: (str, int, str) -> None
            self.kind, self.site, self.where = kind, site, where

        def make_node(self, drawn):
            # type: (Any) -> Any
            return theano.Apply(self, [drawn], [drawn.type()])

        def perform(self, node, inputs, outputs):
            # type: (Any, Any, Any) -> None
            values = _tapes[0].exchange(self.kind, inputs[0], (), self.site, self.where)
            outputs[0][0] = values.copy()

        def infer_shape(self, node, shapes):
            # type: (Any, Any) -> Any
            return shapes

        def grad(self, inputs, gradients):
            # type: (Any, Any) -> Any
            return [inputs[0].zeros_like()]

    Replayed.__qualname__ = "Replayed"  # under which pickle finds it
    globals()["Replayed"] = Replayed
    return Replayed
