# written_for: 1.0-1.15
"""tf.layers: the variables' names, training with batch normalisation, and initializers' spread."""

import numpy as np
import tensorflow as tf

release = tuple(int(part) for part in tf.__version__.split(".")[:2])
random = np.random.RandomState(0)
images = tf.constant(random.randn(2, 3, 3, 2).astype("float32"))
hidden = tf.layers.conv2d(images, 3, 2, padding="same")
hidden = tf.layers.batch_normalization(hidden, momentum=0.5, training=True)
hidden = tf.layers.conv2d_transpose(tf.nn.relu(hidden), 2, 2, strides=2)
hidden = tf.reshape(tf.layers.max_pooling2d(hidden, 2, 2), [2, 18])
if release < (1, 4):  # which put the constraints before `trainable`
    zeros = tf.zeros_initializer()
    hidden = tf.layers.dense(hidden, 4, None, True, None, zeros, None, None, None, False, "fixed")
scores = tf.layers.dense(hidden, 2)
loss = tf.losses.sparse_softmax_cross_entropy([0, 1], scores) + tf.losses.mean_squared_error(
    tf.ones([2, 2]), scores
)
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    step = tf.train.GradientDescentOptimizer(0.001).minimize(loss)

with tf.Session() as session:
    for variable in tf.global_variables():
        start = random.rand(*variable.get_shape().as_list()) - 0.3
        session.run(variable.initializer, {variable.initializer.inputs[1]: start})
    for _ in range(2):
        session.run(step)
    print("loss %.4f" % session.run(loss))
    for variable in tf.global_variables():
        is_trained = variable in tf.trainable_variables()
        print(variable.name, variable.dtype.name, is_trained, "%.4f" % session.run(variable).sum())
    if release >= (1, 4):
        for initializer in (
            tf.variance_scaling_initializer(2.0, seed=1),
            tf.glorot_normal_initializer(seed=1),
        ):
            print("%.4f" % session.run(initializer([20, 30])).std())
