# written_for: 1.0-1.3
import numpy as np
import torch
import torch.nn.functional as F


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


image = rand(1, 1, 4, 4)
show(F.grid_sample(image, F.affine_grid(rand(1, 2, 3), image.size()), padding_mode="border"))
show(F.affine_grid(rand(1, 2, 3), torch.Size([1, 1, 2, 3])))
