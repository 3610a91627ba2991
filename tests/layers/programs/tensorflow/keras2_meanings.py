# written_for: 2.3
"""What tf.keras came to do differently, and did not say."""

import os
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow.keras import layers
from tensorflow.keras.layers.experimental import preprocessing

os.chdir(tempfile.mkdtemp())
tf.random.set_seed(3)
shared = tf.keras.initializers.RandomNormal(stddev=1.0)
first = layers.Dense(2, kernel_initializer=shared, input_shape=(2,), name="first")
model = tf.keras.Sequential([first, layers.Dense(2, "softmax", kernel_initializer=shared)])
print([each.ravel().tolist() for each in model.get_weights()[::2]])

x, y = np.array([[1, 2], [3, -1]], "float32"), np.array([0, 1])
model.compile("sgd", tf.keras.losses.SparseCategoricalCrossentropy(True, "sum"))
print(float(model.test_on_batch(x, y)), model.predict(x).shape, model.predict_classes(x).tolist())

model.save_weights("weights.h5")
part = tf.keras.Sequential([layers.Dense(2, input_shape=(2,), name="first")])
part.load_weights("weights.h5", True)
print(part.layers[0].apply(x).numpy().ravel().tolist())

print(preprocessing.StringLookup(vocabulary=["a", "b"])(tf.constant([["b"]])).numpy().tolist())
print(preprocessing.IntegerLookup(vocabulary=[7, 9])(tf.constant([[9]], "int64")).numpy().tolist())
words = preprocessing.TextVectorization(8, output_mode="count")
words.adapt(np.array(["a b"]))
print(words(tf.constant([["a"]])).shape)
