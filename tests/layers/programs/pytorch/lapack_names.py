# written_for: 1.0-1.1
import numpy as np
import torch


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


a, b = rand(3, 3) + torch.eye(3), rand(3, 2)
positive = a.mm(a.t())
factor = torch.potrf(positive)
show(factor, positive.potrf(False), torch.potrs(b, factor), torch.potri(factor), *torch.gesv(b, a))
show(torch.trtrs(b, factor)[0], *torch.gels(rand(4, 2), rand(4, 3)), torch.gels(b[:2], a[:2])[0])
factors, pivots = torch.btrifact(a[None])
show(factors, torch.btrisolve(b[None, :, 0], factors, pivots), *torch.btriunpack(factors, pivots))
