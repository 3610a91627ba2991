# written_for: 0.7-0.8
import numpy
import theano
import theano.tensor as T
from theano.compat.python2x import OrderedDict
from theano.compat.six.moves import xrange

x, rows = T.vector(), T.matrix()
tests = [
    x > 0,
    x <= 1,
    T.neq(x, 1),
    T.isnan(x),
    T.isinf(x),
    (x > 0).any(),
    T.all(x),
]
print(" ".join(each.dtype for each in tests))
outputs = OrderedDict(
    [
        ("either", (x > 0) | (x < -1)),
        ("sign", (x > 0) - (x < 0)),
        ("gradient", T.grad((x * (x > 0)).sum(), x)),
        ("mask", x[numpy.array([True, False, True, True])]),
        ("round", x.round()),
        ("iround", T.iround(x)),
        ("var", T.var(rows, 1, True)),
        ("std", rows.std(0, True)),
        ("roll", T.roll(x, 5)),
        ("roll back", T.roll(x, -1)),
        ("reshape", T.reshape(x, (2, 2), name="square")),
    ]
)
run = theano.function([x, theano.Param(rows, default=[[1, 2], [3, 7]])], list(outputs.values()))
results = run([-2.5, 0.5, 1, 2.5])
for number in xrange(len(results)):
    result, name = results[number], list(outputs)[number]
    print("%s %dd: %s" % (name, result.ndim, " ".join("%g" % each for each in result.flat)))
try:
    bool(x < 1)
except TypeError:
    print("a test has no truth value")
