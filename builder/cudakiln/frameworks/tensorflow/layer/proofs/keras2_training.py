# written_for: 2.0-2.10
"""An optimiser's `lr` and `decay`, and one that `compile` makes from its name."""

import numpy as np
import tensorflow as tf

np.random.seed(0)
x, y = np.random.rand(8, 3).astype("float32"), np.random.rand(8, 2).astype("float32")
for optimizer in (
    tf.keras.optimizers.SGD(lr=0.2, momentum=0.5, decay=0.5),
    tf.optimizers.Adam(lr=0.1),
    tf.keras.optimizers.RMSprop(0.01, epsilon=0.1),
    "rmsprop",
):
    model = tf.keras.Sequential([tf.keras.layers.Dense(2, input_shape=(3,))])
    model.set_weights([np.full(each.shape, 0.5) for each in model.get_weights()])
    model.compile(optimizer, "mse")
    print([float(model.train_on_batch(x, y)) for _ in range(3)], len(model.optimizer.get_weights()))
