# written_for: 1.0-1.12
import torch


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


i, f = torch.tensor([7, -7, 3]), torch.tensor([1.5, -2.5, 3.0])
show(i // 2, f // 2, 20 // i, 7 // f)
