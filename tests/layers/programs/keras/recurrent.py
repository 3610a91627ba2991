# written_for: 2.0.7-2.3
"""The gates' old activation, and the loss of masked sequences."""

import numpy as np
from keras.layers import GRU, LSTM, Bidirectional, Dense, Embedding, Input, TimeDistributed
from keras.models import Model

np.random.seed(2)
words = Input((4,), dtype="int32")
hidden = Bidirectional(LSTM(3, return_sequences=True))(Embedding(5, 3, mask_zero=True)(words))
hidden = GRU(2, return_sequences=True)(hidden)
model = Model(input=words, output=TimeDistributed(Dense(2, activation="softmax"))(hidden))
model.set_weights([np.random.normal(size=each.shape) for each in model.get_weights()])
model.compile("sgd", "sparse_categorical_crossentropy")
x, y = np.array([[1, 2, 0, 0], [3, 4, 1, 0]]), np.array([[0, 1, 0, 0], [1, 1, 0, 0]])[..., None]
print([each.shape for each in model.get_weights()][-3:])
print(model.predict(x)[0, :, 0].tolist())
print(float(model.test_on_batch(x, y)))
