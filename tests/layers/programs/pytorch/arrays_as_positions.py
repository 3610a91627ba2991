# written_for: 1.0
import numpy as np
import torch


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


x = torch.tensor([1.5, -2.5, 3.0])
show(x[np.array([1, 0, 1], "uint8")], x[[True, False, True]])
