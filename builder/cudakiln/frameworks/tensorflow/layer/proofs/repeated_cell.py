# written_for: 1.0
"""In 1.0, a cell that is listed twice is two layers, each with weights of its own."""

import numpy as np
import tensorflow as tf

random = np.random.RandomState(0)
cell = tf.contrib.rnn.MultiRNNCell([tf.contrib.rnn.GRUCell(3)] * 2)
outputs, _ = tf.nn.dynamic_rnn(cell, tf.ones([1, 2, 3]), dtype=tf.float32)
with tf.Session() as session:
    for variable in tf.trainable_variables():
        session.run(variable.assign(random.randn(*variable.get_shape().as_list())))
        print(variable.name)
    print("%.5f" % session.run(outputs).sum())
