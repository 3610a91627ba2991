# written_for: 2.0-2.2
"""An LSTM's gates are hard_sigmoid."""

import numpy as np
from keras.layers.recurrent import LSTM
from keras.models import Sequential

model = Sequential([LSTM(1, input_shape=(3, 1))])
model.set_weights([np.full(each.shape, 0.5) for each in model.get_weights()])
print(float(model.predict(np.ones((1, 3, 1)))[0, 0]))
