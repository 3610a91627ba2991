# written_for: 2.1-2.3
"""Names that moved, and private paths, whose layers must mix with the public ones."""

import numpy as np
import tensorflow as tf
from tensorflow.keras.mixed_precision import experimental as mixed_precision
from tensorflow.python.framework import ops
from tensorflow.python.keras import backend as K
from tensorflow.python.keras.engine.base_layer import Layer
from tensorflow.python.keras.layers.core import Dense
from tensorflow.python.keras.optimizer_v2.adam import Adam
from tensorflow.python.keras.utils import conv_utils, generic_utils


class Counter(Layer):
    def build(self, input_shape):
        self.calls = self.add_weight("calls", (), initializer="zeros", trainable=False)

    def call(self, x):
        self.add_update(self.calls.assign_add(1), x)
        return K.square(ops.convert_to_tensor(x))


model = tf.keras.Sequential([Dense(1, kernel_initializer="ones", input_shape=(2,)), Counter()])
model.compile(Adam(lr=0.1), "mse")
print([float(model.train_on_batch(np.ones((1, 2)), np.ones((1, 1)))) for _ in range(2)])
print(conv_utils.normalize_tuple(1, 2, "size"), generic_utils.to_snake_case("OneTwo"))
print(sorted(tf.keras.utils.serialize_keras_object(tf.keras.constraints.NonNeg())))
print(float(tf.keras.experimental.LinearCosineDecay(1.0, 10)(5)))

mixed_precision.set_policy(mixed_precision.Policy("mixed_float16"))
scaled = mixed_precision.LossScaleOptimizer(tf.keras.optimizers.SGD(), loss_scale=8)
print(Dense(1)(tf.ones((1, 1))).dtype.name, float(scaled.get_scaled_loss(tf.constant(1.0))))
