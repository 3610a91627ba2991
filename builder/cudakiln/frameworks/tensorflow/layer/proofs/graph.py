# written_for: 1.4-1.15
"""Trains a convolution with batch normalisation and an LSTM, then restores them from disk."""

import numpy as np
import tensorflow as tf

random = np.random.RandomState(0)
images = tf.placeholder(tf.float32, [None, 4, 4, 1])
hidden = tf.layers.batch_normalization(tf.layers.conv2d(images, 2, 2), training=True)
rows = tf.reshape(tf.nn.relu(hidden), [-1, 3, 6])
_, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.BasicLSTMCell(3), rows, dtype=tf.float32)
loss = tf.losses.sparse_softmax_cross_entropy([0, 1], tf.layers.dense(state.h, 2))
step = tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss)
saver, batch = tf.train.Saver(), {images: random.rand(2, 4, 4, 1)}

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for variable in tf.trainable_variables():
        variable.load(random.randn(*variable.shape.as_list()), session)
        print(variable.name)
    for _ in range(3):
        session.run(step, batch)
        print("loss %.5f" % session.run(loss, batch))
    path = saver.save(session, "./model")
with tf.Session() as session:
    saver.restore(session, path)
    print("restored %.5f" % session.run(loss, batch))
