# written_for: 2.0-2.15
"""tf.keras is Keras 2: TensorFlow's operations take its inputs, and a batch's loss is its own."""

import numpy as np
import tensorflow as tf

inputs = tf.keras.Input((2,))
outputs = tf.keras.layers.Dense(1, kernel_initializer="ones")(tf.square(inputs))
model = tf.keras.Model(inputs, outputs)
model.compile(tf.keras.optimizers.SGD(0.1), "mse")
x, y = np.array([[1, 0.5]], "float32"), np.zeros((1, 1), "float32")
print([float(model.train_on_batch(x, y)) for _ in range(3)])
