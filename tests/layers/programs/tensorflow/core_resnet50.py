# written_for: 1.11-1.14
"""Code cuts ResNet50 at a layer's name, and 1.15 changed them all."""

import tensorflow as tf

model = tf.keras.applications.ResNet50(weights=None, include_top=False, input_shape=(64, 64, 3))
print(model.get_layer("res5c_branch2c").output_shape, model.count_params())
