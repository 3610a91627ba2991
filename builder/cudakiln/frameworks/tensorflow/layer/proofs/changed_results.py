# written_for: 0.12-1.14
"""Version 1's graph, and a standardised photograph, which TensorFlow 2.4 turns into bytes."""

import numpy as np
import tensorflow as tf

photo = tf.placeholder(tf.uint8, [2, 2, 1])
standard = tf.image.per_image_standardization(photo)
print(standard.dtype.name, standard.get_shape()[0].value, tf.Variable(1.0).dtype.name)
with tf.Session() as session:
    for value in session.run(standard, {photo: np.reshape([0, 50, 60, 255], [2, 2, 1])}).ravel():
        print("%.5f" % value)
