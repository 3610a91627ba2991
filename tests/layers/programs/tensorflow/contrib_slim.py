# written_for: 1.0-1.15
"""slim, layers and framework: names, numbers, moving averages and checkpoints."""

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


slim, layers, framework = tf.contrib.slim, tf.contrib.layers, tf.contrib.framework

images = tf.constant(values(2, 6, 6, 3))
with slim.arg_scope(
    [slim.conv2d], normalizer_fn=slim.batch_norm, weights_regularizer=layers.l2_regularizer(0.1)
):
    net = slim.repeat(images, 2, slim.conv2d, 4, 3, scope="block")
    net = layers.conv2d(net, 4, 3, rate=2, normalizer_fn=None)
net = slim.separable_conv2d(slim.max_pool2d(net, 2), 8, 3, 2)
net = layers.layer_norm(slim.avg_pool2d(slim.conv2d_transpose(net, 2, 3, stride=2), 2))
net = slim.stack(slim.flatten(slim.dropout(net, is_training=False)), slim.fully_connected, [4, 3])
labels = slim.one_hot_encoding(tf.constant([0, 2]), 3)
loss = tf.contrib.losses.softmax_cross_entropy(net, labels, label_smoothing=0.1)
print([each.op.name for each in slim.get_variables_to_restore(exclude=["block", "Stack"])])
show("layers", [slim.softmax(net), loss, slim.losses.get_total_loss()])

show("embed", layers.embed_sequence(tf.constant([[1, 0], [2, 2]]), 3, 4))

for shape in ((3, 4), (2, 2, 2, 3)):
    for updates in (None, tf.GraphKeys.UPDATE_OPS):
        net = layers.batch_norm(
            tf.constant(values(*shape)), 0.5, scale=True, updates_collections=updates
        )
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            session.run([net, tf.get_collection(tf.GraphKeys.UPDATE_OPS)])
            for each in slim.get_model_variables():
                print(each.name, ["%.5f" % x for x in session.run(each)])
        tf.reset_default_graph()


@framework.add_arg_scope
def scaled(x, by=1):
    return x * by


with framework.arg_scope([scaled], by=3):
    print(scaled(2))

for make in (
    lambda loss, step: slim.learning.create_train_op(
        loss, tf.train.AdamOptimizer(0.1), clip_gradient_norm=0.5
    ),
    lambda loss, step: tf.contrib.training.create_train_op(
        loss, tf.train.MomentumOptimizer(0.1, 0.9)
    ),
    lambda loss, step: layers.optimize_loss(loss, step, 0.1, "Adagrad", clip_gradients=1.0),
):
    tf.reset_default_graph()
    net = layers.linear(
        tf.constant(values(3, 2)), 2, weights_initializer=tf.constant_initializer(0.3)
    )
    step = make(tf.reduce_sum(tf.square(net - 1)), framework.get_or_create_global_step())
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        session.run(step)
        session.run(step)
        print(
            sorted(each.op.name for each in tf.global_variables()), "%.5f" % session.run(net).sum()
        )
        path = tf.train.Saver().save(session, "./contrib-slim")
print(framework.list_variables(path)[-1])
with tf.Session() as session:
    slim.assign_from_checkpoint_fn(path, slim.get_model_variables())(session)
    print("%.5f" % session.run(net).sum())

tf.reset_default_graph()
with tf.Session() as session:
    for initializer in (
        layers.xavier_initializer(seed=1),
        layers.variance_scaling_initializer(seed=1),
    ):
        print("%.2f" % session.run(initializer([200, 300])).std())
    accuracy, update = tf.contrib.metrics.streaming_accuracy(
        tf.constant([1, 2, 3]), tf.constant([1, 2, 0])
    )
    session.run(tf.local_variables_initializer())
    print("%.5f" % session.run(update))
