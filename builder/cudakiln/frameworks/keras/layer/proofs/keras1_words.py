# written_for: 2.2
"""A model in Keras 1's words gets the old names, first weights, batches and Adadelta's old rate."""

import numpy as np
from keras.layers.convolutional import Convolution2D
from keras.layers.core import Dense, Flatten
from keras.models import Sequential

np.random.seed(1)
x, y = np.random.rand(10, 5, 5, 1), np.random.rand(10, 2)
first = Convolution2D(2, 3, 3, border_mode="same", input_shape=(5, 5, 1), trainable=False)
model = Sequential([first, Flatten(), Dense(output_dim=2, init="uniform")])
model.compile("adadelta", "mse")
print([layer.name for layer in model.layers], first.output_shape)
history = model.fit(x, y, batch_size=4, nb_epoch=3, verbose=0).history
print([float(each) for each in history["loss"]])
