# written_for: 2-5
import chainer
import chainer.functions as F
import chainer.links as L
import numpy
from chainer import training


class Net(chainer.Chain):
    def __init__(self, device):
        super(Net, self).__init__(top=L.Linear(2, 1, initialW=1))
        self.device = device

    def __call__(self, x):
        return F.sum(self.top(self.xp.asarray(x)) ** 2)


class Updater(training.StandardUpdater):
    def update_core(self):
        print(self.device < 0)
        super(Updater, self).update_core()


model, optimizer = Net(-1), chainer.optimizers.SGD()
optimizer.setup(model)
data = numpy.ones((4, 2), "float32")
updater = Updater(chainer.iterators.SerialIterator(data, 2), optimizer, device=-1)
training.Trainer(updater, (2, "epoch"), "result").run()
print("%d %d %.4f" % (model.device, optimizer.epoch, model(data).data))
