# written_for: 2.4-2.15
"""`import keras` is Keras 2, whose backend has its functions, and which mixes with tf.keras."""

import keras
import numpy as np
import tensorflow as tf
from keras import backend
from keras.layers import Dense, Lambda

square = Lambda(backend.square)
model = keras.Sequential([Dense(1, kernel_initializer="ones", input_shape=(2,)), square])
model.compile(tf.keras.optimizers.SGD(0.01), "mse")
print([float(model.train_on_batch(np.ones((1, 2)), np.ones((1, 1)))) for _ in range(3)])
