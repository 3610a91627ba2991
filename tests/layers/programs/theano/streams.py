# written_for: 0.7-0.9
import numpy
import theano
import theano.tensor as T
from theano.sandbox.rng_mrg import MRG_RandomStreams

streams, x = MRG_RandomStreams(seed=3), T.matrix()
scale = theano.shared(numpy.float32(0.4))
draws = [
    streams.normal((4, 5), std=scale),
    streams.normal((3, 3), avg=scale),
    streams.normal(x.shape, avg=x, nstreams=2),
    streams.uniform((2, 7), low=-scale, high=scale),
    streams.binomial((2, 7), p=scale, dtype="float32"),
    streams.multinomial(pvals=T.nnet.softmax(x * scale), dtype="float32", nstreams=2),
]
gradient = T.grad(sum(each.sum() for each in draws), scale)
run = theano.function([x], draws + [gradient])  # noqa: RUF005
for _ in range(2):
    for result in run([[1, 2, 3], [3, 1, 0]]):
        print(" ".join("%.4f" % each for each in result.flat))
