# written_for: 1.0-1.4
import numpy as np
import torch
from torch import nn


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


for kind in (torch.optim.Adam, torch.optim.SGD, torch.optim.RMSprop):
    maker, judge = nn.Linear(2, 2), nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 1))
    for each in [*maker.parameters(), *judge.parameters()]:
        each.data.copy_(rand(*each.shape))
    of_maker, of_judge = kind(maker.parameters(), lr=0.1), kind(judge.parameters(), lr=0.1)
    scheduler = torch.optim.lr_scheduler.StepLR(of_judge, 1)
    for _ in range(2):
        verdict = judge(maker(rand(3, 2))).sigmoid().mean()
        judge.zero_grad()
        verdict.backward(retain_graph=True)
        of_judge.step()
        maker.zero_grad()
        (1 - verdict).backward()
        norm = nn.utils.clip_grad_norm_(maker.parameters(), 1)
        of_maker.step()
        scheduler.step()
    show(maker.weight, judge[0].weight)
    print(type(norm).__name__, "%.6f" % norm)
