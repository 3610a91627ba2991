# written_for: 0.12-1.4
import sys

import numpy as np
import tensorflow as tf
from tensorflow.python.platform import flags

sys.argv[1:] = ["--epo", "3", "--unknown=1", "--train", "False", "--nocrop", "rest"]
FLAGS = tf.app.flags.FLAGS
flags.DEFINE_integer("epochs", 1, "a flag may be cut short")
flags.DEFINE_integer("train_size", np.inf, "its default need not be an integer")
tf.flags.DEFINE_string("log_dir", ["a", "b"], "Abseil takes this name")
tf.flags.DEFINE_boolean("train", True, "its value may follow after a space")
tf.flags.DEFINE_bool(flag_name="crop", default_value=True, docstring="")
tf.flags.DEFINE_float("rate", 1, "")
FLAGS._parse_flags()
FLAGS.never_defined = 5
print(sorted(FLAGS.__flags.items()), FLAGS.__dict__["__flags"]["epochs"], FLAGS.rate)
print(hasattr(FLAGS, "absent"))


def main(rest):
    print(rest[1:], FLAGS.train)


tf.app.run()
