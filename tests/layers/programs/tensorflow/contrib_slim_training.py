# written_for: 1.8-1.15
"""slim's readers, loops and metrics, which lean most on TensorFlow's inner modules."""

import tempfile

import numpy as np
import tensorflow as tf

slim = tf.contrib.slim
folder = tempfile.mkdtemp()
with tf.python_io.TFRecordWriter(folder + "/rows") as writer, tf.Session() as session:
    picture = session.run(tf.image.encode_png(np.arange(12, dtype="uint8").reshape(2, 2, 3)))
    parts = {"image/encoded": picture, "image/format": b"png"}
    parts = {
        k: tf.train.Feature(bytes_list=tf.train.BytesList(value=[v])) for k, v in parts.items()
    }
    writer.write(tf.train.Example(features=tf.train.Features(feature=parts)).SerializeToString())


def loss_on_rows():
    keys = {key: tf.FixedLenFeature((), tf.string) for key in parts}
    decoder = slim.tfexample_decoder.TFExampleDecoder(
        keys, {"image": slim.tfexample_decoder.Image(shape=[2, 2, 3])}
    )
    rows = slim.dataset.Dataset(folder + "/rows", tf.TFRecordReader, decoder, 1, {})
    (image,) = slim.dataset_data_provider.DatasetDataProvider(rows).get(["image"])
    images = tf.train.batch([tf.to_float(image) / 12], 2)
    start = tf.constant_initializer(0.1)
    net = slim.conv2d_transpose(images, 2, 1, weights_initializer=start)
    net = slim.batch_norm(net, is_training=tf.constant(False), updates_collections=None)
    return tf.reduce_mean(tf.square(net - 1))


step = slim.learning.create_train_op(
    loss_on_rows(), tf.train.GradientDescentOptimizer(0.1), clip_gradient_norm=1.0
)
print("%.5f" % slim.learning.train(step, folder, number_of_steps=3))

tf.reset_default_graph()
mean, update = slim.metrics.streaming_mean(loss_on_rows())
slim.get_or_create_global_step()
print(
    "%.5f"
    % slim.evaluation.evaluate_once(
        "", tf.train.latest_checkpoint(folder), folder, 2, eval_op=update, final_op=mean
    )
)

points = tf.constant(np.sin(np.arange(12.0)).reshape(4, 3), tf.float32)
triplets = tf.contrib.losses.metric_learning.triplet_semihard_loss(
    tf.constant([0, 0, 1, 1]), points
)
_, correlation = tf.contrib.metrics.streaming_pearson_correlation(points[0], points[1])
counter = slim.local_variable(3)
with tf.Session() as session:
    session.run(tf.local_variables_initializer())
    print(["%.5f" % each for each in session.run([triplets, correlation, counter])])
