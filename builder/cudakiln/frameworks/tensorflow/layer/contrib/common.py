"""What the modules of this folder share."""

import functools
import importlib

from cudakiln.guest.layer import start
from cudakiln.guest.layer.callers import TYPE_CHECKING, caller_is_old
from cudakiln.guest.layer.patching import NotRestored

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

# Not the view, whose functions take an older release's arguments.
tf = importlib.import_module("tensorflow").compat.v1
nest = importlib.import_module("tensorflow.python.util.nest")

# Keras would else rewrite a layer's `call` with AutoGraph, which is slow and not needed here.
as_written = tf.autograph.experimental.do_not_convert


def written_before(*release):
    # type: (*int) -> bool
    return start.written_for["tensorflow"] < release


def reordered(release, same):
    # type: (tuple[int, ...], int) -> Callable[[Callable[..., Any]], Callable[..., Any]]
    """For a function of which only the first `same` arguments kept their places in `release`."""

    def decorate(function):
        # type: (Callable[..., Any]) -> Callable[..., Any]
        @functools.wraps(function)
        def checked(*arguments, **options):
            # type: (*Any, **Any) -> Any
            if len(arguments) > same and caller_is_old():
                raise NotRestored(
                    "%s changed the order of its arguments" % function.__qualname__,
                    "Pass the last %d by name." % (len(arguments) - same),
                )
            return function(*arguments, **options)

        return checked if written_before(*release) else function

    return decorate


def size_of(tensor, axis):
    # type: (Any, int) -> Any
    """A number where the graph knows it, else a tensor."""
    known = tensor.shape.as_list()[axis] if tensor.shape.ndims is not None else None
    return tf.shape(tensor)[axis] if known is None else known


def sizes_of(tensor):
    # type: (Any) -> list[Any]
    return [size_of(tensor, axis) for axis in range(tensor.shape.ndims)]


def width_of(tensor):
    # type: (Any) -> Any
    """The last dimension, from which a variable takes its shape."""
    width = tensor.shape.as_list()[-1]
    if width is None:
        raise ValueError("The last dimension of %s must be known: %s" % (tensor.name, tensor.shape))
    return width


def transpose_batch_time(x):
    # type: (Any) -> Any
    if x.shape.ndims is not None and x.shape.ndims < 2:
        return x
    if x.shape.ndims is None:
        return tf.transpose(x, tf.concat([[1, 0], tf.range(2, tf.rank(x))], 0))
    return tf.transpose(x, [1, 0] + list(range(2, x.shape.ndims)))  # noqa: RUF005
