# written_for: 1.2-1.4
"""Beam search counted and padded its beams in another way."""

import tensorflow as tf

cell = tf.contrib.rnn.BasicRNNCell(3)
print(tf.contrib.seq2seq.BeamSearchDecoder(cell, tf.eye(3), [0], 2, tf.zeros([2, 3]), 2))
