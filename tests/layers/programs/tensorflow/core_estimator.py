# written_for: 1.4-1.15
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow.python.estimator.model_fn import EstimatorSpec

random = np.random.RandomState(0)
rows, targets = random.randn(8, 3).astype("float32"), random.randn(8, 1).astype("float32")


def model(features, labels, mode):
    guess = tf.layers.dense(features["x"], 1, kernel_initializer=tf.constant_initializer(0.1))
    if mode == tf.estimator.ModeKeys.PREDICT:
        return EstimatorSpec(mode, predictions=guess)
    loss = tf.losses.mean_squared_error(labels, guess)
    step = tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    metrics = {"error": tf.metrics.mean_absolute_error(labels, guess)}
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step, eval_metric_ops=metrics)


feed = tf.estimator.inputs.numpy_input_fn({"x": rows}, targets, 4, shuffle=False)
estimator = tf.estimator.Estimator(model, config=tf.estimator.RunConfig(tempfile.mkdtemp()))
tf.estimator.train_and_evaluate(
    estimator, tf.estimator.TrainSpec(feed, 2), tf.estimator.EvalSpec(feed)
)
print(["%s %.5f" % each for each in sorted(estimator.evaluate(feed).items())])
print("%.5f" % next(estimator.predict(feed))[0])
serving = tf.estimator.export.build_raw_serving_input_receiver_fn(
    {"x": tf.placeholder(tf.float32, [None, 3])}
)

canned = tf.estimator.LinearRegressor([tf.feature_column.numeric_column("x", [3])])
canned.train(
    lambda: (
        tf.data.Dataset.from_tensors(({"x": rows}, targets))
        .repeat(3)
        .make_one_shot_iterator()
        .get_next()
    )
)
print("%.4f" % canned.evaluate(feed)["average_loss"])
print(tf.gfile.Exists(canned.export_savedmodel(tempfile.mkdtemp(), serving) + b"/saved_model.pb"))
