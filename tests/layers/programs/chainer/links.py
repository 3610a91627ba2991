# written_for: 1.24-6
"""The initial values and first outputs of links, and the steps of optimisers."""

import chainer
import chainer.links as L
import numpy
from chainer import optimizers

random = numpy.random.RandomState(0)
rows, images = (random.randn(*shape).astype("float32") for shape in [(3, 4), (2, 2, 5, 5)])


def digest(array):
    weights = numpy.cos(numpy.arange(array.size))
    return "%s %.3f" % (list(map(int, array.shape)), array.ravel().dot(weights) + 100)


def show(name, link, *inputs):
    result = link(*inputs)
    result = result[0] if isinstance(result, tuple) else result
    values = [digest(each.data) for _, each in sorted(link.namedparams(), key=lambda p: p[0])]
    print("%s %s %s" % (name, digest(result.data), " ".join(values)))


x, pictures = chainer.Variable(rows), chainer.Variable(images)
for name, arguments, inputs in [
    ("Linear", (None, 2), [x]),
    ("Convolution2D", (2, 3, 3, 2, 1), [pictures]),
    ("Deconvolution2D", (2, 3, 2), [pictures]),
    ("DilatedConvolution2D", (2, 3, 2, 1, 0, 2), [pictures]),
    ("DepthwiseConvolution2D", (2, 2, 3), [pictures]),
    ("ConvolutionND", (2, 2, 3, 3), [pictures]),
    ("DeconvolutionND", (2, 2, 3, 3), [pictures]),
    ("MLPConvolution2D", (2, (3, 2), 3), [pictures]),
    ("Inception", (2, 1, 1, 1, 1, 1, 1), [pictures]),
    ("InceptionBN", (2, 1, 1, 1, 1, 1, "avg", 1), [pictures]),
    ("EmbedID", (3, 2), [chainer.Variable(numpy.array([0, 2], "int32"))]),
    ("LSTM", (4, 2), [x]),
    ("StatelessLSTM", (4, 2), [None, None, x]),
    ("StatefulGRU", (4, 2), [x]),
    ("StatefulPeepholeLSTM", (4, 2), [x]),
    ("StatefulZoneoutLSTM", (4, 2), [x]),
    ("NStepLSTM", (2, 4, 2, 0.0), [None, None, [x]]),
    ("NStepBiGRU", (1, 4, 2, 0.0), [None, [x]]),
    ("NStepRNNTanh", (1, 4, 2, 0.0), [None, [x]]),
    ("Bilinear", (4, 4, 2), [x, x]),
    ("Highway", (4,), [x]),
    ("Maxout", (4, 2, 2), [x]),
    ("PReLU", (), [x]),
    ("LayerNormalization", (4,), [x]),
    ("Scale", (1, (4,), True), [x]),
]:
    numpy.random.seed(1)
    show(name, getattr(L, name)(*arguments), *inputs)

for name in "Normal HeNormal GlorotNormal Uniform HeUniform GlorotUniform LeCunUniform".split():
    numpy.random.seed(1)
    show(name, L.Convolution2D(2, 3, 3, initialW=getattr(chainer.initializers, name)()), pictures)

hooks = chainer.optimizer
for (
    name
) in "SGD MomentumSGD NesterovAG AdaGrad AdaDelta Adam RMSprop RMSpropGraves SMORMS3".split():
    link, optimizer = L.Linear(4, 2, initialW=rows[:2]), getattr(optimizers, name)()
    optimizer.setup(link)
    for hook in (hooks.WeightDecay(0.1), hooks.GradientClipping(5), hooks.Lasso(0.1)):
        optimizer.add_hook(hook)
    for _ in range(20):
        optimizer.update(lambda link=link: chainer.functions.sum(link(x) ** 2))
    show(name, link, x * 100)
