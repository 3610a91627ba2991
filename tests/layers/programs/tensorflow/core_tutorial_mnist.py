# written_for: 0.12-1.15
import contextlib
import gzip
import io
import struct
import tempfile

import numpy as np
from tensorflow.examples.tutorials.mnist import input_data

random, folder = np.random.RandomState(0), tempfile.mkdtemp()
for part in ("train", "t10k"):
    with gzip.open("%s/%s-images-idx3-ubyte.gz" % (folder, part), "wb") as file:
        file.write(struct.pack(">4I", 2051, 7, 28, 28) + random.bytes(7 * 784))
    with gzip.open("%s/%s-labels-idx1-ubyte.gz" % (folder, part), "wb") as file:
        file.write(struct.pack(">2I", 2049, 7) + bytes(range(7)))
with contextlib.redirect_stdout(io.StringIO()):  # it names the folder
    mnist = input_data.read_data_sets(folder, one_hot=True, validation_size=2)
np.random.seed(1)
for _ in range(4):
    images, labels = mnist.train.next_batch(2)
    print(
        images.shape, "%.3f" % images.sum(), labels.argmax(1).tolist(), mnist.train.epochs_completed
    )
