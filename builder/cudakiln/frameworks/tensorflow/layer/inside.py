"""Small helpers in tensorflow.python that old code imports, and that have no successor."""

from cudakiln.frameworks.tensorflow.layer.contrib.common import tf
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

# The inner module's own class of this name now belongs to another Keras than the public cells.
LayerRNNCell = tf.nn.rnn_cell.BasicLSTMCell.__base__


def scalar():
    # type: () -> Any
    return tf.TensorShape([])


def vector(length):
    # type: (Any) -> Any
    return tf.TensorShape([length])


def matrix(rows, cols):
    # type: (Any, Any) -> Any
    return tf.TensorShape([rows, cols])


def like_rnncell(cell):
    # type: (Any) -> bool
    needed = ("output_size", "state_size", "zero_state")
    return callable(cell) and all(hasattr(type(cell), x) or hasattr(cell, x) for x in needed)


def state_size_with_prefix(state_size, prefix=None):
    # type: (Any, list[Any] | None) -> Any
    sizes = state_size if isinstance(state_size, (list, tuple, tf.TensorShape)) else [state_size]
    return (prefix or []) + tf.TensorShape(sizes).as_list()
