"""Version 1's variables: `volatile`, and `len` as the number of elements. Also `chainer.flag`."""

import functools

from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.patching import bring_back, restore

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_MEANINGS = {"ON": True, "OFF": False, "AUTO": None}


class Flag(object):
    """One of three objects, each of which equals its spellings, such as True and "on"."""

    _known = {}  # type: dict[Any, Flag]
    name = ""

    def __new__(cls, spelling):
        # type: (Any) -> Flag
        return spelling if isinstance(spelling, Flag) else cls._known[spelling]

    @property
    def value(self):
        # type: () -> bool | None
        return _MEANINGS[self.name]

    def __bool__(self):
        # type: () -> bool
        if self.value is None:
            raise ValueError("Flag AUTO cannot be converted to boolean")
        return self.value

    def __eq__(self, other):
        # type: (Any) -> bool
        return self is Flag(other)

    def __hash__(self):
        # type: () -> int
        return hash(self.value)

    def __reduce__(self):
        # type: () -> tuple[Any, ...]
        return Flag, (self.value,)

    def __repr__(self):
        # type: () -> str
        return self.name


def _flag(name):
    # type: (str) -> Flag
    flag = object.__new__(Flag)
    flag.name = name
    Flag._known.update(dict.fromkeys((name, name.lower(), _MEANINGS[name]), flag))
    return flag


ON, OFF, AUTO = _flag("ON"), _flag("OFF"), _flag("AUTO")


def restore_all(written_for, chainer):
    # type: (tuple[int, ...], Any) -> None
    variable = chainer.Variable
    variable._volatile, chainer.Parameter._volatile = OFF, AUTO
    variable.volatile = property(
        lambda self: self._volatile, lambda self, flag: setattr(self, "_volatile", Flag(flag))
    )
    names = {"Flag": Flag, "ON": ON, "OFF": OFF, "AUTO": AUTO}  # type: dict[str, Any]
    bring_back(chainer, dict(names, flag=__import__(__name__, fromlist=["Flag"])))

    @restore(variable, "__init__")
    def initialise(new, self, data, volatile=OFF, name=None, grad=None):
        # type: (Any, Any, Any, Any, str | None, Any) -> None
        new(self, data, name=name, grad=grad)
        self.volatile = volatile

    restore(variable, "__len__")(lambda new, self: self.size)
    _spread_volatile(chainer)
    _array_makers(chainer.cuda)


def _spread_volatile(chainer):
    # type: (Any) -> None
    """What is computed from a volatile variable is volatile, and has no graph behind it.

    This holds for any caller, since links compute for old code. Only that can make one.
    """
    new = chainer.FunctionNode.apply

    @functools.wraps(new)
    def apply(self, inputs):
        # type: (Any, Any) -> Any
        if not any(getattr(each, "_volatile", None) is ON for each in inputs):
            return new(self, inputs)
        with chainer.no_backprop_mode():
            outputs = new(self, inputs)
        for each in outputs:
            each._volatile = ON
        return outputs

    chainer.FunctionNode.apply = apply


def _array_makers(cuda):
    # type: (Any) -> None
    def on_gpu(name):
        # type: (str) -> Any
        def make(first, *arguments, **options):
            # type: (Any, *Any, **Any) -> Any
            cuda.check_cuda_available()
            options.pop("stream", None)
            if not name.endswith("_like") and len(arguments) == (name == "full"):
                options.setdefault("dtype", "float32")
            return getattr(cuda.cupy, name)(first, *arguments, **options)

        return make

    names = [each + end for each in ("empty", "full", "ones", "zeros") for end in ("", "_like")]
    bring_back(cuda, dict(zip(names, map(on_gpu, names)), init=lambda arg=None: _start(cuda, arg)))


def _start(cuda, device):
    # type: (Any, int | None) -> None
    cuda.check_cuda_available()
    if device is not None:
        cuda.get_device(device).use()
