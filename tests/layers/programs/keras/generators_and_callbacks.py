# written_for: 2.0.7-2.3
"""fit_generator in Keras 1's words, with the callbacks that count epochs."""

import os
import tempfile

import keras.backend as K
import numpy as np
from keras import callbacks
from keras.layers import LSTM, Dense
from keras.models import Sequential


def batches():
    while True:
        yield x[:5], y[:5]
        yield x[5:], y[5:]


class Watch(callbacks.Callback):
    def on_batch_end(self, batch, logs={}):  # noqa: B006
        seen.append((logs["size"], float(logs["loss"])))

    def on_epoch_end(self, epoch, logs={}):  # noqa: B006
        logs["stuck"] = np.float64(1)
        rates.append(float(K.get_value(self.model.optimizer.lr)))


os.chdir(tempfile.mkdtemp())
np.random.seed(0)
x, y, seen, rates = np.random.rand(8, 2), np.random.rand(8, 1), [], []
model = Sequential([Dense(1, input_dim=2)])
model.compile("sgd", "mse", metrics=["mae"])
called = [
    Watch(),
    callbacks.ReduceLROnPlateau("stuck", factor=0.5, patience=2),
    callbacks.EarlyStopping("stuck", patience=6),
    callbacks.ModelCheckpoint("weights.{epoch}", save_weights_only=True, period=3),
    callbacks.CSVLogger("log.csv"),
    callbacks.TensorBoard("logs"),
]
checking = {"validation_data": batches(), "nb_val_samples": 2, "callbacks": called}
history = model.fit_generator(batches(), samples_per_epoch=2, nb_epoch=12, verbose=0, **checking)
print(seen[:3], rates, sorted(os.listdir(".")))
print(sorted(history.history), [float(each) for each in history.history["loss"]])
print(model.predict_generator(batches(), 2).ravel().tolist())

model = Sequential([LSTM(1, batch_input_shape=(1, 2, 1), stateful=True)])
steps = np.ones((1, 2, 1))
print([float(model.predict(steps, 1)[0, 0]) for _ in range(2)])
model.reset_states()
print(float(model.predict(steps, 1)[0, 0]))
