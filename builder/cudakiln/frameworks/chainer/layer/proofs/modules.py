# written_for: 1.6-7.7
"""The recurrent functions are in their old modules."""

import chainer
import numpy
from chainer.functions.activation.lstm import lstm

cell, gates = (numpy.arange(n, dtype="float32").reshape(1, n) / 8 for n in (2, 8))
for result in lstm(chainer.Variable(cell), chainer.Variable(gates)):
    print(" ".join("%.5f" % each for each in result.data[0]))
