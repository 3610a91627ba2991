# written_for: 2.0.6-2.2.4
"""Arguments by position, which must not land on other parameters or be dropped."""

import numpy as np
from keras.callbacks import CallbackList, LambdaCallback
from keras.layers import Convolution2D, Dense
from keras.models import Sequential

model = Sequential([Dense(1, input_dim=2, kernel_initializer="ones")])
model.compile("sgd", "mse")


def batches():
    while True:
        yield np.ones((2, 2)), np.zeros((2, 1))


print(model.evaluate_generator(batches(), 2, 1))
print(model.predict_generator(batches(), 2, 1).shape)

seen = []
callbacks = CallbackList([LambdaCallback(on_epoch_begin=lambda *given: seen.append(given))], 5)
callbacks.on_epoch_begin(3)
print(seen)

try:
    Convolution2D(32, 3, 3, "he_normal", "relu")
except TypeError:
    print("refused")
