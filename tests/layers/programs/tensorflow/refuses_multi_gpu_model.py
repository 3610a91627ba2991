# written_for: 2.0-2.3
import tensorflow as tf

model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=(1,))])
try:
    tf.keras.utils.multi_gpu_model(model, 2)
except ValueError:
    print("there are not two GPUs")
