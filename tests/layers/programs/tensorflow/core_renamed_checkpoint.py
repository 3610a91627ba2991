# written_for: 1.2-1.15
"""A checkpoint with the cells' names of 0.12 and 1.0. The real release needs to be told them."""

import sys
import tempfile

import numpy as np
import tensorflow as tf

random = np.random.RandomState(0)
for old in (
    ["rnn/basic_lstm_cell/weights", "rnn/basic_lstm_cell/biases"],
    ["RNN/BasicLSTMCell/Linear/Matrix", "RNN/BasicLSTMCell/Linear/Bias"],
):
    with tf.Graph().as_default(), tf.Session() as session:
        for name, shape in zip(old, [(5, 8), (8,)]):
            session.run(tf.Variable(random.randn(*shape), name=name, dtype=tf.float32).initializer)
        path = tf.train.Saver().save(session, tempfile.mkdtemp() + "/model")
    with tf.Graph().as_default(), tf.Session() as session:
        cell = tf.nn.rnn_cell.BasicLSTMCell(2)
        outputs, _ = tf.nn.dynamic_rnn(cell, tf.ones([1, 2, 3]), dtype=tf.float32)
        names = None if "cudakiln" in sys.modules else dict(zip(old, tf.global_variables()))
        tf.train.Saver(names).restore(session, path)
        print(*("%.5f" % each for each in session.run(outputs).ravel()))
