# written_for: 0.12-1.15
"""Both formats of checkpoint, read by a Saver, by a reader and through a stored graph."""

import tempfile

import tensorflow as tf
from tensorflow.python import pywrap_tensorflow

for version in (tf.train.SaverDef.V1, tf.train.SaverDef.V2):
    folder = tempfile.mkdtemp()
    with tf.Graph().as_default(), tf.Session() as session:
        weights = tf.Variable([1.0, 2.0], name="weights")
        tf.multiply(weights, 3.0, name="output")
        session.run(weights.initializer)
        path = tf.train.Saver(write_version=version).save(session, folder + "/model", 4)
    reader = pywrap_tensorflow.NewCheckpointReader(path)
    print(reader.get_variable_to_shape_map(), reader.get_tensor("weights").tolist())
    with tf.Graph().as_default(), tf.Session() as session:
        saver = tf.train.import_meta_graph(path + ".meta")
        saver.restore(session, tf.train.latest_checkpoint(folder))
        print(session.run("output:0").tolist())
    with tf.Graph().as_default(), tf.Session() as session:
        tf.Variable(0.0, name="other")
        try:
            tf.train.Saver().restore(session, path)
        except tf.errors.NotFoundError:
            print("a variable that it lacks is still an error")
