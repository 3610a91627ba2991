# written_for: 0.7-0.8
"""Comparisons are int8, halves round away from zero, and pooling is in downsample."""

import numpy
import theano
import theano.tensor as T  # noqa: N812
from theano.tensor.signal import downsample

x, images = T.vector(), T.tensor4()
outputs = [
    (x > 0) + (x > 1),
    (x > 0) - T.eq(x, 2.5),
    ~T.lt(x, 1),
    x[x > 1],
    T.round(x),
    downsample.max_pool_2d(images, ds=(2, 2), st=(1, 2), ignore_border=True).flatten(),
]
kind = theano.config.floatX
run = theano.function([x, images], outputs, mode=theano.Mode("py", None))
values = numpy.array([-0.5, 0.5, 1.5, 2.5], kind), numpy.arange(15, dtype=kind).reshape(1, 1, 3, 5)
for result in run(*values):
    print(" ".join("%g" % each for each in result))
