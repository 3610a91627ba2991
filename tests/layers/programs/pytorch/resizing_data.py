# written_for: 0.4-1.0
import numpy as np
import torch
from torch import nn


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


batch, label = torch.zeros(4, 2), nn.Parameter(torch.zeros(4))
batch.data.resize_(3, 2).copy_(rand(3, 2))
label.data.resize_(6).fill_(1)
batch.data.unsqueeze_(0)
show(batch, label)
