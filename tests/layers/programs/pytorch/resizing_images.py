# written_for: 1.0-1.5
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


image = rand(1, 1, 4, 4)
show(F.interpolate(image, scale_factor=1.6), F.upsample(image, scale_factor=0.7, mode="bilinear"))
show(nn.Sequential(nn.Upsample(scale_factor=1.6, mode="bilinear"))(image))
show(F.interpolate(image, (1, 3), mode="bilinear"))
