"""NumPy's removed names and changed arguments. The releases are from memory."""

import importlib
import sys
from functools import partial

from cudakiln.guest.layer.callers import TYPE_CHECKING, is_old
from cudakiln.guest.layer.imports import add_module
from cudakiln.guest.layer.patching import bring_back, own_class, restore

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

BUILTINS = {
    "bool": bool,
    "complex": complex,
    "float": float,
    "int": int,
    "long": int,
    "object": object,
    "str": str,
    "unicode": str,
}
RENAMED = {
    "Inf": "inf",
    "Infinity": "inf",
    "NAN": "nan",
    "NaN": "nan",
    "PINF": "inf",
    "alltrue": "all",
    "bool8": "bool_",
    "cfloat": "complex128",
    "clongfloat": "clongdouble",
    "complex_": "complex128",
    "cumproduct": "cumprod",
    "float_": "float64",
    "infty": "inf",
    "int0": "intp",
    "longfloat": "longdouble",
    "mat": "asmatrix",
    "product": "prod",
    "round_": "round",
    "row_stack": "vstack",
    "singlecomplex": "complex64",
    "sometrue": "any",
    "string_": "bytes_",
    "trapz": "trapezoid",
    "typeDict": "sctypeDict",
    "uint0": "uintp",
    "unicode_": "str_",
}
_EXCEPTIONS = ("AxisError", "ComplexWarning", "RankWarning", "VisibleDeprecationWarning")
_SHADOWING = ("abs", "bool", "max", "min", "pow", "round")  # NumPy 2 exports these with `*`

np = None  # type: Any
_new = {}  # type: dict[str, Any]  # NumPy's own functions, of those that are replaced


def install(numpy):
    # type: (Any) -> None
    global np
    np = numpy
    release = tuple(int(part) for part in np.__version__.split("rc")[0].split(".")[:3])
    changed = {}  # type: dict[str, Any]
    for since, functions in (
        ((1, 16, 3), [load]),
        ((1, 18), [linspace, logspace]),
        ((1, 24), [array, asarray, asanyarray, shape, save, savez, savez_compressed]),
        ((1, 24), [stack, hstack, vstack, dstack, column_stack]),
    ):
        changed.update((each.__name__, each) for each in functions if release >= since)
    if release >= (1, 18):
        lost = {name: value for name, value in _lost().items() if name not in vars(np)}
        bring_back(np, lost)
        starred = set(np.__all__).union(lost).difference(BUILTINS, _SHADOWING, ("warnings",))
        changed["__all__"] = sorted(starred)
    if (1, 18) <= release < (1, 25):  # old SciPy and scikit-learn import these
        for name in ("decorators", "nosetester", "noseclasses"):
            moved = partial(importlib.import_module, "numpy.testing._private." + name)
            add_module("numpy.testing." + name, moved)
    _new.update((name, getattr(np, name)) for name in changed)
    if sys.version_info >= (3, 5):
        # Libraries keep NumPy's own objects, which Numba and others know by their identity.
        for name, old in changed.items():
            setattr(own_class(np), name, _Either(name, old))
    elif changed:
        restore(np, "load")(lambda _, *arguments, **options: load(*arguments, **options))


def _lost():
    # type: () -> dict[str, Any]
    names = dict(BUILTINS, NINF=-np.inf, PZERO=0.0, NZERO=-0.0)  # type: dict[str, Any]
    names.update((old, vars(np)[new]) for old, new in RENAMED.items() if new in vars(np))
    names.update((each.__name__, each) for each in (alen, asfarray, asscalar, in1d, msort, rank))
    names.update((each, importlib.import_module(each)) for each in ("math", "warnings"))
    moved = vars(np).get("exceptions")
    names.update((each, getattr(moved, each)) for each in _EXCEPTIONS if hasattr(moved, each))
    return names


class _Either(object):
    """A name of NumPy's that has another value for old code, until somebody assigns to it."""

    def __init__(self, name, old):
        # type: (str, Any) -> None
        self.name, self.old, self.new = name, old, _new[name]

    def __get__(self, module, kind=None):
        # type: (Any, Any) -> Any
        value = vars(np)[self.name]
        return self.old if value is self.new and is_old(sys._getframe(1).f_globals) else value

    def __set__(self, module, value):
        # type: (Any, Any) -> None
        vars(np)[self.name] = self.new if value is self.old else value


def alen(a):
    # type: (Any) -> int
    return len(a) if hasattr(a, "__len__") and getattr(a, "ndim", 1) > 0 else 1


def asfarray(a, dtype=float):
    # type: (Any, Any) -> Any
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float)


def asscalar(a):
    # type: (Any) -> Any
    return a.item()


def in1d(ar1, ar2, assume_unique=False, invert=False):
    # type: (Any, Any, bool, bool) -> Any
    return np.isin(ar1, ar2, assume_unique, invert).ravel()


def msort(a):
    # type: (Any) -> Any
    return np.sort(a, axis=0)


def rank(a):
    # type: (Any) -> Any
    return np.ndim(a)


def load(file, mmap_mode=None, allow_pickle=True, *arguments, **options):
    # type: (Any, Any, bool, *Any, **Any) -> Any
    return _new["load"](file, mmap_mode, allow_pickle, *arguments, **options)


def _named(name, function):
    # type: (str, Callable[..., Any]) -> Callable[..., Any]
    function.__name__ = function.__qualname__ = name  # by which pickle finds it
    return function


def _counting_in_floats(name):
    # type: (str) -> Callable[..., Any]
    def space(start, stop, num=50, *arguments, **options):
        # type: (Any, Any, Any, *Any, **Any) -> Any
        return _new[name](start, stop, int(num), *arguments, **options)

    return _named(name, space)


def _taking_ragged(name):
    # type: (str) -> Callable[..., Any]
    def convert(*arguments, **options):
        # type: (*Any, **Any) -> Any
        if "copy" in options and not options["copy"] and "bool" in vars(np):
            options["copy"] = None  # in NumPy 2, False forbids a copy
        try:
            return _new[name](*arguments, **options)
        except ValueError as error:
            dtype = arguments[1] if len(arguments) > 1 else options.get("dtype")
            if dtype is not None or "inhomogeneous" not in str(error):
                raise
        return _new[name](*arguments[:1], **dict(options, dtype=object))

    return _named(name, convert)


def _saving_ragged(name):
    # type: (str) -> Callable[..., Any]
    def ready(value):
        # type: (Any) -> Any
        return asanyarray(value) if isinstance(value, (list, tuple)) else value

    def write(file, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        named = {key: ready(value) for key, value in options.items()}
        return _new[name](file, *map(ready, arguments), **named)

    return _named(name, write)


def _taking_iterators(name):
    # type: (str) -> Callable[..., Any]
    def join(*arguments, **options):
        # type: (*Any, **Any) -> Any
        if arguments and not hasattr(arguments[0], "__getitem__"):
            arguments = (list(arguments[0]),) + arguments[1:]  # noqa: RUF005
        return _new[name](*arguments, **options)

    return _named(name, join)


def shape(a):
    # type: (Any) -> Any
    return asarray(a).shape if isinstance(a, (list, tuple)) else _new["shape"](a)


linspace, logspace = map(_counting_in_floats, ("linspace", "logspace"))
array, asarray, asanyarray = map(_taking_ragged, ("array", "asarray", "asanyarray"))
save, savez, savez_compressed = map(_saving_ragged, ("save", "savez", "savez_compressed"))
stack, hstack, vstack = map(_taking_iterators, ("stack", "hstack", "vstack"))
dstack, column_stack = map(_taking_iterators, ("dstack", "column_stack"))
