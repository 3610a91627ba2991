# written_for: 1.6-1
import chainer.links
import chainer.optimizers


class Clipped(chainer.optimizers.Adam):
    def update_one_cpu(self, param, state):
        param.grad.clip(-1, 1, param.grad)
        super(Clipped, self).update_one_cpu(param, state)


Clipped().setup(chainer.links.Linear(2, 2))
