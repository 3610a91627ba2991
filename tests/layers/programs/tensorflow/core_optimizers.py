# written_for: 0.12-1.15
"""Each optimizer, on dense and on sparse gradients, then queues, summaries and files."""

import glob
import os
import tempfile

import numpy as np
import tensorflow as tf

random = np.random.RandomState(0)
makers = {
    "Momentum": lambda: tf.train.MomentumOptimizer(0.1, 0.9, use_nesterov=True),
    "Adam": lambda: tf.train.AdamOptimizer(0.1),
    "RMSProp": lambda: tf.train.RMSPropOptimizer(0.1, momentum=0.5),
    "Adagrad": lambda: tf.train.AdagradOptimizer(0.1),
    "Adadelta": lambda: tf.train.AdadeltaOptimizer(1.0, epsilon=1e-2),
    "Ftrl": lambda: tf.train.FtrlOptimizer(0.1),
}
steps, weights = [], {}
for name, make in sorted(makers.items()):
    dense, table = (tf.Variable(random.randn(3).astype("float32"), name=name) for _ in range(2))
    loss = tf.reduce_sum(tf.square(dense)) + tf.reduce_sum(tf.square(tf.gather(table, [0, 2])))
    steps.append(make().minimize(loss))
    weights[name] = tf.stack([dense, table])
average = tf.train.ExponentialMovingAverage(0.9)
averaging = average.apply([dense])
batch = tf.train.batch([tf.train.range_input_producer(5, shuffle=False).dequeue()], 3)
folder = tempfile.mkdtemp()
summary = tf.summary.scalar("loss", loss)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(3):
        session.run(steps)
        session.run(averaging)
    weights["average"] = average.average(dense)
    for name, value in sorted(session.run(weights).items()):
        print(name, *("%.4f" % each for each in value.ravel()))

    coordinator = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(session, coordinator)
    print(session.run(batch), session.run(batch))
    coordinator.request_stop()
    coordinator.join(threads)

    writer = tf.summary.FileWriter(folder, session.graph)
    writer.add_summary(session.run(summary), 7)
    writer.close()
for event in tf.train.summary_iterator(glob.glob(folder + "/events*")[0]):
    for value in event.summary.value:
        print(event.step, value.tag, "%.3f" % value.simple_value)

path = os.path.join(folder, "text")
with tf.gfile.GFile(path, "w") as file:
    file.write("one\ntwo\n")
print(repr(tf.gfile.FastGFile(path, "r").read()), list(tf.gfile.Open(path)))
tf.logging.set_verbosity(tf.logging.INFO)
print(tf.logging.get_verbosity(), tf.__version__.split(".")[:2], hasattr(tf, "pack"))
