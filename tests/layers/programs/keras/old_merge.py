# written_for: 2.0-2.1
"""Keras 1's `merge`, and names that went in 2.2."""

import numpy as np
from keras import backend as K
from keras.layers import Deconvolution2D, Input, merge
from keras.layers.merge import Add
from keras.models import Model

np.random.seed(0)
image = Input((2, 2, 1))
larger = Deconvolution2D(1, 2, 2, output_shape=(None, 4, 4, 1), subsample=(2, 2))(image)
joined = merge([merge([larger, larger], mode="mul"), Add()([larger, larger])], mode="concat")
result = Model(input=image, output=joined).predict(np.ones((1, 2, 2, 1)))
print(result.shape, float(result.sum()), K.image_dim_ordering())
