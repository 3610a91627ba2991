# written_for: 2.3
"""Adadelta's rate is 1, and the first layer is dense_1."""

import numpy as np
from keras.layers.core import Dense
from keras.models import Sequential

model = Sequential([Dense(1, init="ones", input_dim=2)])
model.compile("adadelta", "mse")
x, y = np.ones((1, 2)), np.zeros((1, 1))
print(model.layers[0].name, [float(model.train_on_batch(x, y)) for _ in range(3)])
