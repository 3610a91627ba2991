# written_for: 2-4
"""The running variance starts at zero, and each epoch shuffles the order of the last."""

import chainer
import chainer.links as L  # noqa: N812
import numpy

numpy.random.seed(0)
data = numpy.random.rand(8, 3).astype("float32") * 100
norm, batches = L.BatchNormalization(3), chainer.iterators.SerialIterator(data, 4)
for _ in range(5):
    print("%.4f" % norm(numpy.array(batches.next())).data[0, 0])
with chainer.using_config("train", False):
    print(" ".join("%.4f" % each for each in norm(data[:1]).data[0]))
