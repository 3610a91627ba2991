# written_for: 1.0-1.4
import numpy as np
import torch


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


x = rand(3, 3)
show(x.t().eq(x)[:2].view(-1).float(), (x.t() * 2).exp().view(-1), x.t().double().view_as(rand(9)))
print(x.t().clone().is_contiguous(), torch.zeros_like(x.t()).is_contiguous())
