# written_for: 0.7-0.9
import numpy
import theano
import theano.tensor as T

random = numpy.random.RandomState(0)
video, filters, bias = (
    theano.shared(random.rand(*shape)) for shape in [(1, 5, 4, 3, 2), (2, 3, 2, 2, 2), (2,)]
)
result = T.nnet.conv3D(video, filters, bias, (2, 1, 1))
for each in theano.function([], [result, T.grad(result.sum(), filters)])():
    print(" ".join("%.4f" % number for number in each.flat))
