# written_for: 1.2-1.3
import numpy as np
import torch
import torch.nn.functional as F


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


@torch.jit.script
def warp(image, grid, counts):
    return F.grid_sample(image, grid) * (counts / 2).float()


show(warp(rand(1, 1, 3, 3), rand(1, 2, 2, 2), torch.tensor([7])))
