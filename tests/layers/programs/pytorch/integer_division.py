# written_for: 0.4-1.5
import torch


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


i, j = torch.tensor([7, -7, 3]), torch.tensor([2, 2, -2])
show(i / j, i / 2, 20 / i, 20.0 / i, i.div(2), torch.div(i, j), i.clone().div_(2), i.float() / 2)
i /= 2
show(i, i**2.0, 2.5 ** j.abs(), torch.full((2,), 7))
