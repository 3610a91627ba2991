# written_for: 1.0-1.15
"""slim's networks. Before 1.4, a ResNet took is_training from its arg_scope."""

import zlib

import numpy as np
import tensorflow as tf
from tensorflow.contrib.slim.nets import inception, resnet_v2, vgg
from tensorflow.contrib.slim.python.slim.nets import resnet_v1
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


slim = tf.contrib.slim
release = tuple(map(int, tf.__version__.split(".")[:2]))

for build, size, scope in (
    (resnet_v1.resnet_v1_50, 224, resnet_v1.resnet_arg_scope),
    (vgg.vgg_16, 224, vgg.vgg_arg_scope),
    (inception.inception_v3, 299, inception.inception_v3_arg_scope),
):
    with slim.arg_scope(scope()):
        logits, ends = build(tf.placeholder(tf.float32, [1, size, size, 3]), 10)
    names = sorted((each.name, each.get_shape().as_list()) for each in tf.global_variables())
    print(
        logits.get_shape().as_list(), len(names), hex(zlib.crc32(str(names).encode()) & 0xFFFFFFFF)
    )
    print(sum(op.type == "TruncatedNormal" for op in tf.get_default_graph().get_operations()))
    tf.reset_default_graph()

if release >= (1, 2):
    with slim.arg_scope(
        resnet_v2.resnet_arg_scope(**{"is_training": False} if release < (1, 4) else {})
    ):
        blocks = [resnet_v2.resnet_v2_block("block", base_depth=1, num_units=2, stride=2)]
        show(
            "resnet",
            resnet_v2.resnet_v2(
                tf.constant(values(2, 8, 8, 3)), blocks, 3, include_root_block=False, scope="net"
            )[0],
        )
