# written_for: 1.8-1.15
"""contrib.crf, with sequences of one step among the rest."""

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


crf = tf.contrib.crf
for steps, lengths in ((4, [4, 1, 3]), (1, [1, 1, 1])):
    scores = tf.placeholder(tf.float32, [None, None, 5])
    tags = tf.placeholder_with_default(
        np.arange(3 * steps, dtype="int32").reshape(3, steps) * 3 % 5, [None, None]
    )
    likelihood, transitions = crf.crf_log_likelihood(scores, tags, tf.constant(lengths))
    best, score = crf.crf_decode(scores, transitions, tf.constant(lengths))
    show("crf", [likelihood, best, tf.stop_gradient(score)], {scores: values(3, steps, 5)})

tags, score = crf.viterbi_decode(values(6, 4), values(4, 4) * 2)
print([int(each) for each in tags], "%.5f" % score)
