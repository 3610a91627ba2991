"""What theano.tensor meant before, and the other names that Theano has lost."""

import collections
import functools
import importlib
import itertools
import sys
from types import ModuleType

from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.patching import NotRestored, bring_back, restore

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

numpy = importlib.import_module("numpy")  # type: Any


def restore_all(written_for, theano):
    # type: (tuple[int, ...], Any) -> None
    tensor = theano.tensor
    operators = sys.modules["theano.tensor.var"]._tensor_py_operators
    bring_back(tensor.nnet, {"conv3D": functools.partial(_conv3d, tensor)})
    if written_for < (0, 9):
        _truth_as_int8(tensor, operators)
        _old_defaults(tensor, operators)
        for module in (theano, theano.compile):
            bring_back(module, {"ProfileMode": ProfileMode})
        importlib.import_module("theano.compat.six")
    if written_for < (0, 8):
        _legacy_convolution(tensor.nnet)


def make_module(written_for, name):
    # type: (tuple[int, ...], str) -> ModuleType
    """Theano's own copy of six, or its stand-ins for what Python 2.4 lacked."""
    if name.endswith(".six"):
        six = importlib.import_module("six")
        sys.modules[name + ".moves"] = six.moves
        return six
    module = ModuleType(name)
    compat = importlib.import_module("theano.compat")
    vars(module).update(
        {kind: getattr(collections, kind) for kind in ("OrderedDict", "Counter", "deque")},
        defaultdict=collections.defaultdict,
        DictMixin=compat.DictMixin,
        combinations=itertools.combinations,
        product=itertools.product,
        partial=functools.partial,
        maxsize=sys.maxsize,
        all=all,
        any=any,
    )
    return module


class ProfileMode(object):
    def __init__(self, *arguments, **options):
        # type: (*Any, **Any) -> None
        raise NotRestored("Theano 0.9 removed ProfileMode", "Give theano.function profile=True.")


def _truth_as_int8(tensor, operators):
    # type: (Any, Any) -> None
    """There was no bool, so `a + b` of two tests could be 2, and `x[test]` took rows 0 and 1."""

    def as_int8(new, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        result = new(*arguments, **options)
        if getattr(result, "dtype", None) != "bool":
            return result
        number = tensor.cast(result, "int8")
        if not result._is_nonzero:  # `if a < b` raises
            number._is_nonzero = False
        return number

    # tensor.eq and its kin stay the ops that they are, as the optimiser compares with them.
    restore(tensor.Elemwise, "__call__")(as_int8)
    for name in ("__lt__", "__le__", "__gt__", "__ge__", "any", "all"):
        restore(operators, name)(as_int8)
    for name in ("isnan", "isinf", "isclose", "allclose", "any", "all"):
        restore(tensor, name)(as_int8)

    @restore(operators, "__getitem__")
    def index(new, self, key):
        # type: (Any, Any, Any) -> Any
        def as_numbers(part):
            # type: (Any) -> Any
            is_mask = isinstance(part, numpy.ndarray) and part.dtype == bool
            return part.astype("uint8") if is_mask else part

        return new(self, tuple(map(as_numbers, key)) if isinstance(key, tuple) else as_numbers(key))


def _old_defaults(tensor, operators):
    # type: (Any, Any) -> None
    def round_away(new, a, mode="half_away_from_zero"):
        # type: (Any, Any, str) -> Any
        return new(a, mode)

    def without_ddof(new, input, axis=None, keepdims=False):
        # type: (Any, Any, Any, bool) -> Any
        return new(input, axis, keepdims=keepdims)

    for owner, name in ((tensor, "round"), (tensor, "iround"), (operators, "round")):
        restore(owner, name)(round_away)
    for owner, name in itertools.product((tensor, operators), ("var", "std")):
        restore(owner, name)(without_ddof)

    @restore(tensor, "reshape")
    def reshape(new, x, newshape, ndim=None, name=None):
        # type: (Any, Any, Any, int | None, str | None) -> Any
        return new(x, newshape, ndim)

    @restore(tensor, "roll")
    def roll(new, x, shift, axis=None):
        # type: (Any, Any, Any, int | None) -> Any
        """A shift past the end left the array as it was."""
        length = x.size if axis is None else x.shape[axis]
        return new(x, tensor.switch(tensor.lt(abs(shift), length), shift, 0), axis)


def _legacy_convolution(nnet):
    # type: (Any) -> None
    @restore(nnet, "conv2d")
    def conv2d(new, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        is_legacy = "imshp_logical" in options or "kshp_logical" in options
        return (nnet.conv.conv2d if is_legacy else new)(*arguments, **options)


def _conv3d(tensor, V, W, b, d):  # noqa: N803
    # type: (Any, Any, Any, Any, Any) -> Any
    """A correlation with the channels last, and strides `d`."""
    try:
        strides = tuple(int(tensor.get_scalar_constant_value(d[n])) for n in range(3))
    except tensor.NotScalarConstantError:
        raise NotRestored(
            "Theano 1.0 removed conv3D, whose strides could vary at run time", "Give constants."
        )
    video, filters = (tensor.as_tensor_variable(x).dimshuffle(0, 4, 1, 2, 3) for x in (V, W))
    result = tensor.nnet.conv3d(video, filters, subsample=strides, filter_flip=False)
    return result.dimshuffle(0, 2, 3, 4, 1) + b
