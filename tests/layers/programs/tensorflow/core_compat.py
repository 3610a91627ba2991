# written_for: 1.14-1.15
"""The last releases' ways in: compat.v1, tensorflow.keras, and eager execution when asked for."""

import tensorflow as plain
import tensorflow.compat.v1 as tf
import tensorflow.keras.backend as K
from tensorflow.compat.v1.train import AdamOptimizer
from tensorflow.keras.layers import *  # noqa: F403

print(tf.executing_eagerly(), tf.version.VERSION[:4], AdamOptimizer is plain.train.AdamOptimizer)
tf.enable_eager_execution()
print(tf.executing_eagerly(), K.sum(plain.compat.v2.ones([2])).numpy(), tf.ones([3]).shape[0].value)
print(LSTM(2).recurrent_activation.__name__)  # noqa: F405
