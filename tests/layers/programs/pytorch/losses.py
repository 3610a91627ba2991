# written_for: 1.0-1.7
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


x, ones = rand(3, 3).requires_grad_(), torch.ones(3).long()
ignored = nn.CrossEntropyLoss(ignore_index=1)(x, ones)
show(ignored, *torch.autograd.grad(ignored, x), F.nll_loss(x, ones, ignore_index=1))
show(F.cross_entropy(x, ones, size_average=False), F.cross_entropy(x, ones, reduction="none"))
divergence = nn.KLDivLoss()(x, rand(3, 3) - 0.5)
show(divergence, *torch.autograd.grad(divergence, x), F.kl_div(x, x.detach(), size_average=False))
show(nn.MarginRankingLoss(1)(x[0], x[1], torch.ones(3, 1)), F.cosine_similarity(x * 1e-5, x * 1e-5))
show(F.pairwise_distance(rand(1, 2, 3), rand(2, 2, 3)), nn.PairwiseDistance()(x, x * 2))
show(torch.distributions.Bernoulli(rand(3)).log_prob(rand(3)))
