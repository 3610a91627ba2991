# mypy: allow-untyped-defs, allow-untyped-calls, allow-subclassing-any
"""Small helpers in tensorflow.python that old code imports, and that have no successor."""

from cudakiln.frameworks.tensorflow.layer.contrib.common import tf

# The inner module's own class of this name now belongs to another Keras than the public cells.
LayerRNNCell = tf.nn.rnn_cell.BasicLSTMCell.__base__


def scalar():
    return tf.TensorShape([])


def vector(length):
    return tf.TensorShape([length])


def matrix(rows, cols):
    return tf.TensorShape([rows, cols])


def like_rnncell(cell):
    needed = ("output_size", "state_size", "zero_state")
    return callable(cell) and all(hasattr(type(cell), x) or hasattr(cell, x) for x in needed)


def state_size_with_prefix(state_size, prefix=None):
    sizes = state_size if isinstance(state_size, (list, tuple, tf.TensorShape)) else [state_size]
    return (prefix or []) + tf.TensorShape(sizes).as_list()
