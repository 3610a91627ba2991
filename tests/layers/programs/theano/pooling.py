# written_for: 0.7-0.8
import numpy
import theano
import theano.tensor as T
from theano.tensor.signal.downsample import (
    DownsampleFactorMax,
    DownsampleFactorMaxGrad,
    max_pool_2d,
)

x = T.tensor4()
pooled = DownsampleFactorMax((2, 2), ignore_border=True)(x)
outputs = [
    max_pool_2d(x, (2, 2)),
    max_pool_2d(x, ds=(3, 3), ignore_border=True, st=(2, 2), padding=(1, 1)),
    pooled,
    DownsampleFactorMaxGrad((2, 2), True)(x, pooled, pooled),
    T.grad((pooled**2).sum(), x),
]
values = numpy.random.RandomState(0).rand(1, 1, 5, 4).astype(x.dtype)
for result in theano.function([x], outputs)(values):
    print(" ".join("%.4f" % each for each in result.flat))
print(" ".join("%d" % each for each in DownsampleFactorMax.out_shape((1, 1, 5, 4), (2, 2))))
