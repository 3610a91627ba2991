# written_for: 1.0-1.3
"""The early cells: their variables' names and scopes, and the block cells' clipping at 3."""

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


rnn = tf.contrib.rnn
for name, make in (("block", rnn.LSTMBlockCell), ("norm", rnn.LayerNormBasicLSTMCell)):
    state = rnn.LSTMStateTuple(tf.constant(9 * values(2, 3)), tf.constant(values(2, 3)))
    show(name, rnn.static_rnn(make(3), [tf.constant(values(2, 2))], state))
cell = rnn.MultiRNNCell([rnn.LSTMBlockCell(3)] * 2)  # two layers, with weights of their own
show("twice", rnn.static_rnn(cell, [tf.constant(values(2, 2))], dtype=tf.float32))
show("fused", rnn.LSTMBlockFusedCell(3, 9.0)(tf.fill([30, 1, 2], 5.0), dtype=tf.float32))


def first_less_second(first, second):
    return tf.reduce_sum(tf.to_float(first)) - 2 * tf.reduce_sum(tf.to_float(second))


if tf.__version__ < "1.2":  # which passed the labels and the logits by place
    logits, labels, weights = (
        tf.constant(values(2, 3, 4)),
        tf.ones([2, 3], tf.int32),
        tf.ones([2, 3]),
    )
    show(
        "loss",
        tf.contrib.seq2seq.sequence_loss(
            logits, labels, weights, softmax_loss_function=first_less_second
        ),
    )
