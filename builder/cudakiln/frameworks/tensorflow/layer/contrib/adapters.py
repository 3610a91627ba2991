"""Names of several modules, which TensorFlow 2 or tf-slim can give with a line or two."""

import importlib

from cudakiln.frameworks.tensorflow.layer.contrib.common import tf
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

_tables = importlib.import_module("tensorflow.python.ops.lookup_ops")


class ModeKeys(object):
    """tf.contrib.learn's, which has INFER for the Estimator's PREDICT."""

    TRAIN, EVAL, INFER = "train", "eval", "infer"

    @classmethod
    def validate(cls, key):
        # type: (str) -> None
        if key not in (cls.TRAIN, cls.EVAL, cls.INFER):
            raise ValueError("Invalid mode %s." % key)


def embed_sequence(
    ids,  # type: Any
    vocab_size=None,  # type: int | None
    embed_dim=None,  # type: int | None
    unique=False,  # type: bool
    initializer=None,  # type: Any
    regularizer=None,  # type: Any
    trainable=True,  # type: bool
    scope=None,  # type: Any
    reuse=None,  # type: bool | None
):
    # type: (...) -> Any
    if not (reuse or (vocab_size and embed_dim)):
        raise ValueError("Must specify vocab size and embedding dimension when not reusing.")
    slim = importlib.import_module("tf_slim")
    with tf.variable_scope(scope, "EmbedSequence", [ids], reuse=reuse):
        shape = [vocab_size, embed_dim] if vocab_size and embed_dim else None
        table = slim.model_variable(
            "embeddings",
            shape,
            initializer=initializer,
            regularizer=regularizer,
            trainable=trainable,
        )
        return tf.nn.embedding_lookup(table, ids)


def batch_and_drop_remainder(batch_size):
    # type: (Any) -> Callable[..., Any]
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)


def padded_batch_and_drop_remainder(batch_size, padded_shapes, padding_values=None):
    # type: (Any, Any, Any) -> Callable[..., Any]
    return lambda dataset: dataset.padded_batch(batch_size, padded_shapes, padding_values, True)


def index_table_from_tensor(
    mapping,  # type: Any
    num_oov_buckets=0,  # type: int
    default_value=-1,  # type: Any
    hasher_spec=_tables.FastHashSpec,  # type: Any
    dtype=tf.string,  # type: Any
    name=None,  # type: str | None
):
    # type: (...) -> Any
    return _tables.index_table_from_tensor(
        mapping, num_oov_buckets, default_value, hasher_spec, dtype, name
    )


def index_to_string_table_from_tensor(mapping, default_value="UNK", name=None):
    # type: (Any, Any, str | None) -> Any
    return _tables.index_to_string_table_from_tensor(mapping, default_value, name)


def string_to_index(tensor, mapping, default_value=-1, name=None):
    # type: (Any, Any, Any, str | None) -> Any
    return index_table_from_tensor(mapping, default_value=default_value, name=name).lookup(tensor)


def index_to_string(tensor, mapping, default_value="UNK", name=None):
    # type: (Any, Any, Any, str | None) -> Any
    return index_to_string_table_from_tensor(mapping, default_value, name).lookup(tensor)


class EagerIterator(object):
    def __init__(self, dataset):
        # type: (Any) -> None
        self._items = iter(dataset)

    def __iter__(self):
        # type: () -> EagerIterator
        return self

    def __next__(self):
        # type: () -> Any
        return next(self._items)

    next = get_next = __next__
