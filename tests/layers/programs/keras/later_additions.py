# written_for: 2.2.3-2.3
"""What 2.2 added: bilinear upsampling, a Sequential with no input shape, and Sequence's length."""

import keras
import numpy as np
from keras.layers import Dense, UpSampling2D


class Batches(keras.utils.Sequence):
    def __len__(self):
        return 3

    def __getitem__(self, number):
        return x[number * 3 : number * 3 + 3], y[number * 3 : number * 3 + 3]


np.random.seed(0)
larger = keras.Sequential([UpSampling2D(interpolation="bilinear", input_shape=(1, 2, 1))])
print(larger.predict(np.array([[[[0.0], [1.0]]]])).ravel().tolist())

x, y = np.random.rand(8, 2), np.random.rand(8, 1)
model = keras.Sequential([Dense(1)])
model.compile(keras.optimizers.Adam(0.1, amsgrad=True), "mse")
keras.backend.set_value(model.optimizer.iterations, 20000)  # see optimisers.py
print(model.fit(x, y, epochs=2, verbose=0).history["loss"])
print(model.fit_generator(Batches(), epochs=2, shuffle=False, verbose=0).history["loss"])
print(model.predict_generator(Batches()).ravel().tolist())
