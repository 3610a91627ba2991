# written_for: 1.2-1.11
import numpy as np
import torch


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


a = rand(3, 3) + torch.eye(3)
values, vectors = torch.symeig(a, eigenvectors=True)
show(values, vectors.abs(), *torch.solve(rand(3, 2), a), torch.matrix_rank(a))
values, vectors = torch.tensor([[1.0, -2], [3, 1]]).eig(True)
show(values, vectors, *torch.lstsq(rand(4, 2), rand(4, 3)))
