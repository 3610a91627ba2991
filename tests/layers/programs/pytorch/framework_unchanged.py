# written_for: 1.3-1.13
import copy
import pickle

import numpy as np
import torch
import torch.nn.functional as F
import torch.utils.data
from torch import div, nn
from torch.nn.functional import relu


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


class Halves(torch.utils.data.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, at):
        return torch.tensor([at + 7]) // 2


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(1, 1, 1), nn.BatchNorm2d(1), nn.ReLU(), nn.Upsample(4))
        for each in self.parameters():
            each.data.fill_(0.5)

    def forward(self, x):
        return torch.div(F.relu(self.body(x))[0], 2.0).view(-1).clamp(0, 1)


def shrink(x):
    return div(relu(x), 2.0)


@torch.jit.script
def twice(x):
    return shrink(x) + shrink(x)


x, net = rand(1, 1, 2, 2), Net().eval()
show(net(x), torch.jit.script(net)(x), torch.jit.trace(net, x)(x), twice(x), copy.deepcopy(net)(x))
holder = pickle.loads(pickle.dumps((net.body, F.interpolate, torch.div)))
show(holder[0](x), holder[1](x, 3), holder[2](x, 2))
show(*torch.utils.data.DataLoader(Halves(), num_workers=1))
scalars = [x.sum(), nn.Parameter(x.mean(), requires_grad=False)]
show(torch.tensor(scalars), torch.Tensor(scalars), x[0, 0][[torch.tensor(0), torch.tensor(1)]])
print("%.5f" % np.mean(scalars), np.asarray(x).shape)
