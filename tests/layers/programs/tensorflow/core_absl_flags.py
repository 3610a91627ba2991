# written_for: 1.5-1.13
import logging
import sys

import tensorflow as tf
from tensorflow.python.platform import app, flags

sys.argv[1:] = ["--log_dir", "here", "--unknown=1", "--v=2.5", "rest"]
flags.DEFINE_string("log_dir", "logs", "Abseil's logging takes this name")
tf.app.flags.DEFINE_float("v", 1.0, "and this")
tf.flags.DEFINE_string("profile_file", "mine", "and its app takes this")
try:
    tf.flags.DEFINE_string("log_dir", "again", "")
except tf.flags.DuplicateFlagError:
    print("the program's own flag is kept")


def main(rest):
    values = tf.flags.FLAGS
    print(rest[1:], values.log_dir, values.v, values.profile_file, logging.root.handlers)
    tf.logging.info("logging still works")


app.run()
