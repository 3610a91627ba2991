"""What any old code misses in a newer Python and NumPy. names.csv lists the names, for `init`."""

import importlib
import sys

from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.imports import after_import
from cudakiln.guest.layer.patching import bring_back, restore

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_ABSTRACT = """Awaitable Coroutine AsyncIterable AsyncIterator AsyncGenerator Hashable Iterable
Iterator Generator Reversible Sized Container Callable Collection Set MutableSet Mapping
MutableMapping MappingView KeysView ItemsView ValuesView Sequence MutableSequence"""


def install():
    # type: () -> None
    after_import("numpy", _numpy)
    # Each with the Python that removed it, from memory.
    for since, module, action in (
        ((3, 8), "time", _time),
        ((3, 8), "cgi", _cgi),
        ((3, 9), "base64", _base64),
        ((3, 9), "fractions", _fractions),
        ((3, 9), "json", _json),
        ((3, 10), "collections", _collections),
        ((3, 11), "inspect", _inspect),
        ((3, 11), "random", _random),
        ((3, 12), "configparser", _configparser),
    ):
        if sys.version_info >= since:
            after_import(module, action)


def _numpy(numpy):
    # type: (Any) -> None
    importlib.import_module("cudakiln.guest.layer.old_numpy").install(numpy)


def _time(time):
    # type: (Any) -> None
    bring_back(time, {"clock": time.process_time})  # on Linux it was the processor's time


def _cgi(cgi):
    # type: (Any) -> None
    def escape(s, quote=False):
        # type: (Any, bool) -> Any
        s = cgi.html.escape(s, quote=False)
        return s.replace('"', "&quot;") if quote else s  # html.escape also takes apostrophes

    bring_back(cgi, {"escape": escape})


def _base64(base64):
    # type: (Any) -> None
    bring_back(base64, {"encodestring": base64.encodebytes, "decodestring": base64.decodebytes})


def _gcd(a, b):
    # type: (Any, Any) -> Any
    """Unlike math.gcd, it has the sign of `b`, and takes floats and fractions."""
    while b:
        a, b = b, a % b
    return a


def _fractions(fractions):
    # type: (Any) -> None
    bring_back(fractions, {"gcd": _gcd})


def _json(json):
    # type: (Any) -> None
    def without_encoding(new, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        options.pop("encoding", None)  # Python 3 had always ignored it
        return new(*arguments, **options)

    restore(json, "load")(without_encoding)
    restore(json, "loads")(without_encoding)


def _collections(collections):
    # type: (Any) -> None
    abstract = importlib.import_module("_collections_abc")  # `os` has imported it
    bring_back(collections, {name: getattr(abstract, name) for name in _ABSTRACT.split()})


def _inspect(inspect):
    # type: (Any) -> None
    spec = inspect.namedtuple("ArgSpec", "args varargs keywords defaults")

    def getargspec(func):
        # type: (Any) -> Any
        full = inspect.getfullargspec(func)
        if full.kwonlyargs or full.annotations:
            raise ValueError("Function has keyword-only parameters or annotations")
        return spec(*full[:4])

    bring_back(inspect, {"ArgSpec": spec, "getargspec": getargspec})


def _random(random):
    # type: (Any) -> None
    sets = importlib.import_module("_collections_abc").Set

    @restore(random, "sample")
    def sample(new, population, *arguments, **options):
        # type: (Any, Any, *Any, **Any) -> Any
        ordered = tuple(population) if isinstance(population, sets) else population
        return new(ordered, *arguments, **options)


def _configparser(configparser):
    # type: (Any) -> None
    bring_back(configparser, {"SafeConfigParser": configparser.ConfigParser})
