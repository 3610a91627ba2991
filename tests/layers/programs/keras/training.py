# written_for: 2.0.7-2.3
"""A small network in Keras 1's words: the same first weights, batches, losses and names."""

import numpy as np
from keras.layers.convolutional import Convolution2D, MaxPooling2D
from keras.layers.core import Activation, Dense, Flatten
from keras.layers.normalization import BatchNormalization
from keras.models import Sequential
from keras.utils import np_utils

np.random.seed(1)
x, y = np.random.rand(22, 6, 6, 2), np_utils.to_categorical(np.random.randint(3, size=22), 3)
model = Sequential()
model.add(Convolution2D(4, 3, 3, border_mode="same", bias=False, input_shape=(6, 6, 2)))
model.add(BatchNormalization())
model.add(Activation("tanh"))
model.add(MaxPooling2D(dim_ordering="tf"))
model.add(Flatten())
model.add(Dense(output_dim=3, init="he_normal", activation="softmax"))
for layer in model.layers[1:]:
    layer.trainable = isinstance(layer, BatchNormalization)
print([layer.name for layer in model.layers], model.output_shape)
print(float(np.abs(model.get_weights()[-2]).sum()))
model.layers[0].trainable = False
model.compile("adadelta", "categorical_crossentropy", metrics=["accuracy"])
history = model.fit(x, y, batch_size=6, nb_epoch=2, validation_split=0.25, verbose=0).history
for name in sorted(history):
    print(name, [float(each) for each in history[name]])
print(model.predict_classes(x[:6], verbose=0).tolist())
