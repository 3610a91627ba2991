# written_for: 1.0-1.2
import numpy as np
import torch


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


i, half = torch.tensor([7, -7, 3]), torch.tensor(2.5)
show(i * 2.5, 2.5 * i, i + 0.5, 0.5 - i, i / 2.5, i // 2.5, i**0.5, i * half, half * i)
show(100.0 * (i > 0).sum() / 8, i >= 3.5, i == 3.5, i * np.float32(2.5), i.clone().mul_(2.5))
show(i % 2.5, i.fmod(2.5), i.clamp(0.5, 4.5), i.clone().clamp_(0, half), i[0] * half)
weights = torch.zeros(3)
weights[torch.tensor([0])] = torch.tensor([2.0]).double()
weights[0:2] = weights[1:]
show(weights, torch.tensor([np.float64(0.5)]), torch.linspace(0, 1)[-2:])
show(
    torch.pow(i, exponent=0.5), i.mul(other=2.5), torch.split(tensor=i, split_size_or_sections=2)[1]
)
