# written_for: 1.1-1.4
import numpy as np
import torch
from torch import nn


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


layer = nn.Conv2d(1, 1, 3, padding=2, padding_mode="circular", bias=False)
layer.weight.data.copy_(rand(1, 1, 3, 3))
show(layer(rand(1, 1, 4, 4)))
