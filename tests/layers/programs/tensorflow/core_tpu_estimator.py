# written_for: 1.14-1.15
"""BERT and its kin train through TPUEstimator on any device."""

import tensorflow as tf


def model(features, labels, mode, params):
    loss = tf.reduce_sum(tf.square(tf.get_variable("w", initializer=1.0) * features))
    step = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.tpu.TPUEstimatorSpec(mode, loss=loss, train_op=step)


def feed(params):
    return tf.data.Dataset.from_tensors(1.0).repeat().batch(params["batch_size"])


config = tf.estimator.tpu.RunConfig(tpu_config=tf.estimator.tpu.TPUConfig(2))
estimator = tf.estimator.tpu.TPUEstimator(model, config=config, use_tpu=False, train_batch_size=2)
print("%.5f" % estimator.train(feed, max_steps=3).get_variable_value("w"))
