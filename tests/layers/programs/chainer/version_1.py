# written_for: 1.6-1
import pickle

import chainer
import chainer.functions as F
import chainer.links as L
import numpy
from chainer import Variable, optimizers, serializers

numpy.random.seed(0)
rows, images = (numpy.random.randn(*shape).astype("float32") for shape in [(3, 4), (2, 2, 4, 4)])


def show(name, *values):
    arrays = (numpy.asarray(each.data if isinstance(each, Variable) else each) for each in values)
    print("%s: %s" % (name, " ".join("%.4f" % n for each in arrays for n in each.ravel()[:5])))


x, pictures = Variable(rows), Variable(images)
show("len", len(x))
show("one part", F.split_axis(x, 1, 0))
show(
    "use_cudnn",
    F.relu(x, False),
    F.softmax(x, True),
    F.max_pooling_2d(pictures, 3, 2, 0, False, False),
)
show(
    "entropy", F.softmax_cross_entropy(x, Variable(numpy.array([0, 1, -1], "int32")), False, False)
)
show("dropout", F.dropout(x, 0.5, False), F.dropout(x, train=True))
show("wscale", L.Linear(4, 2, 0.25, 3)(x), L.Linear(4, 2, wscale=4, initialW=rows[:2])(x))
show("filters", L.Convolution2D(2, 1, 3, wscale=0.02, nobias=True)(pictures))
show("transposed", L.Deconvolution2D(2, 3, 2, wscale=0.5, bias=1)(pictures))
show("maxout", L.Maxout(4, 2, 2, 4)(x))
show("gru", L.GRU(4)(x, x), L.GRU(2, 4)(Variable(rows[:, :2].copy()), x))
show("lstm", L.LSTM(4, 2)(x))
norm = L.BatchNormalization(4)
norm(x / 300), norm(x / 200, finetune=True), norm(x / 100, test=True, finetune=True)
show("normalised", norm(x / 100, True), norm.avg_var * 1e4)
statistics = [Variable(numpy.full(4, each, "float32")) for each in (1, 0, 0, 1e-4)]
show("fixed", F.fixed_batch_normalization(x / 100, *statistics))
block = L.InceptionBN(2, 1, 1, 1, 1, 1, "max", 1)
block(pictures)
block.train = False
show("inception", block(pictures))

# A volatile variable leaves no graph, even after the flag is switched off again.
first, second = L.Linear(4, 4), L.Linear(4, 1)
first.zerograds(), second.zerograds()
hidden = first(Variable(rows, volatile="on"))
print("%s %s %s %s" % (hidden.volatile, hidden.volatile == "on", first.W.volatile, x.volatile))
hidden.volatile = chainer.flag.OFF
F.sum(F.tanh(second(hidden))).backward()
show("cut", first.W.grad, second.W.grad)
print(pickle.loads(pickle.dumps(chainer.ON)) is chainer.Flag(True))


class Net(chainer.Chain):
    def __init__(self):
        super(Net, self).__init__()
        self.device = -1
        for name in ("l2", "l10", "l1"):
            self.add_link(name, L.Linear(4, 4))

    def __call__(self, h):
        for link in self.children():
            h = F.tanh(link(h))
        return F.sum(h * h)


class Signs(chainer.optimizer.GradientMethod):
    def __init__(self, step):
        self.step = step

    def init_state(self, param, state):
        state["total"] = numpy.zeros_like(param.data)

    def update_one_cpu(self, param, state):
        state["total"] += param.grad
        param.data -= self.step * numpy.sign(state["total"])


net = Net()
print("%s %s" % (" ".join(net._children), net.device))
several = [optimizers.Adam(0.1), optimizers.SGD(0.001), Signs(0.01)]
for optimizer in several:
    optimizer.setup(net)
for optimizer in several * 2:
    optimizer.update(net, x)
    show("step", net(x), optimizer.compute_grads_norm())

serializers.save_npz("state.npz", several[0])
print(" ".join(sorted(name for name in numpy.load("state.npz").files if "l10" not in name)))
for save, load in [
    (serializers.save_npz, serializers.load_npz),
    (serializers.save_hdf5, serializers.load_hdf5),
]:
    copy, resumed = Net(), optimizers.Adam(0.1)
    resumed.setup(copy)
    for saved, loaded in [(net, copy), (several[0], resumed)]:
        save("saved.npz", saved)
        load("saved.npz", loaded)
    resumed.update(copy, x)
    show("resumed", copy(x), resumed.t)
