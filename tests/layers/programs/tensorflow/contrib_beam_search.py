# written_for: 1.5-1.15
"""Beams that end at different times, with and without a penalty on length."""

import numpy as np
import tensorflow as tf

seq2seq = tf.contrib.seq2seq
random = np.random.RandomState(1)
table, first = (tf.constant(random.randn(*shape), tf.float32) for shape in ((5, 5), (6, 5)))
cell, penalty = tf.contrib.rnn.BasicRNNCell(5), tf.placeholder(tf.float32, [])
decoder = seq2seq.BeamSearchDecoder(cell, table, [0, 1], 4, first, 3, length_penalty_weight=penalty)
outputs, state, _ = seq2seq.dynamic_decode(decoder, maximum_iterations=7)
with tf.Session() as session:
    for _ in range(4):
        for variable in sorted(tf.global_variables(), key=lambda each: each.name):
            variable.load(0.5 * random.randn(*variable.get_shape().as_list()), session)
        for weight in (0.0, 3.0):
            ids, last = session.run([outputs.predicted_ids, state], {penalty: weight})
            print(ids.transpose(0, 2, 1).tolist(), last.lengths.tolist(), last.finished.sum())
            print(["%.4f" % each for each in last.log_probs.flat])
