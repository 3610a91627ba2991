# written_for: 2.0.7-2.3
"""How losses are clipped, weighted and added up, and what the logs are called."""

import keras.backend as K
import numpy as np
from keras import objectives, regularizers
from keras.layers import Activation, Dense, Input
from keras.models import Model, Sequential
from keras.optimizers import SGD


def show(values):
    print(np.ravel(values).astype(float).tolist())


def largest(y_true, y_pred):
    return K.max(y_pred)


np.random.seed(0)
x, labels = np.random.rand(7, 3), np.array([0, 1, 2, 1, 0, 0, 2])
y = np.eye(3)[labels]
for (
    name
) in "mae mape msle hinge squared_hinge categorical_hinge logcosh kld poisson cosine".split():
    show(K.eval(K.mean(objectives.get(name)(K.constant(y), K.constant(x)))))

saturated = Sequential([Activation("softmax", input_shape=(3,))])
for loss, targets in (("categorical_crossentropy", y), ("sparse_categorical_crossentropy", labels)):
    saturated.compile("sgd", loss, metrics=["acc"])
    show(saturated.evaluate(x * 100, targets, verbose=0))

inputs = Input((3,))
first = Dense(3, activation="softmax", name="a", activity_regularizer=regularizers.l2(0.1))(inputs)
second = Dense(1, activation="sigmoid", name="b", W_regularizer=regularizers.l1(l=0.1))(inputs)
model = Model(inputs, [first, second])
model.add_loss(K.mean(first * inputs))
losses = {"a": "categorical_crossentropy", "b": "binary_crossentropy"}
still = SGD(0.0)  # the old release could read a penalty after its weight had been updated
model.compile(still, losses, ["accuracy", "mae", largest], loss_weights=[1.0, 0.3])
print(model.metrics_names, len(model.layers))
targets, weights = [y, labels % 2], np.array([1.0, 0, 2, 0, 1, 1, 3])
show(model.evaluate(x, targets, batch_size=3, verbose=0))
show(model.train_on_batch(x, targets, sample_weight={"a": weights}))
show(model.train_on_batch(x, targets, class_weight={"b": {0: 1.0, 1: 5.0}}))
