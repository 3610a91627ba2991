# written_for: 1.2-1.12
import numpy as np
import torch
from torch import nn


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


attention = nn.MultiheadAttention(2, 1)
for each in attention.parameters():
    each.data.copy_(rand(*each.shape))
x = rand(3, 1, 2)
show(attention(x, x, x, key_padding_mask=torch.tensor([[0, 0, 1]]).byte())[1])
