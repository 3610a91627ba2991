# written_for: 1.12-1.15
"""TPUEstimator without a TPU, as BERT's scripts use it."""

import tempfile

import tensorflow as tf

tpu = tf.contrib.tpu


def model(features, labels, mode, params):
    loss = tf.reduce_mean(tf.square(tf.get_variable("w", initializer=0.5) * features - 1))
    step = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tpu.TPUEstimatorSpec(mode, loss=loss, train_op=step)


def rows(params):
    return tf.data.Dataset.from_tensor_slices([1.0, 2.0, 3.0]).repeat().batch(params["batch_size"])


loops = tpu.TPUConfig(2, per_host_input_for_training=tpu.InputPipelineConfig.PER_HOST_V2)
config = tpu.RunConfig(model_dir=tempfile.mkdtemp(), tpu_config=loops)
estimator = tpu.TPUEstimator(model, config=config, use_tpu=False, train_batch_size=2)
print("%.5f" % estimator.train(rows, max_steps=3).get_variable_value("w"))
