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


show(
    F.binary_cross_entropy(rand(3, 1), rand(3)), nn.BCELoss(size_average=False)(rand(3, 1), rand(3))
)
sure = torch.tensor([0.0, 1.0, 0.3], requires_grad=True)
loss = nn.BCELoss(rand(3))(sure, torch.tensor([1.0, 0.2, 1.0]))
show(loss, torch.autograd.grad(loss, sure)[0][2:])
