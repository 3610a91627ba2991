# written_for: 2.0.7-2.3
"""A model that is saved, loaded and trained on, under a file name that does not say HDF5."""

import os
import tempfile

import keras.backend as K
import numpy as np
from keras.engine import Layer
from keras.layers import LSTM, BatchNormalization, Bidirectional, Conv1D, Dense, Input, Lambda
from keras.models import Model, Sequential, clone_model, load_model, model_from_json
from keras.regularizers import l2


class Double(Layer):
    def call(self, x):
        return x * 2


def spread(y_true, y_pred):
    return K.std(y_pred)


def swish(x):
    return x * K.sigmoid(x)


os.chdir(tempfile.mkdtemp())
np.random.seed(0)
x, y = np.random.rand(6, 4, 2), np.random.rand(6, 1)
inputs = Input((4, 2))
hidden = Conv1D(2, 2, kernel_regularizer=l2(0.1), activation=swish, trainable=False)(inputs)
hidden = Bidirectional(LSTM(2, trainable=False))(Double()(Lambda(lambda x: x + 1)(hidden)))
head = Sequential([BatchNormalization(input_shape=(4,), center=False, scale=False), Dense(1)])
model = Model(inputs, head(hidden))
for layer in model.layers[:-1]:
    layer.trainable = False
model.compile("rmsprop", "mse", metrics=[spread])
model.train_on_batch(x, y)
model.save("whole.model")
model.save_weights("only.weights")
print(sorted(os.listdir(".")), model.predict(x).ravel().tolist())

own = {"Double": Double, "spread": spread, "swish": swish}
loaded = load_model("whole.model", custom_objects=own)
print(type(loaded).__name__, [each.name for each in loaded.layers[:-1]], loaded.metrics_names)
print([float(loaded.train_on_batch(x, y)[0]) for _ in range(2)])
rebuilt = model_from_json(model.to_json(), custom_objects=own)
rebuilt.load_weights("only.weights", by_name=True)
print(rebuilt.predict(x).ravel().tolist(), isinstance(rebuilt.layers[1], Conv1D))
print(clone_model(head).output_shape)
