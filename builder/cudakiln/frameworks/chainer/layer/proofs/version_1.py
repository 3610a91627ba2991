# written_for: 1.6-1
"""Trains and tests a network as version 1's examples did."""

import chainer
import chainer.functions as F  # noqa: N812
import chainer.links as L  # noqa: N812
import chainer.optimizers
import numpy

numpy.random.seed(0)
model = chainer.FunctionSet()
model.conv = F.Convolution2D(1, 2, 3, 1, 1, 1, 0.1, use_cudnn=False)
model.norm = F.BatchNormalization(2, eps=2e-5)
model.top = F.Linear(8, 3)
model.unused = L.GRU(2)
optimizer = chainer.optimizers.MomentumSGD(0.1)
optimizer.setup(model.collect_parameters())
images = numpy.random.rand(6, 1, 4, 4).astype("float32")
labels = numpy.arange(6, dtype="int32") % 3


def forward(train):
    x, t = (chainer.Variable(each, volatile=not train) for each in (images, labels))
    hidden = F.relu(model.norm(model.conv(x), test=not train))
    hidden = F.dropout(F.max_pooling_2d(hidden, 2), 0.2, train)
    return F.softmax_cross_entropy(model.top(hidden), t)


for _ in range(4):
    optimizer.zero_grads()
    loss = forward(True)
    loss.backward()
    optimizer.weight_decay(0.01)
    optimizer.clip_grads(0.5)
    optimizer.update()
    print("%.5f" % loss.data)
loss = forward(False)
print("%.5f %s %s" % (loss.data, loss.volatile, loss.creator))
