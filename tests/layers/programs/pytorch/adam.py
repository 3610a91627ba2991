# written_for: 1.0-1.13
import numpy as np
import torch
from torch import nn


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


for options in ({}, {"amsgrad": True, "weight_decay": 1e-8}, {"betas": (0, 0.9)}):
    early, late = nn.Parameter(rand(3).double()), nn.Parameter(rand(2).double())
    optimizer = torch.optim.Adam([early, late], lr=0.1, **options)
    for step in range(4):
        optimizer.zero_grad()
        (early.pow(2).sum() * 1e-7 + (late.sum() * 1e-7 if step > 1 else 0)).backward()
        optimizer.step()
    show(early, late)
    print([int(each["step"]) for each in optimizer.state_dict()["state"].values()])
print(torch.optim.LBFGS([early]).defaults["tolerance_grad"] * 1e7)
