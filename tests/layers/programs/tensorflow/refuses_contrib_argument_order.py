# written_for: 1.0-1.3
"""The seventh argument was the rate, and is now the data format."""

import tensorflow as tf

print(tf.contrib.layers.separable_conv2d(tf.ones([1, 8, 8, 1]), 2, 3, 1, 1, "SAME", 2))
