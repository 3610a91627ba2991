# written_for: 1.4-1.15
"""tf.keras: the optimizers' and initializers' defaults, and the layers of version 1."""

import numpy as np
import tensorflow as tf
from tensorflow.python.keras import backend
from tensorflow.python.keras.layers import LSTM, Dense

keras = tf.keras
random = np.random.RandomState(0)
rows, targets = random.randn(4, 3), random.rand(4, 1).round()


def set_weights(model):
    model.set_weights([random.randn(*each.shape) for each in model.get_weights()])


for optimizer in (
    "adadelta",
    "Adagrad",
    "nadam",
    keras.optimizers.SGD(0.1, 0.9, clipnorm=0.01),
    keras.optimizers.RMSprop(),
):
    model = keras.models.Sequential([Dense(1, activation="sigmoid", input_shape=(3,))])
    model.compile(optimizer, "binary_crossentropy", metrics=["accuracy"])
    set_weights(model)
    history = model.fit(rows, targets, epochs=9, shuffle=False, verbose=0).history
    print(sorted(history), "%.5f" % history["loss"][-1])

# Their steps are left out: in early releases they raced with the counter of iterations.
for optimizer in (keras.optimizers.Adamax(), keras.optimizers.Adam(lr=0.1, decay=0.5)):
    config = optimizer.get_config()
    print(
        "%.4f" % config.get("lr", config.get("learning_rate")),
        config["decay"],
        np.log10(config["epsilon"]).round(),
    )
print("%.4f" % backend.eval(keras.losses.cosine_proximity(tf.ones([2]), tf.constant([1.0, 2.0]))))

model.compile("sgd", "cosine_proximity", metrics=["cosine_proximity"])
print(*("%.4f" % each for each in model.evaluate(rows, targets, verbose=0)))

model = keras.models.Sequential([LSTM(2, input_shape=(3, 1))])
set_weights(model)
print("%.5f" % model.predict(rows[:, :, None]).sum())

for layer, shape in (
    (keras.layers.Embedding(1000, 1000), (1, 1)),
    (Dense(1000, kernel_initializer="normal"), (1, 1000)),
    (Dense(1000, kernel_initializer="he_normal"), (1, 800)),
):
    layer(tf.zeros(shape))
    weights = backend.get_value(layer.weights[0])
    print(int(np.log(weights.std()) * 10 - 0.5), weights.min() < 0)
