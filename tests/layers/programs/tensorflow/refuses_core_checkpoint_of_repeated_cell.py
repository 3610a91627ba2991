# written_for: 1.2-1.15
"""1.0 gave each layer of `[cell] * 2` its own weights. To load only the first would be wrong."""

import tempfile

import tensorflow as tf

with tf.Graph().as_default(), tf.Session() as session:
    for layer in range(2):
        scope = "rnn/multi_rnn_cell/cell_%d/basic_rnn_cell/" % layer
        tf.Variable(tf.ones([4, 2]), name=scope + "weights")
        tf.Variable(tf.ones([2]), name=scope + "biases")
    session.run(tf.global_variables_initializer())
    path = tf.train.Saver().save(session, tempfile.mkdtemp() + "/model")
cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.BasicRNNCell(2)] * 2)
tf.nn.dynamic_rnn(cell, tf.ones([1, 2, 2]), dtype=tf.float32)
try:
    tf.train.Saver().restore(tf.Session(), path)
except tf.errors.NotFoundError:
    print("the real release finds none of the names")
