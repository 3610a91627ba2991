# written_for: 1.0-1.4
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


x = rand(2, 4).requires_grad_()
total = (x * 1).chunk(2, 1)[1].sigmoid_().sum() + (x * 1).unbind(0)[0].mul_(2).sum()
total = total + (x * 1).split([1, 3], dim=1)[1].mul_(3).sum() + next(iter(x * 1)).mul_(5).sum()
for relu in (F.relu, nn.ReLU(), torch.relu):
    out = relu(x - 0.5)
    out += x
    total = total + out.sum()
total.backward()
bias = nn.Parameter(torch.zeros(4))
view = bias.view(2, 2)
view[:, 1] += 3
show(x.grad, bias)
