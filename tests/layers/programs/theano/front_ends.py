# written_for: 0.8-0.9
"""Keras 1 keeps its release, and gets the old meanings as the project does."""

import os

os.environ["KERAS_BACKEND"] = "theano"

import numpy
import theano.tensor
from keras import backend
from keras.layers import BatchNormalization, Dense, Dropout, GaussianNoise
from keras.models import Sequential

numpy.random.seed(0)
rows = numpy.random.rand(8, 3).astype("float32")
layers = [Dense(4, input_dim=3), BatchNormalization(), GaussianNoise(0.1), Dropout(0.2), Dense(1)]
model = Sequential(layers)
model.compile("sgd", "mse", metrics=["binary_accuracy"])
for _ in range(3):
    print("%.4f %.4f" % tuple(model.train_on_batch(rows, rows[:, 0].round())))
test = backend.equal(backend.variable(rows), 2)
print("%s %s" % (test.dtype, theano.tensor.isclose(rows, 1).dtype))
