# written_for: 2.0.7-2.3
"""Each optimiser's defaults and formula, clipping, and one of the project's own."""

import keras.backend as K
import numpy as np
import tensorflow as tf
from keras import optimizers
from keras.constraints import maxnorm
from keras.layers import Dense
from keras.legacy import interfaces
from keras.models import Sequential


class Sign(optimizers.Optimizer):
    def __init__(self, step=0.1, **kwargs):
        super(Sign, self).__init__(**kwargs)
        self.step = K.variable(step)

    @interfaces.legacy_get_updates_support
    def get_updates(self, loss, params):
        grads = self.get_gradients(loss, params)
        return [K.update(p, p - self.step * K.sign(g)) for p, g in zip(params, grads)]


np.random.seed(0)
x, y = np.random.rand(8, 3), np.random.rand(8, 2)
for optimizer in (
    "sgd",
    "RMSprop",
    "adagrad",
    "adadelta",
    "adam",
    "adamax",
    "nadam",
    optimizers.SGD(lr=0.1, momentum=0.9, nesterov=True, clipnorm=0.1),
    optimizers.SGD(lr=0.1, momentum=0.5, clipvalue=0.05),
    optimizers.Adam(0.05, 0.5, epsilon=0.01),
    optimizers.RMSprop(lr=0.02, decay=0.0001),
    Sign(),
    tf.train.AdamOptimizer(0.1) if hasattr(tf.train, "AdamOptimizer") else "sgd",
):
    model = Sequential([Dense(2, input_dim=3, kernel_constraint=maxnorm(0.8))])
    model.compile(optimizer, "mse")
    if hasattr(model.optimizer, "iterations"):  # so late that one step more or less does not show
        K.set_value(model.optimizer.iterations, 20000)
    print([float(model.train_on_batch(x, y)) for _ in range(4)])

model.compile("adam", "mse")
K.set_value(model.optimizer.lr, 0.5)
K.set_value(model.optimizer.iterations, 20000)
print(sorted(model.optimizer.get_config().items()))
model.train_on_batch(x, y)
print(len(model.optimizer.get_weights()))
params = model.trainable_weights
updates = optimizers.SGD(0.5).get_updates(params, [], K.mean(model.output))
K.function([model.input], [model.output], updates=updates)([x])
print(model.get_weights()[1].tolist())


def first_step():
    model = Sequential([Dense(1, input_dim=1)])
    model.compile(optimizers.Adam(1.0), lambda y_true, y_pred: y_pred)
    model.train_on_batch(np.ones((1, 1)), np.ones(1))
    return -float(model.get_weights()[1][0])


# The formula says 1. From TensorFlow 1.13, Keras mostly counted the step before it read the count.
print(round(min(first_step() for _ in range(4)), 3))
