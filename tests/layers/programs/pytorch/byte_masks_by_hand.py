# written_for: 1.2-1.13
import torch


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


x, mask = torch.tensor([1.5, -2.5, 3.0]), torch.tensor([1, 0, 1]).byte()
show(x.masked_fill(mask, 9), x.masked_select(mask), x.clone().masked_scatter_(mask, x * 2))
x[mask] = 0
show(x)
