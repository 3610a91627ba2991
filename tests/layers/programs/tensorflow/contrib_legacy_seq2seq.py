# written_for: 1.0-1.15
"""contrib.legacy_seq2seq, as the translation tutorial uses it."""

import numpy as np
import tensorflow as tf
from tensorflow.python.util import nest


def values(*shape):
    return (
        np.sin(np.arange(np.prod(shape, dtype=int)) * 1.7 + len(shape))
        .reshape(shape)
        .astype("float32")
    )


def show(name, result, feeds=None):
    """Prints the graph's variables, then the result and its gradients, and starts a new graph."""
    tensors = nest.flatten(result)
    variables = sorted(tf.global_variables(), key=lambda each: each.name)
    total = sum(tf.reduce_sum(tf.sin(each)) for each in tensors if each.dtype.is_floating)
    slopes = tf.gradients(total, tf.trainable_variables()) if tf.trainable_variables() else []
    tensors += [tf.convert_to_tensor(each) for each in slopes if each is not None]
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for variable, first in zip(variables, session.run(variables)):
            print(
                name,
                variable.name,
                first.shape,
                first.flat[0] if first.size > 1 and first.std() == 0 else "",
            )
            variable.load(0.5 * values(*first.shape) + ("variance" in variable.name), session)
        found = session.run(tensors, feeds)
    count = len(nest.flatten(result))
    for each in found[:count]:
        print(
            name, each.dtype, each.shape, "%.5f" % np.mean(each * np.cos(values(*each.shape) * 3))
        )
    print(name, "gradients %.4f" % sum(np.abs(each).sum() for each in found[count:]))
    tf.reset_default_graph()


legacy, rnn = tf.contrib.legacy_seq2seq, tf.contrib.rnn


def symbols(count):
    return [tf.constant([step % 5, (step * 2 + 1) % 5]) for step in range(count)]


def rows():
    return tf.unstack(values(2, 2, 3))


def cell():
    return rnn.MultiRNNCell([rnn.BasicLSTMCell(3), rnn.GRUCell(3)])


show("basic", legacy.basic_rnn_seq2seq(rows(), rows(), cell()))
show("tied", legacy.tied_rnn_seq2seq(rows(), rows(), cell(), lambda previous, _: previous * 2))
show(
    "embedding",
    legacy.embedding_rnn_seq2seq(symbols(2), symbols(3), cell(), 5, 6, 2, feed_previous=True),
)
show(
    "either",
    legacy.embedding_rnn_seq2seq(
        symbols(2), symbols(2), rnn.GRUCell(3), 5, 6, 2, feed_previous=tf.constant(False)
    ),
)
projection = tf.constant(values(3, 6)), tf.zeros([6])
show(
    "heads",
    legacy.embedding_attention_seq2seq(
        symbols(2), symbols(3), cell(), 5, 6, 2, 2, projection, True, initial_state_attention=True
    ),
)

weights = [tf.constant([1.0, 0.5])] * 3
show(
    "buckets",
    legacy.model_with_buckets(
        symbols(3),
        symbols(3),
        symbols(3),
        weights,
        [(1, 2), (3, 3)],
        lambda source, target: legacy.embedding_attention_seq2seq(
            source, target, rnn.GRUCell(3), 5, 6, 2
        ),
    ),
)
show(
    "by example",
    legacy.sequence_loss_by_example([tf.constant(values(2, 5))], symbols(1), [tf.ones([2])]),
)
