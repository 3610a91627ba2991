# written_for: 1.0-1.1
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


show(F.avg_pool2d(rand(1, 2, 4, 4), 7), nn.AvgPool2d(7)(rand(1, 2, 4, 4)))
show(F.affine_grid(rand(1, 2, 3), torch.Size([1, 1, 1, 3])))
