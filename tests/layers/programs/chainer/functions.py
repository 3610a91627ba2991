# written_for: 1.24-6
"""Values and gradients of many functions, to find silent changes."""

import chainer
import chainer.functions as F
import numpy

random = numpy.random.RandomState(0)


def floats(*shape):
    return random.randn(*shape).astype("float32")


def ints(*values):
    return numpy.array(values, "int32")


rows, other, images = floats(3, 4), floats(3, 4), floats(2, 2, 5, 5)
edges = numpy.array([[-1, 0, 1, 1], [6, 0, 0, 20], [2, 2, -2, 0.5]], "float32")
labels, signs = ints(0, 3, -1), ints([0, 1, -1, 1], [1, 1, 0, 0], [0, 0, 0, 1])
CASES = [(name, [edges]) for name in "relu leaky_relu elu sigmoid tanh softplus softmax".split()]
CASES += [(name, [edges]) for name in "log_softmax hard_sigmoid crelu clipped_relu max min".split()]
CASES += [(name, [rows]) for name in "sum normalize batch_l2_norm_squared logsumexp".split()]
CASES += [(name, [rows]) for name in "dropout transpose flatten average absolute".split()]
CASES += [
    (name, [rows, other])
    for name in "mean_squared_error mean_absolute_error gaussian gaussian_kl_divergence maximum "
    "minimum squared_difference bernoulli_nll cross_covariance zoneout r2_score".split()
]
CASES += [
    ("clip", [edges], -1.0, 1.0),
    ("maximum", [edges, edges * 0]),
    ("maxout", [rows], 2),
    ("huber_loss", [rows, other], 0.5),
    ("triplet", [rows, other, edges]),
    ("contrastive", [rows, other, ints(0, 1, 0)]),
    ("hinge", [rows, ints(0, 3, 1)]),
    ("accuracy", [rows, ints(0, 3, 1)]),
    ("softmax_cross_entropy", [rows, labels]),
    ("softmax_cross_entropy", [images, (images[:, 0] > 0).astype("int32")]),
    ("sigmoid_cross_entropy", [rows, signs]),
    ("gaussian_nll", [rows, other, edges / 9]),
    ("select_item", [rows, ints(0, 3, 1)]),
    ("embed_id", [ints(0, 2, 2), rows]),
    ("split_axis", [rows], 2, 1),
    ("matmul", [rows, floats(4, 2)]),
    ("batch_matmul", [floats(2, 3, 4), floats(2, 4)]),
    ("linear", [images, floats(3, 50)]),
    ("lstm", [floats(3, 1), rows]),
    ("max_pooling_2d", [images], 2),
    ("max_pooling_2d", [images], 3, 2, 1, False),
    ("average_pooling_2d", [images], 3, 2, 1),
    ("unpooling_2d", [images], 2),
    ("local_response_normalization", [images]),
    ("convolution_2d", [images, floats(3, 2, 2, 2), floats(3)], 2, 1),
    ("deconvolution_2d", [images, floats(2, 3, 2, 2), floats(3)], 2, 1),
    ("batch_normalization", [images / 100, floats(2), floats(2)]),
    ("resize_images", [images], (3, 7)),
    ("depth2space", [floats(1, 8, 2, 2)], 2),
    ("roi_pooling_2d", [images, numpy.array([[1, 0, 1, 3, 4]], "float32")], 2, 2, 1.0),
]


def digest(array):
    weights = numpy.cos(numpy.arange(array.size))
    return "%s %.3f" % (list(map(int, array.shape)), array.ravel().dot(weights) + 100)


for case in CASES:
    name, variables = case[0], [chainer.Variable(each.copy()) for each in case[1]]
    numpy.random.seed(1)
    result = getattr(F, name)(*(variables + list(case[2:])))
    result = result[-1] if isinstance(result, tuple) else result
    line = "%s %s" % (name, digest(result.data))
    if name not in ("accuracy", "r2_score"):
        result.grad = (
            numpy.sin(numpy.arange(1, result.data.size + 1))
            .astype("float32")
            .reshape(result.data.shape)
        )
        result.backward()
        line += " " + digest(variables[name == "embed_id"].grad)
    print(line)
