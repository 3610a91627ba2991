# written_for: 0.4-1.2
import numpy as np
import torch


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


class Scale(torch.autograd.Function):
    def __init__(self, factor):
        self.factor = factor

    def forward(self, x, y):
        self.save_for_backward(x, y)
        return x * y * self.factor

    def backward(self, gradient):
        _, y = self.saved_tensors
        print(self.needs_input_grad)
        return gradient * y * -self.factor, None


class Double(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x * 2

    @staticmethod
    def backward(context, gradient):
        return gradient * context.saved_variables[0]


x = rand(3).requires_grad_()
out = Double.apply(Scale(3)(x, rand(4)[1:]))
out.sum().backward()
show(out, x.grad)
