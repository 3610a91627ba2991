# written_for: 1.2-1.15
"""Trains a network of slim's layers and contrib's cells."""

import numpy as np
import tensorflow as tf

slim, rnn = tf.contrib.slim, tf.contrib.rnn
random = np.random.RandomState(0)
images = tf.constant(random.rand(2, 4, 4, 1), tf.float32)
with slim.arg_scope([slim.conv2d], weights_regularizer=slim.l2_regularizer(0.01)):
    rows = tf.reshape(slim.conv2d(images, 2, 3, normalizer_fn=slim.batch_norm), [2, 4, 8])
outputs, _ = tf.nn.dynamic_rnn(rnn.LayerNormBasicLSTMCell(3), rows, dtype=tf.float32)
logits = slim.fully_connected(outputs, 5, activation_fn=None)
loss = tf.contrib.seq2seq.sequence_loss(logits, tf.constant([[0, 1, 2, 3]] * 2), tf.ones([2, 4]))
loss += tf.add_n(tf.losses.get_regularization_losses())
step = tf.train.GradientDescentOptimizer(0.02).minimize(loss)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for variable in sorted(tf.trainable_variables(), key=lambda each: each.name):
        print(variable.name)
        variable.load(random.randn(*variable.get_shape().as_list()), session)
    for _ in range(3):
        print("loss %.5f" % session.run(loss))
        session.run(step)
