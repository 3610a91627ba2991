# written_for: 2.0.7-2.3
"""A GAN's way of freezing, and the moving statistics of batch normalisation."""

import numpy as np
from keras.layers import BatchNormalization, Dense, Input
from keras.models import Model, Sequential

np.random.seed(0)
x, y = np.random.rand(6, 3), np.random.rand(6, 1)
# Only one layer learns at a time: the old release could update one as the gradients still read it.
normalise = BatchNormalization(input_shape=(3,), momentum=0.8, center=False, scale=False)
critic = Sequential([normalise, Dense(1)])
critic.compile("sgd", "mse")
critic.train_on_batch(x, y)
critic.trainable = False
print([layer.trainable for layer in critic.layers], len(critic.trainable_weights))
noise = Input((3,))
both = Model(noise, critic(Dense(3)(noise)))
both.compile("sgd", "mse")
for _ in range(2):
    print(float(critic.train_on_batch(x, y)), float(both.train_on_batch(x, y)))
print([each.tolist() for each in normalise.get_weights()])
print([each.shape for each in both.get_weights()], critic.predict(x).ravel().tolist())

frozen = Sequential([BatchNormalization(input_shape=(3,), trainable=False), Dense(1)])
frozen.compile("sgd", "mse")
print(float(frozen.train_on_batch(x, y)), frozen.layers[0].get_weights()[2].tolist())
