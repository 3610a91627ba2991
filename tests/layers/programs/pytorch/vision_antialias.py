# written_for: 1.7-2.1
import numpy as np
import torch
from torchvision import transforms


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


show(transforms.Resize(3)(rand(1, 8, 8)), transforms.functional.resize(rand(1, 8, 8), [2, 3]))
